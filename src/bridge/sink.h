#pragma once

#include "bridge/duckdb.h"

namespace tarn::bridge {

// A row's place in its query's order.
struct Arrival {
  uint64_t batch = 0;
  uint64_t row = 0;
  auto operator<=>(const Arrival&) const = default;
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

  // Called with the query's columns before any row. It may ask for other `types`, which SQL's casts
  // then give.
  virtual void Bind(const std::vector<std::string>& /*names*/, Types& /*types*/) {}

  // Thread-safe.
  virtual std::unique_ptr<Local> MakeLocal() = 0;

  // Whether Consume needs its Arrival, which can cost parallelism.
  virtual bool needs_arrival() const { return false; }
};

void Drain(ClientContext& context, QueryNodePtr query, Sink& sink);

// `consume` is called on many threads at once.
void Drain(ClientContext& context, QueryNodePtr query,
           const std::function<void(DataChunk&)>& consume);

void RegisterSink(dd::ExtensionLoader& loader);

}  // namespace tarn::bridge
