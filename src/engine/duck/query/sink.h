#pragma once

#include "base/error.h"
#include "engine/duck/duckdb.h"

// Runs a query and pushes its rows to C++ code in parallel, without materializing the result.
namespace tarn::duck {

// A row's position in its query's order. Arrivals are only for comparing: they may have gaps.
struct Arrival {
  uint64_t batch = 0;
  uint64_t row = 0;
  auto operator<=>(const Arrival&) const = default;
};

// The error that Sink::Local::Consume throws when a row is invalid. Consume must not have accepted
// any row of the chunk.
struct BadRow : Error {
  BadRow(const Error& error, std::string_view reason)
      : Error(error), reason_(std::string(reason)) {}
  explicit BadRow(const Error& error) : BadRow(error, error.message()) {}

  // What is wrong, without the description of the row.
  const char* reason() const { return reason_.what(); }

 private:
  std::runtime_error reason_;  // Unlike a string, this can be copied without throwing.
};

// Receives a query's rows from Drain, on all threads, as the rows are produced.
class Sink {
 public:
  // Receives the rows of one thread.
  class Local {
   public:
    virtual ~Local() = default;
    // `first` is the Arrival of the chunk's first row.
    virtual void Consume(DataChunk& rows, Arrival first) = 0;
    // Called after this Local's last chunk.
    virtual void Finish() {}
  };

  virtual ~Sink() = default;

  // Called first, with the query's bound plan.
  virtual void Inspect(const dd::LogicalOperator& /*plan*/) {}

  // Called with the query's columns, before any row. The sink may change `types`, and the rows are
  // then cast to the new types.
  virtual void Bind(const std::vector<std::string>& /*names*/, Types& /*types*/) {}

  // Casts a column to the type that Bind chose for it.
  virtual BoundExpr Cast(ClientContext& context, BoundExpr column, const LogicalType& type) const {
    return dd::BoundCastExpression::AddCastToType(context, std::move(column), type);
  }

  // Thread-safe.
  virtual std::unique_ptr<Local> MakeLocal() = 0;

  // What the sink needs to know of the rows' order. kArrival and kStrict can reduce parallelism.
  enum class Order : uint8_t {
    kAny,
    kArrival,  // The Arrivals that Consume receives must follow the query's order.
    kStrict,   // One Local receives every row, in order.
  };
  virtual Order order() const { return Order::kAny; }
};

// A sink that passes each thread's rows to a separate Writer::Stream.
template <typename Writer>
class WriteSink final : public Sink {
 public:
  explicit WriteSink(Writer& writer, Order order = Order::kAny) : writer_(writer), order_(order) {}

  std::unique_ptr<Local> MakeLocal() override { return std::make_unique<LocalStream>(writer_); }
  Order order() const override { return order_; }

 private:
  struct LocalStream final : Local {
    explicit LocalStream(Writer& writer) : stream(writer) {}
    void Consume(DataChunk& rows, Arrival) override { stream.Append(rows); }
    void Finish() override { stream.Flush(); }
    Writer::Stream stream;
  };

  Writer& writer_;
  Order order_;
};

// Runs `query` to completion, and passes its rows to `sink`.
void Drain(ClientContext& context, QueryNodePtr query, Sink& sink);

// Runs a query into a sink. DrainAll passes on every row, but another Drainer may filter the rows.
using Drainer = std::function<void(ClientContext&, QueryNodePtr, Sink&)>;
inline void DrainAll(ClientContext& context, QueryNodePtr query, Sink& sink) {
  Drain(context, std::move(query), sink);
}

// Runs `query`, and calls `consume` with each chunk, on many threads at once. An Error from
// `consume` keeps its class.
void Drain(ClientContext& context, QueryNodePtr query,
           const std::function<void(DataChunk&)>& consume);

// Registers the internal table function that Drain uses.
void RegisterSink(dd::ExtensionLoader& loader);

}  // namespace tarn::duck
