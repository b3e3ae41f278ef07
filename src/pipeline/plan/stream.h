#pragma once

#include "sql/parser/relation_syntax.h"
#include "sql/resolver/relations.h"

namespace tarn::pipeline {

// One STREAM(...) in a flow's query. It is a placeholder, which gives whatever rows the session's
// StreamBindings have for it.
class Stream final : public sql::StreamBatch {
 public:
  explicit Stream(sql::RelationCall call) : call(std::move(call)) {}

  TableRefPtr Bind(dd::Binder& binder, const std::vector<table::Field>& expected,
                   const std::string& alias) const override;

  const sql::RelationCall call;
};

// The batch that each Stream gives in one session. A flow's inputs set these before its query runs.
class StreamBindings : public dd::ClientContextState {
 public:
  // One stream's batch.
  struct Binding {
    std::function<TableRefPtr(const std::vector<table::Field>& expected, const std::string& alias)>
        rows;
    bool is_files = false;
  };

  static StreamBindings& Of(ClientContext& context);

  std::map<const sql::StreamBatch*, Binding> by_stream;
  // For each time that a stream has been bound, a table index that was taken just before the
  // stream's scan got its own. CheckNeedsNoState finds the scans by these indexes.
  std::vector<idx_t> bind_indexes;
};

}  // namespace tarn::pipeline
