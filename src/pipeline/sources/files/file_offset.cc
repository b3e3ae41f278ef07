#include "pipeline/sources/files/file_offset.h"

#include "base/json.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::pipeline {
namespace {

constexpr int kFileOffsetVersion = 1;

table::Positions ParseNumbers(const std::string& lasting) {
  if (lasting.empty()) return {};
  const std::optional<std::string> bytes =
      FromBase64(Get<std::string>(ParseJson(lasting), "numbers"));
  if (!bytes) Fail(sqlstate::kCorrupt, "a flow's 'numbers' are not base64");
  return table::Positions::FromFramedVector(*bytes);
}

}  // namespace

void FileOffset::Load(storage::ObjectStore& store, const Offset& committed,
                      const PassedInput& passed) {
  const Json json = committed.Parse(kFileOffsetVersion);
  std::vector<std::string> lists = committed.files;
  lists.resize(lists.size() - forgotten_.Load(json, committed.files));
  log_.Load(store, lists);
  paths_ = ParsePaths(json);
  sources_.clear();
  if (passed.lasting != passed_.lasting) numbers_ = ParseNumbers(passed.lasting);
  passed_ = passed;
  ahead_.clear();
  if (passed.ahead.empty()) return;
  const Json ahead = ParseJson(passed.ahead);
  for (const Json& file : ArrayMember(ahead, "files")) ahead_.insert(ParseSeenFile(file));
  paths_ = ParsePaths(ahead);
}

void FileOffset::AddSource(PassedFiles& files) {
  if (!numbers_.empty()) files.Load();
  if (std::ranges::count(sources_, &files) == 0) sources_.push_back(&files);
}

std::optional<SeenFile> FileOffset::Find(const std::string& path) const {
  if (const auto found = ahead_.find(path); found != ahead_.end()) return found->second;
  if (const SeenFile* seen_file = log_.Find(path)) return *seen_file;
  for (const PassedFiles* source : sources_) {
    if (std::optional<SeenFile> seen_file = source->Find(path, numbers_)) return seen_file;
  }
  return std::nullopt;
}

SeenFiles FileOffset::Resembling(std::span<const storage::FileStatus* const> unread) const {
  if (unread.empty()) return {};
  SeenFiles found = ahead_;
  found.merge(FindResembling(log_, unread));
  if (numbers_.empty()) return found;
  for (const PassedFiles* source : sources_) {
    for (const storage::FileStatus* file : unread) source->FindResembling(*file, numbers_, found);
  }
  return found;
}

Offset FileOffset::Commit(storage::ObjectStore& store, SeenFiles files, PathStates paths,
                          const IsListed& is_listed, const table::Table& table,
                          table::PendingFiles& pending) {
  const int64_t now_ms = NowMillis();
  files.insert(ahead_.begin(), ahead_.end());
  paths.insert(paths_.begin(), paths_.end());
  SeenFiles gone;
  if (is_listed) {
    gone = log_.Where([&](const std::string& path, const SeenFile& seen_file) {
      const bool may_grow =
          seen_file.tail && seen_file.modified_ms > now_ms - ForgottenFiles::kFingerprintAgeMs;
      // A time in the future would later make every new file look like a forgotten one.
      return !may_grow && seen_file.modified_ms <= now_ms && !is_listed(path) &&
             !files.contains(path);
    });
    if (!IsWorthForgetting(gone.size(), log_.size())) {
      gone_ = std::exchange(gone, {}).size();
    } else {
      gone_ = 0;
      files.merge(log_.Where(
          [&](const std::string& path, const SeenFile&) { return !gone.contains(path); }));
    }
  }
  Offset offset{.files = !gone.empty()   ? log_.Replace(std::move(files), table, pending)
                         : files.empty() ? log_.lists()
                                         : log_.Add(std::move(files), table, pending)};
  Json json = {{"version", kFileOffsetVersion}, {"columns", PathsToJson(paths)}};
  forgotten_.Save(store, gone, now_ms, table, pending, json, offset.files);
  if (!paths.empty() || !offset.files.empty()) offset.data = json.dump();
  return offset;
}

// The bitmap is cleaned only once it has clearly outgrown the sources, as that visits every number.
void FileOffset::DropUnknownNumbers(table::Positions& numbers) const {
  size_t known = 0;
  for (const PassedFiles* source : sources_) known += source->size();
  if (numbers.size() <= known) return;
  table::Positions unknown;
  numbers.ForEach([&](uint64_t number) {
    if (std::ranges::none_of(sources_,
                             [&](const PassedFiles* source) { return source->Has(number); }))
      unknown.Insert(number);
  });
  numbers.Remove(unknown);
}

PassedInput FileOffset::Pass(
    const SeenFiles& files, PathStates paths,
    const std::function<PassedFiles&(const std::string&)>& source_of) const {
  PassedInput passed = passed_;
  SeenFiles ahead = ahead_;
  std::map<PassedFiles*, SeenFiles> whole;
  bool is_ahead = false;
  for (const auto& [path, seen_file] : files) {
    const bool needs_commit = seen_file.tail || ahead_.contains(path) || log_.Find(path) != nullptr;
    (needs_commit ? ahead : whole[&source_of(path)])[path] = seen_file;
    is_ahead |= needs_commit;
  }
  paths.insert(paths_.begin(), paths_.end());
  if (Json json = {{"columns", PathsToJson(paths)}};
      is_ahead || json.at("columns") != PathsToJson(paths_)) {
    for (const auto& [path, seen_file] : ahead)
      json["files"].push_back(SeenFileToJson(path, seen_file));
    passed.ahead = json.dump();
  }
  if (whole.empty()) return passed;
  table::Positions numbers = numbers_;
  for (const auto& [source, its_files] : whole) {
    source->Load();
    source->Add(its_files, numbers);
  }
  DropUnknownNumbers(numbers);
  passed.lasting = Json{{"numbers", ToBase64(numbers.ToFramedVector())}}.dump();
  return passed;
}

}  // namespace tarn::pipeline
