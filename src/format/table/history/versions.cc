#include "format/table/history/versions.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/time.h"

namespace tarn::table {

int64_t Label(const Version& version) { return version.number.value_or(version.id); }

const Version& GetVersion(const Table& table, int64_t id_or_number) {
  const std::vector<Version>& versions = table.history().versions();
  auto found = std::ranges::find(versions, id_or_number, &Version::id);
  if (found == versions.end()) {
    found = std::ranges::find(versions, std::optional(id_or_number), &Version::number);
  }
  if (found == versions.end()) {
    Fail(sqlstate::kBadParameter, "Table {} has no version {}. {}", table.name(), id_or_number,
         DescribeVersions(table));
  }
  return *found;
}

const Version& GetRef(const Table& table, const std::string& name) {
  if (const Version* version = table.FindRef(name)) return *version;
  std::vector<std::string> names;
  for (const auto& [known, ref] : table.history().refs()) names.push_back(known);
  Fail(sqlstate::kNoObject, "Table {} has no branch or tag '{}'.{}", table.name(), name,
       Suggest(names, name));
}

void CheckRef(const Table& table, const std::string& name, bool is_branch) {
  GetRef(table, name);
  const auto ref = table.history().refs().find(name);
  if (ref == table.history().refs().end() || ref->second.is_branch == is_branch) return;
  Fail(sqlstate::kWrongKind, "'{}' of {} is a {}", name, table.name(),
       is_branch ? "tag" : "branch");
}

int64_t LatestStampBy(const Table& table, int64_t timestamp_ms) {
  const bool is_plain =
      timestamp_ms < NowMillis() ||
      std::ranges::count(table.history().versions(), timestamp_ms, &Version::timestamp_ms) > 0;
  return is_plain ? timestamp_ms : INT64_MAX;
}

const Version& GetVersionAt(const Table& table, int64_t timestamp_ms) {
  const int64_t stamp_ms = LatestStampBy(table, timestamp_ms);
  if (table.branch() != kMainBranch) {
    const std::vector<const Version*> line = Ancestry(table, table.current());
    for (const Version* version : std::views::reverse(line)) {
      if (version->timestamp_ms <= stamp_ms) return *version;
    }
  } else if (const Version* version = table.history().FindAt(stamp_ms)) {
    return *version;
  }
  if (table.current() == nullptr)
    Fail(sqlstate::kBadParameter, "Table {} has no versions", table.name());
  Fail(sqlstate::kBadParameter, "Table {} has no version as old as {}. {}", table.name(),
       FormatMillis(timestamp_ms), DescribeVersions(table));
}

std::vector<const Version*> Ancestry(const Table& table, const Version* last) {
  std::unordered_map<int64_t, const Version*> unvisited;
  for (const Version& version : table.history().versions()) unvisited[version.id] = &version;
  std::vector<const Version*> line;
  while (last != nullptr) {
    line.push_back(last);
    unvisited.erase(last->id);  // so that a cycle ends
    const auto parent = last->parent_id ? unvisited.find(*last->parent_id) : unvisited.end();
    last = parent == unvisited.end() ? nullptr : parent->second;
  }
  std::ranges::reverse(line);
  return line;
}

void ReadKept(const Table& table, int64_t version_id,
              const std::function<void(const Table&)>& read) {
  TablePtr latest;
  std::string missed;
  for (int attempt = 1;; ++attempt) {
    try {
      return read(latest ? *latest : table);
    } catch (const Error& error) {
      if (error.sqlstate() != sqlstate::kNoFile || attempt == limits::kCommitAttempts ||
          std::exchange(missed, error.what()) == error.what()) {
        throw;
      }
      latest = table.Reload();
      if (!latest || latest->uuid() != table.uuid() ||
          std::ranges::count(latest->history().versions(), version_id, &Version::id) == 0) {
        throw;
      }
    }
  }
}

std::string StateAt(const Table& table, const Version& version) {
  std::optional<std::string> state;
  ReadKept(table, version.id, [&](const Table& kept) {
    const std::vector<const Version*> line = Ancestry(kept, &GetVersion(kept, version.id));
    for (auto ancestor = line.rbegin(); ancestor != line.rend() && !state; ++ancestor)
      state = kept.history().RecordOf(**ancestor).state;
  });
  return state.value_or("");
}

std::string DescribeVersions(const Table& table) {
  const std::vector<const Version*> line = Ancestry(table, table.current());
  if (line.empty()) return "It has no versions.";
  const auto describe = [](const Version* version) {
    return Format("{} ({})", Label(*version), FormatMillis(version->timestamp_ms));
  };
  if (line.size() == 1) return Format("Its only version is {}.", describe(line.front()));
  return Format("Its versions run from {} to {}.", describe(line.front()), describe(line.back()));
}

}  // namespace tarn::table
