#include "pipeline/sources/files/forgotten_files.h"

#include "base/compression.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/text.h"
#include "base/time.h"
#include "cdc/state/state.h"
#include "io/storage/path.h"
#include "pipeline/sources/files/growing_file.h"
#include "pipeline/sources/files/moved_files.h"

namespace tarn::pipeline {
namespace {

constexpr int kFingerprintsVersion = 1;

// Stands for the key=value folders in the second fingerprint of a file that has any.
constexpr const char* kAnyKeyFolders = "*";

// A fingerprint is made of what FindMoved would compare.
uint64_t FingerprintOfEntry(const std::string& path, const SeenFile& seen_file,
                            const std::string& key_folders) {
  const std::string_view name = storage::FileName(path);
  const std::string traits = !seen_file.etag.empty() ? Format("{}/{}", name, seen_file.etag)
                             : seen_file.checksum
                                 ? Format("{}/{}", seen_file.modified_ms, *seen_file.checksum)
                                 : Format("{}/{}", name, seen_file.modified_ms);
  return Crc64(Format("{}/{}/{}", key_folders, seen_file.size_bytes, traits));
}

}  // namespace

void ForgottenFiles::Span::Add(const Span& other) {
  oldest_ms = std::min(oldest_ms, other.oldest_ms);
  newest_ms = std::max(newest_ms, other.newest_ms);
}

size_t ForgottenFiles::Load(const Json& offset, std::span<const std::string> paths) {
  const auto span_of = [](const Json& json) {
    return Span{.oldest_ms = Get<int64_t>(json, "oldest-ms"),
                .newest_ms = Get<int64_t>(json, "newest-ms")};
  };
  state_ = {};
  const Json& groups = ArrayMember(offset, "forgotten");
  if (groups.size() > paths.size())
    Fail(sqlstate::kCorrupt, "a flow's offset lacks some of its files");
  for (const std::string& path : paths.last(groups.size())) {
    const Json& group = groups[state_.groups.size()];
    state_.groups.push_back(
        {.path = path, .forgotten_ms = Get<int64_t>(group, "at-ms"), .modified = span_of(group)});
  }
  if (const Json* expired = FindMember(offset, "expired")) state_.expired = span_of(*expired);
  std::erase_if(held_,
                [&](const auto& held) { return std::ranges::count(paths, held.first) == 0; });
  return groups.size();
}

const std::vector<uint64_t>& ForgottenFiles::FingerprintsOf(storage::ObjectStore& store,
                                                            const Group& group) {
  if (held_.contains(group.path)) return held_.at(group.path);
  return held_[group.path] = InFile(group.path, [&] {
           const Json json = ParseJson(store.ReadWhole(group.path));
           if (const int version = Get<int>(json, "version"); version != kFingerprintsVersion)
             Fail(sqlstate::kUnsupported, "it has format version {}, which needs a newer Tarn",
                  version);
           const auto bytes = FromBase64(Get<std::string>(json, "fingerprints"));
           if (!bytes || bytes->size() % sizeof(uint64_t) != 0)
             Fail(sqlstate::kCorrupt, "its 'fingerprints' are malformed");
           std::vector<uint64_t> fingerprints(bytes->size() / sizeof(uint64_t));
           std::ranges::copy(*bytes, reinterpret_cast<char*>(fingerprints.data()));
           std::ranges::sort(fingerprints);
           return fingerprints;
         });
}

std::optional<SeenFile> ForgottenFiles::Recognize(storage::ObjectStore& store,
                                                  const storage::FileStatus& file,
                                                  bool has_new_sources) {
  const SeenFile plain{.size_bytes = file.size_bytes, .modified_ms = file.modified_ms};
  SeenFile entry = plain;
  entry.etag = file.etag;
  std::vector<std::string> key_folders = {KeyFolders(file.path)};
  if (has_new_sources) key_folders.insert(key_folders.end(), {"", kAnyKeyFolders});
  for (const Group& group : state_.groups) {
    if (file.etag.empty()) {
      if (!group.modified.Contains(file.modified_ms) || store.Stat(file.path) != file) continue;
      if (!entry.checksum) entry.checksum = ChecksumOfEnds(*store.Open(file.path), file.size_bytes);
    }
    const std::vector<uint64_t>& known = FingerprintsOf(store, group);
    for (const std::string& folders : key_folders) {
      for (const SeenFile& form : {entry, plain}) {
        if (std::ranges::binary_search(known, FingerprintOfEntry(file.path, form, folders)))
          return entry;
      }
    }
  }
  return std::nullopt;
}

void ForgottenFiles::CheckIsNew(const storage::FileStatus& file) const {
  if (!state_.expired || !state_.expired->Contains(file.modified_ms)) return;
  Fail(
      sqlstate::kBadState,
      "'{}' was last modified at {}. The flow has read files of that age which were removed over a "
      "week ago, and it no longer knows whether this is one of them. If the file is new, give it "
      "the current time, as touch does. If not, move it away.",
      file.path, FormatMillis(file.modified_ms));
}

// The groups of one day are merged as they grow, so that there are few of them.
void ForgottenFiles::AddGroup(storage::ObjectStore& store, const SeenFiles& gone, int64_t now_ms,
                              const table::Table& table, table::PendingFiles& pending,
                              Summary& next) {
  Group group{.path = cdc::StateFilePath(table, Format("forgotten-{}.json", RandomPositive())),
              .forgotten_ms = now_ms};
  std::vector<uint64_t> fingerprints;
  for (const auto& [path, seen_file] : gone) {
    const std::string key_folders = KeyFolders(path);
    fingerprints.push_back(FingerprintOfEntry(path, seen_file, key_folders));
    if (!key_folders.empty())
      fingerprints.push_back(FingerprintOfEntry(path, seen_file, kAnyKeyFolders));
    // A growing file has no fingerprint that it would match, and was kept in the log instead.
    Span& span =
        seen_file.tail ? next.expired.emplace(next.expired.value_or(Span())) : group.modified;
    span.Add({seen_file.modified_ms, seen_file.modified_ms});
  }
  for (; !next.groups.empty(); next.groups.pop_back()) {
    const Group& last = next.groups.back();
    if (last.forgotten_ms / kMillisPerDay != now_ms / kMillisPerDay) break;
    const std::vector<uint64_t>& older = FingerprintsOf(store, last);
    if (older.size() > 2 * fingerprints.size()) break;
    fingerprints.insert(fingerprints.end(), older.begin(), older.end());
    group.modified.Add(last.modified);
  }
  const std::string_view bytes(reinterpret_cast<const char*>(fingerprints.data()),
                               fingerprints.size() * sizeof(uint64_t));
  pending.Write(group.path,
                Json{{"version", kFingerprintsVersion}, {"fingerprints", ToBase64(bytes)}}.dump());
  next.groups.push_back(std::move(group));
}

void ForgottenFiles::Save(storage::ObjectStore& store, const SeenFiles& gone, int64_t now_ms,
                          const table::Table& table, table::PendingFiles& pending, Json& offset,
                          std::vector<std::string>& paths) {
  const auto to_json = [](const Span& span) {
    return Json{{"oldest-ms", span.oldest_ms}, {"newest-ms", span.newest_ms}};
  };
  Summary next = state_;
  if (!gone.empty()) AddGroup(store, gone, now_ms, table, pending, next);
  for (const Group& group : next.groups) {
    if (group.forgotten_ms < now_ms - kFingerprintAgeMs) {
      next.expired.emplace(next.expired.value_or(Span())).Add(group.modified);
      continue;
    }
    Json json = to_json(group.modified);
    json["at-ms"] = group.forgotten_ms;
    offset["forgotten"].push_back(std::move(json));
    paths.push_back(group.path);
  }
  if (next.expired) offset["expired"] = to_json(*next.expired);
}

}  // namespace tarn::pipeline
