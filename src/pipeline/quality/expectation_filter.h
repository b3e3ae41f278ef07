#pragma once

#include "engine/duck/query/sink.h"
#include "engine/files/scan/batch.h"
#include "pipeline/quality/quarantine.h"
#include "tarn/pipeline.h"

namespace tarn::pipeline {

// Sits between a flow's query and its write, for one batch. The filter counts the rows, applies the
// dataset's expectations, and quarantines the rows that the write cannot take. The constructor's
// arguments must outlive the filter.
class ExpectationFilter {
 public:
  // `rows` is reset, and then counts the rows as they pass, so that another thread can show
  // progress.
  ExpectationFilter(ClientContext& context, const Dataset& dataset, OutboxWriter& outbox,
                    std::atomic<int64_t>& rows);

  // How the filter treats one query.
  struct Rules {
    bool quarantines = false;  // Whether a duck::BadRow is quarantined, rather than an error.
    bool is_stream = true;     // Whether the query must pass CheckNeedsNoState.
    ParsedExpr exempt;         // True of rows that expectations skip, such as deletes. May be null.
    bool reads_log = false;    // Whether the query reads a change log directly.
  };

  // Returns a function that drains a query through this filter into a write's sink. The query must
  // be a plain SELECT, in whose scope the expectations are bound.
  duck::Drainer Drainer(Rules rules);
  // Counts a record that a scan has rejected, and quarantines it if `quarantines`. Thread-safe.
  void Reject(const files::Rejected& record, bool quarantines);

  // Whether some row has reached the write.
  bool has_accepted_rows() const { return rows_ > rejected_; }
  void AddCounts(FlowReport& report) const;
  // Forgets the rows so far, whose write has been abandoned. None may have been quarantined.
  void ClearCounts();

 private:
  class Sink;

  void Drain(QueryNodePtr query, duck::Sink& write, bool wants_origin);

  ClientContext& context_;
  std::span<const sql::Expectation> expectations_;
  OutboxWriter& outbox_;
  Rules rules_;
  std::atomic<int64_t>& rows_;
  std::atomic<int64_t> rejected_ = 0;
  std::vector<std::atomic<int64_t>> violations_;
};

// Whether one of the dataset's expectations puts rows in quarantine.
bool ExpectsQuarantine(const Dataset& dataset);

}  // namespace tarn::pipeline
