#pragma once

#include "engine/files/reader.h"
#include "engine/files/scan/file_columns.h"

// The table function that reads files of any format, once their columns are settled.
namespace tarn::files {

struct ScanPlan final : dd::TableFunctionInfo {
  // One of the files' own, one that follows from their paths, each row's record, or else its place.
  struct Output {
    std::optional<Column> own;
    std::optional<FileColumn> of_file;
    bool is_record = false;
  };

  std::string path;
  const FormatEntry* entry = nullptr;
  FormatPtr format;
  std::vector<File> files;
  std::vector<Output> visible;
  std::vector<Output> hidden;
  ErrorPolicy::Mode mode = ErrorPolicy::kFail;
  std::optional<int64_t> max_errors;
  OnReject on_reject;
};

TableRefPtr ScanRef(dd::shared_ptr<ScanPlan> plan, const std::string& alias);
void RegisterScan(dd::ExtensionLoader& loader);

}  // namespace tarn::files
