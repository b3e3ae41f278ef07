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

int64_t LatestTimestampBy(const Table& table, int64_t timestamp_ms) {
  const bool is_exact =
      timestamp_ms < NowMillis() ||
      std::ranges::count(table.history().versions(), timestamp_ms, &Version::timestamp_ms) > 0;
  return is_exact ? timestamp_ms : INT64_MAX;
}

const Version& GetVersionAt(const Table& table, int64_t timestamp_ms) {
  const int64_t latest_ms = LatestTimestampBy(table, timestamp_ms);
  if (table.branch() != kMainBranch) {
    const std::vector<const Version*> chain = Ancestry(table, table.current());
    for (const Version* version : std::views::reverse(chain)) {
      if (version->timestamp_ms <= latest_ms) return *version;
    }
  } else if (const Version* version = table.history().FindAt(latest_ms)) {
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
  std::vector<const Version*> chain;
  while (last != nullptr) {
    chain.push_back(last);
    unvisited.erase(last->id);  // Corrupt parent ids could form a cycle.
    const auto parent = last->parent_id ? unvisited.find(*last->parent_id) : unvisited.end();
    last = parent == unvisited.end() ? nullptr : parent->second;
  }
  std::ranges::reverse(chain);
  return chain;
}

void ReadRetainedVersion(const Table& table, int64_t version_id,
                         const std::function<void(const Table&)>& read) {
  TablePtr latest;
  std::string last_error;
  for (int attempt = 1;; ++attempt) {
    try {
      return read(latest ? *latest : table);
    } catch (const Error& error) {
      if (error.sqlstate() != sqlstate::kNoFile || attempt == limits::kCommitAttempts ||
          std::exchange(last_error, error.what()) == error.what()) {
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
  ReadRetainedVersion(table, version.id, [&](const Table& loaded) {
    const std::vector<const Version*> chain = Ancestry(loaded, &GetVersion(loaded, version.id));
    for (auto ancestor = chain.rbegin(); ancestor != chain.rend() && !state; ++ancestor)
      state = loaded.history().RecordOf(**ancestor).state;
  });
  return state.value_or("");
}

std::string DescribeVersions(const Table& table) {
  const std::vector<const Version*> chain = Ancestry(table, table.current());
  if (chain.empty()) return "It has no versions.";
  const auto describe = [](const Version* version) {
    return Format("{} ({})", Label(*version), FormatMillis(version->timestamp_ms));
  };
  if (chain.size() == 1) return Format("Its only version is {}.", describe(chain.front()));
  return Format("Its versions run from {} to {}.", describe(chain.front()), describe(chain.back()));
}

}  // namespace tarn::table
