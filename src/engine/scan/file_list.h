#pragma once

#include "engine/scan/scan.h"

namespace tarn::engine {

// The files of a scan that its filters do not rule out. A version's files are listed as late as
// possible, so that the filters that a join makes at run time can skip manifests. Thread-safe,
// except for Narrow.
class FileList final : public dd::MultiFileList {
 public:
  explicit FileList(ScanSpecPtr spec) : spec_(std::move(spec)) {}

  // The ScanFile behind `info`, which must have come from a FileList.
  static const ScanFile& FileOf(const dd::OpenFileInfo& info);

  // Drops the files that cannot match `filter`, which must be true of every row that the query can
  // use.
  void Narrow(table::Predicate filter);

  // The column's statistics for the optimiser. Null if none are known, or if listing the files to
  // get them would take too long.
  dd::unique_ptr<dd::BaseStatistics> Statistics(const table::Field& column) const;

  const ScanSpecPtr& spec() const { return spec_; }
  // The files that pass the filters. The first call lists them, and records the read in the
  // session's Reads.
  const std::vector<ScanFile>& Listed() const;
  // The number of files before any filter is applied.
  int64_t UnfilteredCount() const;

  idx_t GetTotalFileCount() const override { return Listed().size(); }
  dd::FileExpandResult GetExpandResult() const override {
    return dd::FileExpandResult::MULTIPLE_FILES;
  }
  dd::unique_ptr<dd::MultiFileList> Copy() const override;
  dd::unique_ptr<dd::NodeStatistics> GetCardinality(ClientContext&) const override;
  dd::unique_ptr<dd::MultiFileList> DynamicFilterPushdown(
      dd::MultiFileDynamicPushdownInfo& info) const override;

 protected:
  dd::OpenFileInfo GetFile(idx_t i) const override;

 private:
  bool IsCheapToList() const;
  int64_t EstimateRows() const;

  ScanSpecPtr spec_;
  table::Predicate filter_;           // Known when the query is planned.
  table::Predicate run_time_filter_;  // Known when the scan starts.
  mutable std::mutex mutex_;
  mutable std::optional<std::vector<ScanFile>> files_;
};

// The file list of `plan`, or null if that operator is not a table scan.
const FileList* FileListOf(const dd::LogicalOperator& plan);

}  // namespace tarn::engine
