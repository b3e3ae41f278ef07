#include "engine/scan/file_list.h"

#include "engine/duck/io/file_system.h"
#include "engine/duck/types/column_stats.h"
#include "engine/duck/types/types.h"
#include "engine/duck/variant/reader.h"
#include "engine/scan/filters.h"
#include "format/table/files/legacy_bounds.h"

namespace tarn::engine {
namespace {

// With at most this many files, a scan lists them during planning, because statistics for the
// optimiser are worth more than skipping a manifest.
constexpr int64_t kFilesListedToPlan = 1'000;

struct FileInfo final : dd::ExtendedOpenFileInfo {
  explicit FileInfo(ScanFile file) : file(std::move(file)) {}
  ScanFile file;
};

void KeepMatching(std::vector<ScanFile>& files, const table::Predicate& filter) {
  std::erase_if(files,
                [&](const ScanFile& file) { return !table::MayMatch(filter, *file.rows.file); });
}

int64_t CountRows(const std::vector<ScanFile>& files) {
  int64_t count = 0;
  for (const auto& [rows, tag, parts] : files) {
    count += rows.only ? static_cast<int64_t>(rows.only->size())
                       : std::max<int64_t>(
                             rows.file->row_count - rows.file->deleted_count.value_or(0), 0);
  }
  return count;
}

// Merges the files' statistics for `column`. A bound or a null count is given only if every file
// has it.
table::ColumnStats Combine(const std::vector<ScanFile>& files, const table::Field& column) {
  table::ColumnStats all;
  bool bounded = true;
  bool counted = true;
  for (const auto& [rows, tag, parts] : files) {
    const auto found = rows.file->stats.find(column.id);
    if (found == rows.file->stats.end()) return {};
    const table::ColumnStats& stats = found->second;
    counted &= stats.null_count.has_value();
    if (std::holds_alternative<Int128>(stats.lower) &&
        std::holds_alternative<Int128>(stats.upper) && stats.lower <= stats.upper) {
      duck::MergeStats(all, stats);
    } else {
      bounded &= rows.file->IsAllNull(stats);
      duck::MergeStats(all, {.null_count = stats.null_count});
    }
  }
  if (!bounded) all.lower = all.upper = {};
  if (!counted) all.null_count.reset();
  return table::WidenForLegacyCalendar(all, column.type.id).value_or(all);
}

}  // namespace

const ScanFile& FileList::FileOf(const dd::OpenFileInfo& info) {
  return static_cast<const FileInfo&>(*info.extended_info).file;
}

const FileList* FileListOf(const dd::LogicalOperator& plan) {
  if (plan.type != dd::LogicalOperatorType::LOGICAL_GET) return nullptr;
  const auto& get = plan.Cast<dd::LogicalGet>();
  if (get.function.GetName() != duck::kTableScan) return nullptr;
  return &get.bind_data->Cast<dd::MultiFileBindData>().file_list->Cast<FileList>();
}

void FileList::Narrow(table::Predicate filter) {
  if (files_) KeepMatching(*files_, filter);
  filter_.children.push_back(std::move(filter));
}

const std::vector<ScanFile>& FileList::Listed() const {
  const std::scoped_lock lock(mutex_);
  if (files_) return *files_;
  const table::Predicate both{.children = {filter_, run_time_filter_}};
  std::vector<ScanFile> files = spec_->files;
  KeepMatching(files, both);
  if (const auto& source = spec_->source) {
    source->reads->Add(*source->table, filter_);
    if (source->version != nullptr) {
      for (table::LiveFilePtr& file :
           source->table->Files(*source->version, {spec_->columns}, both)) {
        files.push_back({{std::move(file)}});
      }
    }
  }
  return files_.emplace(std::move(files));
}

int64_t FileList::UnfilteredCount() const {
  const auto& source = spec_->source;
  if (!source || source->version == nullptr) return std::ssize(spec_->files);
  return source->table->Measure(*source->version).files;
}

bool FileList::IsCheapToList() const {
  return !spec_->source || UnfilteredCount() <= kFilesListedToPlan;
}

dd::unique_ptr<dd::BaseStatistics> FileList::Statistics(const table::Field& column) const {
  if (!spec_->source || column.type.is_nested()) return nullptr;
  const auto& analysed = spec_->source->statistics;
  if (!analysed && !IsCheapToList()) return nullptr;
  const table::ColumnStats known =
      IsCheapToList() ? Combine(Listed(), column) : table::ColumnStats();
  const LogicalType type = duck::ToDuck(column.type);
  dd::BaseStatistics stats = dd::BaseStatistics::CreateUnknown(type);
  if (known.null_count == 0) stats.Set(dd::StatsInfo::CANNOT_HAVE_NULL_VALUES);
  std::optional<int64_t> distinct =
      analysed ? analysed->Distinct(column, EstimateRows()) : std::nullopt;
  if (!table::IsNull(known.lower)) {
    dd::NumericStats::SetMin(stats, duck::ToValue(known.lower, type));
    dd::NumericStats::SetMax(stats, duck::ToValue(known.upper, type));
    const auto span =
        static_cast<UInt128>(std::get<Int128>(known.upper)) - std::get<Int128>(known.lower);
    distinct = std::min(distinct.value_or(INT64_MAX),
                        static_cast<int64_t>(std::min<UInt128>(span, EstimateRows())) + 1);
  }
  if (distinct) stats.SetDistinctCount(*distinct);
  return stats.ToUnique();
}

int64_t FileList::EstimateRows() const {
  const auto& source = spec_->source;
  return IsCheapToList() ? CountRows(Listed()) : source->table->Measure(*source->version).rows;
}

dd::unique_ptr<dd::NodeStatistics> FileList::GetCardinality(ClientContext&) const {
  return dd::make_uniq<dd::NodeStatistics>(spec_->expected_rows ? *spec_->expected_rows
                                                                : EstimateRows());
}

dd::unique_ptr<dd::MultiFileList> FileList::Copy() const {
  auto copy = dd::make_uniq<FileList>(spec_);
  const std::scoped_lock lock(mutex_);
  copy->filter_ = filter_;
  copy->run_time_filter_ = run_time_filter_;
  copy->files_ = files_;
  return copy;
}

dd::unique_ptr<dd::MultiFileList> FileList::DynamicFilterPushdown(
    dd::MultiFileDynamicPushdownInfo& info) const {
  auto list = Copy();
  auto& copy = list->Cast<FileList>();
  copy.run_time_filter_ = ToPredicate(info.filters, info.column_indexes, spec_->columns);
  if (copy.files_) KeepMatching(*copy.files_, copy.run_time_filter_);
  return list;
}

dd::OpenFileInfo FileList::GetFile(idx_t i) const {
  const std::vector<ScanFile>& files = Listed();
  if (i >= files.size()) return {};
  dd::OpenFileInfo info(duck::kStorePrefix + files[i].rows.file->path);
  info.extended_info = dd::make_shared_ptr<FileInfo>(files[i]);
  const auto has_variant = [](const table::Field& column) { return column.type.has_variant(); };
  if (std::ranges::any_of(spec_->columns, has_variant)) duck::ExpectVariants(info);
  // The positions in `only` are often derived from the recorded row count, so it must be right.
  if (spec_->checks_counts || files[i].rows.only)
    duck::ExpectRows(info, files[i].rows.file->row_count);
  return info;
}

}  // namespace tarn::engine
