#include "format/table/history/retention.h"

#include <set>

#include "format/table/history/versions.h"

namespace tarn::table {
namespace {

// Whether keeping `next`, the child of `version`, keeps all the files of `version` too.
bool ChildKeepsAllFiles(const Table& table, const Version& version, const Version& next) {
  return !table.history().RecordOf(next).removes_files &&
         table.history().ChangeFiles(version, {}).empty();
}

}  // namespace

Change PlanExpiry(const Table& table, int64_t now_ms, const Retention& retention) {
  const Settings& settings = table.settings();
  const int64_t max_age_ms = retention.max_age_ms.value_or(settings.max_version_age_ms);
  const auto is_young = [&](const Version& version, int64_t age_ms) {
    return age_ms > 0 && version.timestamp_ms >= now_ms - age_ms;
  };
  const int64_t record_age_ms = retention.spares_whole_versions ? settings.min_record_age_ms : 0;
  Change change{.operation = "VACUUM", .intent = {.expires = true}};
  std::set<int64_t> kept;
  std::set<int64_t> on_a_branch;
  for (const auto& [name, ref] : table.history().refs()) {
    const Version* head = table.FindRef(name);
    const auto max_ref_age_ms = ref.max_age_ms ? ref.max_age_ms : settings.max_ref_age_ms;
    if (head == nullptr ||
        (name != kMainBranch && max_ref_age_ms && !is_young(*head, *max_ref_age_ms))) {
      change.metadata.refs[name] = std::nullopt;
      continue;
    }
    kept.insert(head->id);
    if (!ref.is_branch) continue;
    const std::vector<const Version*> chain = Ancestry(table, head);
    int64_t left_to_keep = ref.min_versions.value_or(settings.min_versions);
    if (name == kMainBranch) left_to_keep = std::max(left_to_keep, retention.min_versions);
    bool keeping = true;
    for (auto version = chain.rbegin(); version != chain.rend(); ++version) {
      on_a_branch.insert((*version)->id);
      const Version& aged = settings.ages_once_replaced && version != chain.rbegin()
                                ? **std::prev(version)
                                : **version;
      keeping =
          keeping &&
          (left_to_keep-- > 0 || is_young(aged, ref.max_version_age_ms.value_or(max_age_ms)) ||
           (is_young(aged, record_age_ms) && ChildKeepsAllFiles(table, **version, aged)));
      if (keeping) kept.insert((*version)->id);
    }
  }
  for (const Version& version : table.history().versions()) {
    // A version on no branch, because it is staged or was rolled back, is kept for the table's
    // maximum age.
    const bool is_young_and_detached =
        !on_a_branch.contains(version.id) && is_young(version, max_age_ms);
    if (!kept.contains(version.id) && !is_young_and_detached)
      change.metadata.expired.insert(version.id);
  }
  return change;
}

}  // namespace tarn::table
