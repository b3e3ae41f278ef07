#pragma once

#include "engine/scan/scan.h"

namespace tarn::engine {

// The files of a scan that its filters leave. A version's are listed as late as possible, so that
// a join's filters can spare reading manifests.
class FileList final : public dd::MultiFileList {
 public:
  explicit FileList(ScanSpecPtr spec) : spec_(std::move(spec)) {}

  // The file behind one that this list gave.
  static const ScanFile& FileOf(const dd::OpenFileInfo& info);

  // Every row that the query can use satisfies `filter`.
  void Narrow(table::Predicate filter);

  // Null if there is nothing to say, or it would take too long to find out.
  dd::unique_ptr<dd::BaseStatistics> Statistics(const table::Field& column) const;

  const ScanSpecPtr& spec() const { return spec_; }
  const std::vector<ScanFile>& Listed() const;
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
  table::Predicate filter_;
  table::Predicate run_time_filter_;
  mutable std::mutex mutex_;
  mutable std::optional<std::vector<ScanFile>> files_;
};

// Null unless it is a scan of a table's files.
const FileList* FileListOf(const dd::LogicalOperator& plan);

}  // namespace tarn::engine
