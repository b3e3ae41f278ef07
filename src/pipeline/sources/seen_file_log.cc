#include "pipeline/sources/seen_file_log.h"

#include <ranges>

#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "cdc/state/state.h"
#include "format/table/counters.h"

namespace tarn::pipeline {
namespace {

constexpr int kFormatVersion = 2;
// This limit keeps a list far below the largest size that a metadata file may have.
constexpr size_t kMaxPerList = 100'000;

SeenFiles Parse(const Json& json) {
  if (const int version = Get<int>(json, "version"); version < 1 || version > kFormatVersion)
    Fail(sqlstate::kUnsupported, "it has format version {}, which needs a newer Tarn", version);
  SeenFiles seen_files;
  for (const Json& file : ArrayMember(json, "files")) {
    const auto hex = GetOptional<std::string>(file, "hex-path");
    const auto path = hex ? FromHex(*hex) : Get<std::string>(file, "path");
    if (!path) Fail(sqlstate::kCorrupt, "a 'hex-path' is not hexadecimal");
    SeenFile& seen_file =
        seen_files[*path] = {.size_bytes = static_cast<uint64_t>(Get<int64_t>(file, "bytes")),
                             .modified_ms = Get<int64_t>(file, "modified-ms")};
    seen_file.is_reread = GetOptional<bool>(file, "reread").value_or(false);
    seen_file.etag = GetOptional<std::string>(file, "etag").value_or("");
    seen_file.checksum = GetOptional<int64_t>(file, "ends-checksum");
    seen_file.epoch = GetOptional<int64_t>(file, "epoch");
    if (const auto lines = GetOptional<int64_t>(file, "lines"))
      seen_file.tail = {table::Checked(*lines, "count of lines"), Get<int64_t>(file, "checksum")};
  }
  return seen_files;
}

std::string ToText(const SeenFiles& seen_files) {
  Json files = Json::array();
  for (const auto& [path, seen_file] : seen_files) {
    const bool is_text = IsUtf8(path);
    Json file = {{is_text ? "path" : "hex-path", is_text ? path : ToHex(path)},
                 {"bytes", seen_file.size_bytes},
                 {"modified-ms", seen_file.modified_ms}};
    if (seen_file.tail)
      file.update({{"lines", seen_file.tail->lines}, {"checksum", seen_file.tail->checksum}});
    if (seen_file.is_reread) file["reread"] = true;
    if (!seen_file.etag.empty()) file["etag"] = AsText(seen_file.etag);
    if (seen_file.checksum) file["ends-checksum"] = *seen_file.checksum;
    if (seen_file.epoch) file["epoch"] = *seen_file.epoch;
    files.push_back(std::move(file));
  }
  return Json{{"version", kFormatVersion}, {"files", std::move(files)}}.dump();
}

}  // namespace

void SeenFileLog::Load(storage::ObjectStore& store, const std::vector<std::string>& lists) {
  lists_.clear();
  std::erase_if(held_,
                [&](const auto& list) { return std::ranges::count(lists, list.first) == 0; });
  for (const std::string& path : lists) {
    if (!held_.contains(path))
      held_.emplace(path, InFile(path, [&] { return Parse(ParseJson(store.ReadWhole(path))); }));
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

SeenFiles SeenFileLog::All() const {
  return Where([](const SeenFile&) { return true; });
}

SeenFiles SeenFileLog::Where(const std::function<bool(const SeenFile&)>& wanted) const {
  SeenFiles seen_files;
  for (const std::string& list : lists_) {
    for (const auto& [path, seen_file] : held_.at(list)) {
      if (wanted(seen_file) && Find(path) == &seen_file) seen_files.emplace(path, seen_file);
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
  const std::string& path =
      lists.emplace_back(cdc::StateFilePath(table, Format("files-{}.json", RandomPositive())));
  pending.Write(path, ToText(seen_files));
  held_.emplace(path, std::move(seen_files));
  return lists;
}

}  // namespace tarn::pipeline
