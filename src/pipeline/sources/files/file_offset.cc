#include "pipeline/sources/files/file_offset.h"

#include "base/json.h"
#include "base/name_table.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::pipeline {
namespace {

constexpr int kFileOffsetVersion = 1;

constexpr NameAndValue<table::TypeId> kTypeNames[] = {
    {"unknown", table::TypeId::kUnknown},
    {"boolean", table::TypeId::kBoolean},
    {"int", table::TypeId::kInt},
    {"long", table::TypeId::kLong},
    {"float", table::TypeId::kFloat},
    {"double", table::TypeId::kDouble},
    {"decimal", table::TypeId::kDecimal},
    {"date", table::TypeId::kDate},
    {"time", table::TypeId::kTime},
    {"timestamp", table::TypeId::kTimestamp},
    {"timestamptz", table::TypeId::kTimestampTz},
    {"timestamp_ns", table::TypeId::kTimestampNs},
    {"timestamptz_ns", table::TypeId::kTimestampTzNs},
    {"string", table::TypeId::kString},
    {"uuid", table::TypeId::kUuid},
    {"fixed", table::TypeId::kFixed},
    {"binary", table::TypeId::kBinary},
    {"variant", table::TypeId::kVariant},
    {"struct", table::TypeId::kStruct},
    {"list", table::TypeId::kList},
    {"map", table::TypeId::kMap}};
static_assert(std::size(kTypeNames) == static_cast<size_t>(table::TypeId::kMap) + 1);

Json ToJson(const std::vector<table::Field>& fields) {
  Json list = Json::array();
  for (const table::Field& field : fields) {
    const table::Type& type = field.type;
    Json json = {{"name", field.name}, {"type", NameByValue<table::TypeId>(kTypeNames, type.id)}};
    if (type.width != 0) json["width"] = type.width;
    if (type.scale != 0) json["scale"] = type.scale;
    if (type.is_nested()) json["fields"] = ToJson(type.children);
    list.push_back(std::move(json));
  }
  return list;
}

std::vector<table::Field> ParseFields(const Json& owner) {
  std::vector<table::Field> fields;
  for (const Json& json : ArrayMember(owner, "fields")) {
    const auto id = ValueByName<table::TypeId>(kTypeNames, Get<std::string>(json, "type"));
    std::vector<table::Field> parts = ParseFields(json);
    if (!id || (id == table::TypeId::kList && parts.size() != 1) ||
        (id == table::TypeId::kMap && parts.size() != 2))
      Fail(sqlstate::kCorrupt, "a column has no valid type");
    table::Type type{*id, GetOptional<int>(json, "width").value_or(0),
                     GetOptional<int>(json, "scale").value_or(0), std::move(parts)};
    fields.push_back({0, Get<std::string>(json, "name"), std::move(type)});
  }
  return fields;
}

Json PathsToJson(const PathStates& paths) {
  Json list = Json::array();
  for (const auto& [path, state] : paths) {
    Json json = {{"path", path}, {"fields", ToJson(state.columns)}, {"note", state.note}};
    cdc::SaveLogs(state.logs, json);
    list.push_back(std::move(json));
  }
  return list;
}

PathStates ParsePaths(const Json& owner) {
  PathStates paths;
  for (const Json& json : ArrayMember(owner, "columns")) {
    paths[Get<std::string>(json, "path")] = {.columns = ParseFields(json),
                                             .note = Get<std::string>(json, "note"),
                                             .logs = cdc::ParseLogs(json)};
  }
  return paths;
}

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
