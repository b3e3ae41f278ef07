#pragma once

#include "engine/files/reader.h"
#include "engine/files/records/columns.h"

// The table function that reads files of any format, once their columns are decided.
namespace tarn::files {

// Everything that the table function needs: the files, their format, the columns and the error
// options. SourceRef builds the plan.
struct ScanPlan final : dd::TableFunctionInfo {
  // A column of the scan. At most one member is set. If none is, the column is the row's line or
  // row number.
  struct Output {
    std::optional<ScanColumn> from_data;  // A column that the format's reader fills.
    std::optional<FileColumn> from_path;
    std::optional<RecordColumn> from_record;
    bool is_record = false;  // The column is the text of the row's record.
  };

  std::string path;
  const FormatEntry* entry = nullptr;
  const char* record_noun = "";  // What messages call a numbered record.
  FormatPtr format;
  std::vector<File> files;
  std::vector<Output> visible;  // The columns that * selects.
  std::vector<Output> hidden;
  ErrorPolicy::Mode mode = ErrorPolicy::kFail;
  std::optional<int64_t> max_errors;
  OnReject on_reject;
};

// A table reference that calls the table function with `plan`.
TableRefPtr ScanRef(dd::shared_ptr<ScanPlan> plan, const std::string& alias);
void RegisterScan(dd::ExtensionLoader& loader);

}  // namespace tarn::files
