#pragma once

#include "base/error.h"
#include "engine/duck/duckdb.h"

namespace tarn::duck {

// A row's place in its query's order.
struct Arrival {
  uint64_t batch = 0;
  uint64_t row = 0;
  auto operator<=>(const Arrival&) const = default;
};

// What Consume throws if a row is at fault, and it has taken none of the chunk.
struct BadRow : Error {
  BadRow(const Error& error, std::string_view reason)
      : Error(error), reason_(std::string(reason)) {}
  explicit BadRow(const Error& error) : BadRow(error, error.message()) {}

  // The fault alone, without the row.
  const char* reason() const { return reason_.what(); }

 private:
  std::runtime_error reason_;  // which can be copied without throwing
};

// Takes a query's rows on all threads, as they are produced.
class Sink {
 public:
  // One thread's share.
  class Local {
   public:
    virtual ~Local() = default;
    virtual void Consume(DataChunk& rows, Arrival first) = 0;
    virtual void Finish() {}
  };

  virtual ~Sink() = default;

  // Called first, with the query as it was bound.
  virtual void Inspect(const dd::LogicalOperator& /*plan*/) {}

  // Called with the query's columns before any row. It may ask for other `types`, which SQL's casts
  // then give.
  virtual void Bind(const std::vector<std::string>& /*names*/, Types& /*types*/) {}

  // Thread-safe.
  virtual std::unique_ptr<Local> MakeLocal() = 0;

  // Either of the last two can cost parallelism.
  enum class Order : uint8_t {
    kAny,
    kArrival,  // Consume needs its Arrival
    kStrict,   // one Local gets every row, in order
  };
  virtual Order order() const { return Order::kAny; }
};

// Gives each thread a Writer::Stream.
template <typename Writer>
class WriteSink final : public Sink {
 public:
  explicit WriteSink(Writer& writer, Order order = Order::kAny) : writer_(writer), order_(order) {}

  std::unique_ptr<Local> MakeLocal() override { return std::make_unique<Rows>(writer_); }
  Order order() const override { return order_; }

 private:
  struct Rows final : Local {
    explicit Rows(Writer& writer) : stream(writer) {}
    void Consume(DataChunk& rows, Arrival) override { stream.Append(rows); }
    void Finish() override { stream.Flush(); }
    Writer::Stream stream;
  };

  Writer& writer_;
  Order order_;
};

void Drain(ClientContext& context, QueryNodePtr query, Sink& sink);

// That, or something that stands between the query and the sink.
using Drainer = std::function<void(ClientContext&, QueryNodePtr, Sink&)>;
inline void DrainAll(ClientContext& context, QueryNodePtr query, Sink& sink) {
  Drain(context, std::move(query), sink);
}

// `consume` is called on many threads at once.
void Drain(ClientContext& context, QueryNodePtr query,
           const std::function<void(DataChunk&)>& consume);

void RegisterSink(dd::ExtensionLoader& loader);

}  // namespace tarn::duck
