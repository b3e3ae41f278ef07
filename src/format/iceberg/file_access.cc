#include "format/iceberg/file_access.h"

#include <algorithm>
#include <cctype>

#include "io/storage/path.h"

namespace tarn::iceberg {

namespace {

// Depending on their settings, Hadoop writers record one file as hdfs://host/a, hdfs://host:8020/a
// or /a.
std::string_view WithoutHost(std::string_view path) {
  if (storage::RemoteScheme(path).empty() || storage::IsS3(path)) return path;
  return path.substr(std::min(path.find('/', path.find("://") + 3), path.size()));
}

}  // namespace

std::string FileAccess::Locate(const std::string& recorded_path) const {
  std::string located = recorded_path;
  // A prefix that matches exactly wins over a prefix that matches only without its host. After
  // that, the longest prefix wins.
  std::pair<bool, size_t> best = {true, std::string::npos};
  for (const auto& [from, to] : relocations) {
    const auto exact = storage::Beneath(recorded_path, from);
    const bool has_folder = WithoutHost(from).size() > 1;
    const auto rest = exact || !has_folder
                          ? exact
                          : storage::Beneath(WithoutHost(recorded_path), WithoutHost(from));
    if (!rest || rest->empty() || std::pair(!exact, rest->size()) >= best) continue;
    best = {!exact, rest->size()};
    located = storage::JoinPath(to, rest->substr(1));
  }
  return located;
}

std::string FileAccess::LocateFolder(const std::string& recorded_folder) const {
  return std::string(storage::Parent(Locate(storage::JoinPath(recorded_folder, "file"))));
}

std::string FileAccess::Canonical(const std::string& recorded_path) const {
  const std::string path = Locate(recorded_path);
  return storage::IsS3(path) ? storage::PlainS3Path(path)
                             : std::string(storage::WithoutFileScheme(WithoutHost(path)));
}

table::DataFile FileAccess::Describe(const EntryRef& entry) const {
  table::DataFile file{.path = Locate(entry->path),
                       .size_bytes = entry->content_size.value_or(entry->size_bytes),
                       .row_count = entry->record_count,
                       .spec = entry.manifest->spec,
                       .partition = entry->partition,
                       .sort_order_id = entry->sort_order_id,
                       .format = entry->format,
                       .content = entry->content};
  std::ranges::transform(file.format, file.format.begin(),
                         [](unsigned char c) { return std::toupper(c); });
  return file;
}

}  // namespace tarn::iceberg
