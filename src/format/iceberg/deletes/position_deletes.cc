#include "format/iceberg/deletes/position_deletes.h"

#include "base/error.h"

namespace tarn::iceberg {
namespace {

table::Field PathField() {
  return {
      .id = 2147483546, .name = "file_path", .type = {table::TypeId::kString}, .required = true};
}

table::Field PositionField() {
  return {.id = 2147483545, .name = "pos", .type = {table::TypeId::kLong}, .required = true};
}

}  // namespace

std::optional<std::string> ReferencedDataFile(const ManifestEntry& entry) {
  if (entry.referenced_path) return entry.referenced_path;
  const std::string* lower = FindByFieldId(entry.lower_bounds, PathField().id);
  const std::string* upper = FindByFieldId(entry.upper_bounds, PathField().id);
  if (lower == nullptr || upper == nullptr || *lower != *upper) return std::nullopt;
  return *lower;
}

std::map<std::string, table::Positions> ReadPositionDeletes(const FileAccess& access,
                                                            const EntryRef& entry) {
  std::map<std::string, table::Positions> by_path;
  access.io.engine->ReadPositions(access.Describe(entry), PathField(), PositionField(),
                                  [&](std::string_view path, std::span<const uint64_t> positions) {
                                    by_path[std::string(path)].Add(positions);
                                  });
  return by_path;
}

PositionDeletes::ByPath PositionDeletes::ReadAll(const FileAccess& access) const {
  ByPath by_path;
  for (const auto& [path, positions] : ReadPositionDeletes(access, entry_))
    by_path[access.Canonical(path)].Add(positions);
  return by_path;
}

table::Positions PositionDeletes::Read(const FileAccess& access,
                                       const std::string& recorded_data_path) const {
  const std::string path = access.Canonical(recorded_data_path);
  if (ReferencedDataFile(*entry_.entry)) return std::move(ReadAll(access)[path]);
  const std::scoped_lock lock(mutex_);
  if (!cached_) cached_ = ReadAll(access);
  const auto found = cached_->find(path);
  return found == cached_->end() ? table::Positions() : found->second;
}

ManifestEntry WritePositionDeletes(table::Engine& engine, const std::string& folder,
                                   const ManifestEntry& data, const table::Positions& positions,
                                   table::PendingFiles& pending) {
  const table::DataFile file =
      engine.WritePositions(folder, PathField(), PositionField(), data.path, positions, pending);
  // Older readers learn the data file's path from the bounds, so the bounds are not truncated.
  return {.content = Content::kPositionDeletes,
          .path = file.path,
          .format = file.format,
          .partition = data.partition,
          .record_count = file.row_count,
          .size_bytes = file.size_bytes,
          .lower_bounds = {{PathField().id, data.path}},
          .upper_bounds = {{PathField().id, data.path}},
          .referenced_path = data.path};
}

}  // namespace tarn::iceberg
