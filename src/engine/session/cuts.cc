#include "engine/session/cuts.h"

#include "base/text.h"
#include "base/warning_counter.h"
#include "format/table/conflicts.h"
#include "format/table/history/versions.h"
#include "format/table/uncommitted_table.h"

namespace tarn::engine {
namespace {

using catalog::ReplicaRecord;

// A table whose current version is an earlier one, or which has no version that may be read.
class PinnedTable final : public table::Table, public table::Committer {
 public:
  PinnedTable(table::TablePtr base, const table::Version& version)
      : Table(base->members()), base_(std::move(base)), version_(&version) {
    mutable_members().schema = history().SchemaOf(version);
  }
  PinnedTable(table::TablePtr base, std::string refusal)
      : Table(base->members()), base_(std::move(base)), refusal_(std::move(refusal)) {}

  const table::History& history() const override { return base_->history(); }
  const Committer& committer() const override { return *this; }
  table::TablePtr OnBranch(const std::string& branch) const override {
    return base_->OnBranch(branch);
  }
  table::TablePtr Reload() const override { return base_->Reload(); }
  const table::Version* FindRef(const std::string& ref) const override {
    if (ref != branch()) return base_->FindRef(ref);
    if (version_ == nullptr) throw Error(sqlstate::kBadState, refusal_);
    return version_;
  }
  bool IsAncestor(int64_t number) const override { return base_->IsAncestor(number); }
  table::Extent Measure(const table::Version& version) const override {
    return base_->Measure(version);
  }
  std::vector<table::LiveFilePtr> Files(const table::Version& version, const table::Schema& schema,
                                        const table::Predicate& filter) const override {
    return base_->Files(version, schema, filter);
  }

  int64_t next_version_number() const override { table::FailConflict(*base_); }
  void AssignFieldIds(std::span<table::Field>) const override { table::FailConflict(*base_); }
  table::TablePtr StageReplacement(const table::NewTable&) const override {
    table::FailConflict(*base_);
  }
  std::optional<table::Version> Commit(const table::Change&, table::PendingFiles&) const override {
    table::FailConflict(*base_);
  }

 private:
  const table::TablePtr base_;
  const table::Version* const version_ = nullptr;
  const std::string refusal_;
};

// Other writers' commits after the cut, such as a compaction or a repair, are not passed over.
table::TablePtr PinBeforeNextRound(table::TablePtr table, const ReplicaRecord::Table& cut) {
  const auto is_before_cut = [&](const table::Table& loaded) {
    return loaded.current() == nullptr || table::Label(*loaded.current()) < cut.version_number;
  };
  if (const table::TablePtr newer = is_before_cut(*table) ? table->Reload() : nullptr)
    table = newer;
  if (table->current() == nullptr || table->current()->id == cut.version_id) return table;
  const table::Version* previous = nullptr;
  for (const table::Version* version : table::Ancestry(*table, table->current())) {
    if (table::Label(*version) > cut.version_number) {
      const table::VersionRecord record = table->history().RecordOf(*version);
      if (record.operation == catalog::kReplicaOperation ||
          record.command == catalog::kReplicaOperation) {
        if (previous != nullptr) return std::make_shared<PinnedTable>(table, *previous);
        return std::make_shared<PinnedTable>(
            table, Format("The version of {} that goes with its replica's other tables has "
                          "expired. Run the replica, and then the statement again.",
                          table->name()));
      }
    }
    previous = version;
  }
  return table;
}

}  // namespace

const ReplicaRecord* Cuts::RecordOf(catalog::Catalog& catalog, const std::string& ns) {
  const std::pair key(&catalog, Lower(ns));
  auto found = records_.find(key);
  if (found == records_.end())
    found = records_.emplace(key, ReplicaRecord::Load(catalog, ns)).first;
  const std::optional<ReplicaRecord>& record = found->second;
  return record ? &*record : nullptr;
}

table::TablePtr Cuts::Pin(catalog::Catalog& catalog, const catalog::TableName& name,
                          table::TablePtr table, std::vector<std::string>& warnings) {
  const auto ns = table->properties().find(catalog::kReplicaKey);
  if (ns == table->properties().end()) return table;
  if (const auto found = pinned_.find(table); found != pinned_.end()) return found->second;
  const ReplicaRecord* record = RecordOf(catalog, ns->second);
  const table::TablePtr committed = table::UncommittedTable::Committed(table);
  // A transaction that has written the table sees its own rows.
  if (record == nullptr || table->current() != committed->current()) return table;
  if (!record->tables.contains(name)) {
    const std::optional<ReplicaRecord> latest = ReplicaRecord::Load(catalog, ns->second);
    if (!latest || !latest->tables.contains(name)) return table;
    return pinned_[table] = std::make_shared<PinnedTable>(
               committed, Format("{} joined its replica after this statement or transaction had "
                                 "begun to read the replica's other tables. Run it again.",
                                 table->name()));
  }
  const ReplicaRecord::Table& cut = record->tables.at(name);
  if (!cut.version_id || cut.uuid != table->uuid()) {
    return pinned_[table] = std::make_shared<PinnedTable>(
               committed,
               Format("{} cannot be read until its first copy is complete. See SHOW REPLICA {}.",
                      table->name(), ns->second));
  }
  if (cut.is_behind()) {
    WarnOnce(warnings,
             Format("{} is {}, so its rows are older than those of its replica's other tables. {}",
                    table->name(),
                    cut.status == ReplicaRecord::Table::kCopying ? "being copied again" : "stopped",
                    cut.note));
  }
  if (cut.status == ReplicaRecord::Table::kDropped)
    WarnOnce(warnings, Format("{} no longer follows its source. {}", table->name(), cut.note));
  if (!record->error.empty()) {
    WarnOnce(warnings,
             Format("The replica {0} has failed, so its rows may be old. See SHOW REPLICA {0}.",
                    ns->second));
  }
  const table::TablePtr pinned = PinBeforeNextRound(committed, cut);
  return pinned_[table] = pinned == committed ? table : pinned;
}

}  // namespace tarn::engine
