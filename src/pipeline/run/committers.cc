#include "pipeline/run/committers.h"

#include "engine/scan/columns.h"
#include "engine/session/tables.h"
#include "format/table/uncommitted_table.h"
#include "pipeline/run/flow_target.h"

namespace tarn::pipeline {
namespace {

class CommitToTable final : public TargetCommitter {
  std::optional<table::Version> Commit(ClientContext& context, FlowTarget& target,
                                       cdc::UncommittedWrite& write,
                                       table::PendingFiles& pending) const override {
    return cdc::Commit(context, write, pending,
                       std::bind_front(&FlowTarget::MergeCheckpoint, &target));
  }
};

class CommitToSession final : public TargetCommitter {
  std::optional<table::Version> Commit(ClientContext& context, FlowTarget& target,
                                       cdc::UncommittedWrite& write,
                                       table::PendingFiles& pending) const override {
    table::Schema schema = write.change.metadata.schema.value_or(write.table->schema());
    // Only a table that has AUTO CDC's state hides _cdc, and a dry run stores no state.
    if (!target.is_kept_by_auto_cdc()) {
      std::erase_if(schema.fields,
                    [](const auto& field) { return field.name == engine::kVersionsColumn; });
    }
    const auto show_to_session = [&context, name = target.name()](const auto& next, auto&) {
      engine::TablesOf(context).OverrideTable(*name.catalog, name.name, next);
    };
    return std::make_shared<table::UncommittedTable>(
               table::UncommittedTable::Committed(write.table), show_to_session)
        ->Commit({.operation = write.change.operation, .metadata = {.schema = std::move(schema)}},
                 pending);
  }
};

class CommitNowhere final : public TargetCommitter {
  std::optional<table::Version> Commit(ClientContext&, FlowTarget&, cdc::UncommittedWrite&,
                                       table::PendingFiles&) const override {
    return std::nullopt;
  }
};

}  // namespace

const TargetCommitter& DiscardingCommitter() {
  static const CommitNowhere kCommitter;
  return kCommitter;
}

const TargetCommitter& RealCommitter() {
  static const CommitToTable kCommitter;
  return kCommitter;
}

const TargetCommitter& DryRunCommitter() {
  static const CommitToSession kCommitter;
  return kCommitter;
}

}  // namespace tarn::pipeline
