#include "pipeline/sources/files/seen_file_log.h"

#include <ranges>

#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "cdc/state/state.h"
#include "format/table/counters.h"

namespace tarn::pipeline {
namespace {

constexpr int kListVersion = 2;
// This limit keeps a list far below the largest size that a metadata file may have.
constexpr size_t kMaxPerList = 100'000;

SeenFiles ParseList(const Json& json) {
  if (const int version = Get<int>(json, "version"); version < 1 || version > kListVersion)
    Fail(sqlstate::kUnsupported, "it has format version {}, which needs a newer Tarn", version);
  SeenFiles seen_files;
  for (const Json& file : ArrayMember(json, "files")) seen_files.insert(ParseSeenFile(file));
  return seen_files;
}

std::string ListToText(const SeenFiles& seen_files) {
  Json files = Json::array();
  for (const auto& [path, seen_file] : seen_files) files.push_back(SeenFileToJson(path, seen_file));
  return Json{{"version", kListVersion}, {"files", std::move(files)}}.dump();
}

}  // namespace

std::pair<std::string, SeenFile> ParseSeenFile(const Json& json) {
  const auto hex = GetOptional<std::string>(json, "hex-path");
  const auto path = hex ? FromHex(*hex) : Get<std::string>(json, "path");
  if (!path) Fail(sqlstate::kCorrupt, "a 'hex-path' is not hexadecimal");
  SeenFile seen_file{.size_bytes = static_cast<uint64_t>(Get<int64_t>(json, "bytes")),
                     .modified_ms = Get<int64_t>(json, "modified-ms"),
                     .is_reread = GetOptional<bool>(json, "reread").value_or(false),
                     .etag = GetOptional<std::string>(json, "etag").value_or(""),
                     .checksum = GetOptional<int64_t>(json, "ends-checksum"),
                     .epoch = GetOptional<int64_t>(json, "epoch")};
  if (const auto lines = GetOptional<int64_t>(json, "lines"))
    seen_file.tail = {table::Checked(*lines, "count of lines"), Get<int64_t>(json, "checksum")};
  return {*path, std::move(seen_file)};
}

Json SeenFileToJson(const std::string& path, const SeenFile& seen_file) {
  const bool is_text = IsUtf8(path);
  Json json = {{is_text ? "path" : "hex-path", is_text ? path : ToHex(path)},
               {"bytes", seen_file.size_bytes},
               {"modified-ms", seen_file.modified_ms}};
  if (seen_file.tail)
    json.update({{"lines", seen_file.tail->lines}, {"checksum", seen_file.tail->checksum}});
  if (seen_file.is_reread) json["reread"] = true;
  if (!seen_file.etag.empty()) json["etag"] = AsText(seen_file.etag);
  if (seen_file.checksum) json["ends-checksum"] = *seen_file.checksum;
  if (seen_file.epoch) json["epoch"] = *seen_file.epoch;
  return json;
}

void SeenFileLog::Load(storage::ObjectStore& store, const std::vector<std::string>& lists) {
  lists_.clear();
  std::erase_if(held_,
                [&](const auto& list) { return std::ranges::count(lists, list.first) == 0; });
  for (const std::string& path : lists) {
    if (!held_.contains(path))
      held_.emplace(path,
                    InFile(path, [&] { return ParseList(ParseJson(store.ReadWhole(path))); }));
  }
  lists_ = lists;
}

const SeenFile* SeenFileLog::Find(const std::string& path) const {
  for (const std::string& list : std::views::reverse(lists_)) {
    const SeenFiles& seen_files = held_.at(list);
    if (const auto found = seen_files.find(path); found != seen_files.end()) return &found->second;
  }
  return nullptr;
}

size_t SeenFileLog::size() const {
  size_t entries = 0;
  for (const std::string& list : lists_) entries += held_.at(list).size();
  return entries;
}

SeenFiles SeenFileLog::All() const {
  return Where([](const std::string&, const SeenFile&) { return true; });
}

SeenFiles SeenFileLog::Where(const Filter& wanted) const {
  SeenFiles seen_files;
  for (const std::string& list : lists_) {
    for (const auto& [path, seen_file] : held_.at(list)) {
      if (wanted(path, seen_file) && Find(path) == &seen_file) seen_files.emplace(path, seen_file);
    }
  }
  return seen_files;
}

std::vector<std::string> SeenFileLog::Add(SeenFiles seen_files, const table::Table& table,
                                          table::PendingFiles& pending) {
  std::vector<std::string> lists = lists_;
  for (; !lists.empty(); lists.pop_back()) {
    const SeenFiles& older = held_.at(lists.back());
    if (older.size() > 2 * seen_files.size() || older.size() + seen_files.size() > kMaxPerList)
      break;
    seen_files.insert(older.begin(), older.end());
  }
  lists.push_back(Write(std::move(seen_files), table, pending));
  return lists;
}

std::vector<std::string> SeenFileLog::Replace(SeenFiles seen_files, const table::Table& table,
                                              table::PendingFiles& pending) {
  std::vector<std::string> lists;
  while (!seen_files.empty()) {
    SeenFiles list;
    while (!seen_files.empty() && list.size() < kMaxPerList)
      list.insert(list.end(), seen_files.extract(seen_files.begin()));
    lists.push_back(Write(std::move(list), table, pending));
  }
  return lists;
}

std::string SeenFileLog::Write(SeenFiles list, const table::Table& table,
                               table::PendingFiles& pending) {
  std::string path = cdc::StateFilePath(table, Format("files-{}.json", RandomPositive()));
  pending.Write(path, ListToText(list));
  held_.emplace(path, std::move(list));
  return path;
}

}  // namespace tarn::pipeline
