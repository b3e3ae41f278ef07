#pragma once

#include "engine/duck/query/sink.h"
#include "engine/files/scan/batch.h"
#include "pipeline/quality/quarantine.h"
#include "tarn/pipeline.h"

namespace tarn::pipeline {

// Stands between a flow's query and its write. It counts the rows, applies the table's
// expectations, and sends to quarantine what the write cannot take.
class ExpectationFilter {
 public:
  // `rows` counts them for anyone who is watching.
  ExpectationFilter(ClientContext& context, const Dataset& dataset, const Flow& flow,
                    OutboxWriter& outbox, std::atomic<int64_t>& rows);

  struct Rules {
    bool quarantines = false;  // a duck::BadRow
    bool is_stream = true;     // so its query may need no state between batches
    ParsedExpr exempt;         // true of rows that expectations do not speak of; may be null
    bool reads_log = false;    // the query's rows are a change log's own
  };

  // The query must be a plain SELECT, in whose scope the expectations are bound.
  duck::Drainer Drainer(Rules rules);
  // For a record that a scan left out. Thread-safe.
  void Reject(const files::Rejected& record, bool quarantines);

  void AddCounts(FlowReport& report) const;

 private:
  class Sink;

  void Drain(QueryNodePtr query, duck::Sink& write, bool wants_origin);

  ClientContext& context_;
  const Flow& flow_;
  std::span<const sql::Expectation> expectations_;
  OutboxWriter& outbox_;
  Rules rules_;
  std::atomic<int64_t>& rows_;
  std::atomic<int64_t> rejected_ = 0;
  std::vector<std::atomic<int64_t>> violations_;
};

// Whether one of its expectations puts rows in quarantine.
bool ExpectsQuarantine(const Dataset& dataset);

}  // namespace tarn::pipeline
