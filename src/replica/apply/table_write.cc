#include "replica/apply/table_write.h"

#include "catalog/replica_record.h"
#include "cdc/uncommitted_write.h"
#include "engine/dml/edit.h"
#include "engine/duck/environment.h"
#include "engine/session/tables.h"

namespace tarn::replica {

TableWrite::TableWrite(ClientContext& context, table::TablePtr table, cdc::State stored,
                       const Mapping& mapping)
    : context(context),
      mapping(mapping),
      pending(duck::StoreOf(context)),
      state(std::move(stored)),
      base_(std::move(table)),
      table_(base_) {
  base_->CheckWritable();
}

const table::TablePtr& TableWrite::table() {
  if (!last_step_) return table_;
  if (table_ == base_) {
    table_ = std::make_shared<table::UncommittedTable>(
        base_, [this](const auto& next, table::PendingFiles&) { table_ = next; });
  }
  // The files that several steps add and remove show their changes without change files.
  for (const table::DataFile& file : last_step_->files.change_files) pending.Discard(file.path);
  const table::TablePtr before = table_;
  before->committer().Commit(*last_step_, pending);
  last_step_.reset();
  return table_;
}

void TableWrite::AddStep(table::Change step) {
  if (step.files.empty()) return;
  table();
  has_rows_ = true;
  step.operation = catalog::kReplicaOperation;
  step.metadata.schema = mapping.schema;
  last_step_ = std::move(step);
}

void TableWrite::Clear() {
  const table::Table& before = *table();
  engine::EditResult removed =
      engine::RemoveFiles(context, before, table::CurrentFiles(before, {}));
  counts.deleted += removed.deleted;
  removed.change.intent.rewrites_all_files = true;
  AddStep(std::move(removed.change));
}

// A new file that a later step has deleted rows from is committed with those deletes.
table::Change TableWrite::Combine(std::vector<std::string>& unused) {
  if (table_ == base_) return last_step_.value_or(table::Change());
  const auto& steps = dynamic_cast<const table::UncommittedTable&>(*table());
  table::Change change = steps.Net();
  unused = steps.Superseded();
  for (const table::FileRows& rows : steps.PartlyDeleted()) {
    if (rows.file->CountLive() == 0) continue;
    change.files.added.push_back(static_cast<const table::DataFile&>(*rows.file));
    change.files.deleted_from_added[rows.file->path] = rows.file->ReadDeletes();
    std::erase(unused, rows.file->path);
  }
  return change;
}

table::Version TableWrite::Commit(const char* operation) {
  std::vector<std::string> unused;
  cdc::UncommittedWrite write{.table = base_, .change = Combine(unused), .state = state};
  table::Change& change = write.change;
  change.operation = operation;
  change.read = engine::TablesOf(context).reads()->Of(*base_);
  change.intent.is_frequent = true;
  change.metadata.schema =
      mapping.schema != base_->schema() ? std::optional(mapping.schema) : std::nullopt;
  change.intent.changes_rows = !change.files.empty() || change.metadata.schema;
  const table::Version version = cdc::Commit(context, write, pending).value();
  table::PendingFiles removed(duck::StoreOf(context));
  for (std::string& path : unused) removed.Track(std::move(path));
  return version;
}

void SpreadRows(const Mapping& mapping, const DataChunk& rows, const Types& types, DataChunk& out) {
  for (const LogicalType& type : types)
    out.data.emplace_back(Value(type), dd::count_t(rows.size()));
  for (size_t i = 0; i < mapping.columns.size(); ++i)
    out.data[mapping.columns[i].position].Reference(rows.data[i]);
  out.CheckCardinality(rows.size());
}

}  // namespace tarn::replica
