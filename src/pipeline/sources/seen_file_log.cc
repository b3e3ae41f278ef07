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
// It keeps a list far below the most that a file of metadata may hold.
constexpr size_t kMostPerList = 100'000;

FileMarks Parse(const Json& json) {
  if (const int version = Get<int>(json, "version"); version < 1 || version > kFormatVersion)
    Fail(sqlstate::kUnsupported, "it has format version {}, which needs a newer Tarn", version);
  FileMarks marks;
  for (const Json& file : ArrayMember(json, "files")) {
    const auto hex = GetOptional<std::string>(file, "hex-path");
    const auto path = hex ? FromHex(*hex) : Get<std::string>(file, "path");
    if (!path) Fail(sqlstate::kCorrupt, "a 'hex-path' is not hexadecimal");
    FileMark& mark = marks[*path] = {static_cast<uint64_t>(Get<int64_t>(file, "bytes")),
                                     Get<int64_t>(file, "modified-ms")};
    mark.is_reread = GetOptional<bool>(file, "reread").value_or(false);
    mark.etag = GetOptional<std::string>(file, "etag").value_or("");
    mark.checksum = GetOptional<int64_t>(file, "ends-checksum");
    mark.epoch = GetOptional<int64_t>(file, "epoch");
    if (const auto lines = GetOptional<int64_t>(file, "lines"))
      mark.tail = {table::Checked(*lines, "count of lines"), Get<int64_t>(file, "checksum")};
  }
  return marks;
}

std::string ToText(const FileMarks& marks) {
  Json files = Json::array();
  for (const auto& [path, mark] : marks) {
    const bool is_text = IsUtf8(path);
    Json file = {{is_text ? "path" : "hex-path", is_text ? path : ToHex(path)},
                 {"bytes", mark.size_bytes},
                 {"modified-ms", mark.modified_ms}};
    if (mark.tail) file.update({{"lines", mark.tail->lines}, {"checksum", mark.tail->checksum}});
    if (mark.is_reread) file["reread"] = true;
    if (!mark.etag.empty()) file["etag"] = AsText(mark.etag);
    if (mark.checksum) file["ends-checksum"] = *mark.checksum;
    if (mark.epoch) file["epoch"] = *mark.epoch;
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

const FileMark* SeenFileLog::Find(const std::string& path) const {
  for (const std::string& list : std::views::reverse(lists_)) {
    const FileMarks& marks = held_.at(list);
    if (const auto found = marks.find(path); found != marks.end()) return &found->second;
  }
  return nullptr;
}

FileMarks SeenFileLog::All() const {
  return Where([](const FileMark&) { return true; });
}

FileMarks SeenFileLog::Where(const std::function<bool(const FileMark&)>& wanted) const {
  FileMarks marks;
  for (const std::string& list : lists_) {
    for (const auto& [path, mark] : held_.at(list)) {
      if (wanted(mark) && Find(path) == &mark) marks.emplace(path, mark);
    }
  }
  return marks;
}

std::vector<std::string> SeenFileLog::Add(FileMarks marks, const table::Table& table,
                                          table::PendingFiles& pending) {
  std::vector<std::string> lists = lists_;
  for (; !lists.empty(); lists.pop_back()) {
    const FileMarks& older = held_.at(lists.back());
    if (older.size() > 2 * marks.size() || older.size() + marks.size() > kMostPerList) break;
    marks.insert(older.begin(), older.end());
  }
  const std::string& path =
      lists.emplace_back(cdc::StateFilePath(table, Format("files-{}.json", RandomPositive())));
  pending.Write(path, ToText(marks));
  held_.emplace(path, std::move(marks));
  return lists;
}

}  // namespace tarn::pipeline
