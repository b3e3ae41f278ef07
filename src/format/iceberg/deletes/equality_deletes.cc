#include "format/iceberg/deletes/equality_deletes.h"

#include <algorithm>
#include <ranges>

#include "base/error.h"
#include "format/iceberg/metadata/values.h"
#include "format/table/files/legacy_bounds.h"

namespace tarn::iceberg {
namespace {

int64_t SequenceOf(const EntryRef& file) { return file->sequence_number.value(); }

// A key column may have been dropped since the file was written. The deletes still apply, so older
// schemas are searched too.
std::vector<table::Field> KeyColumns(const ManifestEntry& file, const TableMetadata& metadata) {
  const std::set<int> ids(file.equality_ids.begin(), file.equality_ids.end());
  const auto has_all = [&](const table::Schema& schema) {
    return !ids.empty() && std::ranges::none_of(ids, [&](int id) {
      return table::PathTo(schema.fields, id).empty();
    });
  };
  if (has_all(metadata.schema())) return table::Prune(metadata.schema().fields, ids);
  for (const auto& [id, schema] : std::views::reverse(metadata.schemas)) {
    if (has_all(schema)) return table::Prune(schema.fields, ids);
  }
  Fail(sqlstate::kCorrupt, "'{}' deletes by columns that no schema of the table has", file.path);
}

bool Below(const table::Literal& upper, const table::Literal& lower) {
  return !table::IsNull(upper) && !table::IsNull(lower) && upper < lower;
}

bool MayShareKeys(std::span<const table::ColumnStats> a, std::span<const table::ColumnStats> b) {
  return std::ranges::equal(a, b, [](const table::ColumnStats& x, const table::ColumnStats& y) {
    const bool may_share_null = x.null_count != 0 && y.null_count != 0;
    return may_share_null || (!Below(x.upper, y.lower) && !Below(y.upper, x.lower));
  });
}

}  // namespace

EqualityDeletes::EqualityDeletes(std::vector<EntryRef> files, const TableMetadata& metadata)
    : files_(std::move(files)), columns_(KeyColumns(*files_.front().entry, metadata)) {
  std::ranges::sort(files_, {}, [](const EntryRef& file) {
    return std::pair(SequenceOf(file), std::string_view(file->path));
  });
  table::ForEachField(columns_, [&](const table::Field& field) {
    if (field.type.id < table::TypeId::kVariant && !field.type.is_float()) keys_.push_back(field);
  });
  for (const EntryRef& file : files_) bounds_.push_back(BoundsOf(*file.entry));
}

EqualityDeletes::Bounds EqualityDeletes::BoundsOf(const ManifestEntry& entry) const {
  Bounds bounds;
  for (const table::Field& key : keys_) {
    table::ColumnStats& stats = bounds.emplace_back();
    if (const int64_t* nulls = FindByFieldId(entry.null_counts, key.id)) stats.null_count = *nulls;
    if (const std::string* bytes = FindByFieldId(entry.lower_bounds, key.id)) {
      stats.lower = BoundFromBytes(*bytes, key.type);
    }
    if (const std::string* bytes = FindByFieldId(entry.upper_bounds, key.id)) {
      stats.upper = BoundFromBytes(*bytes, key.type);
    }
    if (auto widened = table::WidenForLegacyCalendar(stats, key.type.id)) stats = *widened;
  }
  return bounds;
}

size_t EqualityDeletes::FirstNewer(const ManifestEntry& data) const {
  return std::ranges::upper_bound(files_, data.sequence_number.value(), {}, SequenceOf) -
         files_.begin();
}

std::span<const EntryRef> EqualityDeletes::FilesFor(const ManifestEntry& data) const {
  const Bounds bounds = BoundsOf(data);
  const size_t first = FirstNewer(data);
  size_t end = files_.size();
  while (end > first && !MayShareKeys(bounds, bounds_[end - 1])) --end;
  return files().subspan(first, end - first);
}

void EqualityDeletes::ForEachApplicableFile(const ManifestEntry& data,
                                            const std::function<void(size_t)>& visit) const {
  const Bounds bounds = BoundsOf(data);
  for (size_t i = FirstNewer(data); i < files_.size(); ++i) {
    if (MayShareKeys(bounds, bounds_[i])) visit(i);
  }
}

const table::DeletedKeys& EqualityDeletes::Keys(const FileAccess& access) const {
  const std::scoped_lock lock(mutex_);
  if (!deleted_keys_) {
    std::vector<std::pair<table::DataFile, int64_t>> files;
    for (const EntryRef& file : files_) files.emplace_back(access.Describe(file), SequenceOf(file));
    deleted_keys_ = access.io.engine->ReadDeletedKeys(files, columns_, access.name_mapping);
  }
  return *deleted_keys_;
}

table::Positions EqualityDeletes::Read(const FileAccess& access,
                                       const table::LiveFile& data) const {
  return Keys(access).RowsIn(data, data.version_number);
}

}  // namespace tarn::iceberg
