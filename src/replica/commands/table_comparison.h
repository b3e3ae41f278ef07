#pragma once

#include "replica/commands/verify.h"
#include "replica/log/receiver.h"
#include "replica/rows/row_builder.h"
#include "replica/rows/row_counts.h"

namespace tarn::replica {

// A private copy of a replica's log, which keeps every change that it has read. Not thread-safe.
class LogCopy {
 public:
  LogCopy(ClientContext& context, connector::Database& database,
          const catalog::ReplicaRecord& record);

  // Returns the changes of `parts` so far, after reading up to the source's present position.
  TableChanges CatchUp(std::span<const PartId> parts);

 private:
  ClientContext& context_;
  connector::Database& database_;
  Receiver receiver_;
  TableChanges changes_;
};

// Compares one version of a table with its source, and can then repair it. Fails with kMustCopy if
// the source has changed in a way that the replica must deal with first. The constructor's
// references must outlive the object.
class TableComparison {
 public:
  // The log must have been copied before `table` was loaded.
  TableComparison(ClientContext& context, connector::Database& database, LogCopy& log,
                  table::TablePtr table);

  void Compare(Verdict& verdict);
  void Repair(Verdict& verdict);

 private:
  using Rows = dd::ColumnDataCollection;

  connector::SourceTable Describe() const;
  void ReadSource(size_t range, const RowBuilder::Consumer& consume) const;
  void AddDigests(const DataChunk& rows, int32_t range, Rows& digests, std::mutex& mutex) const;
  void ForEachChangedKey(const std::function<void(const Digest&)>& visit);
  void FindDifferences(Rows& digests, Verdict& verdict);
  void Rewrite(const table::TablePtr& table, const Rows& right);
  void RewriteHistory(const table::TablePtr& table, const Rows& right);
  void ScanLake(const table::Table& table, const std::function<void(DataChunk&)>& consume) const;
  std::vector<Digest> KeysOf(const DataChunk& rows) const;
  void KeepDiffering(DataChunk& rows, DataChunk& kept) const;

  ClientContext& context_;
  connector::Database& database_;
  LogCopy& log_;
  const table::TablePtr table_;
  cdc::State stored_;
  TableState state_;
  connector::SourceTable source_;
  std::string details_;
  Mapping mapping_;
  std::vector<connector::Range> ranges_;

  RowCounts differing_;                // The keys to repair.
  std::set<size_t> differing_ranges_;  // The ranges that have the source's rows for those keys.
};

}  // namespace tarn::replica
