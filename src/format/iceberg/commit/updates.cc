#include "format/iceberg/commit/updates.h"

#include <algorithm>
#include <set>

namespace tarn::iceberg {
namespace {

// Compares two values, either of which may be absent. Unlike Json's ==, this ignores the order of
// keys.
bool Same(const Json* a, const Json* b) {
  return a == nullptr || b == nullptr ? a == b : nlohmann::json(*a) == nlohmann::json(*b);
}

const Json& Refs(const Json& document) {
  static const Json kNone = Json::object();
  const Json* refs = FindMember(document, "refs");
  return refs != nullptr ? *refs : kNone;
}

std::set<int64_t> SnapshotIds(const Json& document) {
  std::set<int64_t> ids;
  for (const Json& snapshot : ArrayMember(document, "snapshots")) ids.insert(SnapshotId(snapshot));
  return ids;
}

// The JSON names for a metadata list of which one entry is current, such as the list of schemas.
struct EvolvingList {
  const char* list_key;
  const char* id_key;       // An entry's id.
  const char* current_key;  // The id of the current entry, in the document.
  const char* add_action;
  const char* add_argument;
  const char* select_action;
  const char* select_argument;
};

constexpr std::array kEvolvingLists = {EvolvingList{.list_key = "schemas",
                                                    .id_key = "schema-id",
                                                    .current_key = "current-schema-id",
                                                    .add_action = "add-schema",
                                                    .add_argument = "schema",
                                                    .select_action = "set-current-schema",
                                                    .select_argument = "schema-id"},
                                       EvolvingList{.list_key = "partition-specs",
                                                    .id_key = "spec-id",
                                                    .current_key = "default-spec-id",
                                                    .add_action = "add-spec",
                                                    .add_argument = "spec",
                                                    .select_action = "set-default-spec",
                                                    .select_argument = "spec-id"},
                                       EvolvingList{.list_key = "sort-orders",
                                                    .id_key = "order-id",
                                                    .current_key = "default-sort-order-id",
                                                    .add_action = "add-sort-order",
                                                    .add_argument = "sort-order",
                                                    .select_action = "set-default-sort-order",
                                                    .select_argument = "sort-order-id"}};

void AddListUpdates(const EvolvingList& list, const Json& before, const Json& after,
                    Json& updates) {
  for (const Json& entry : ArrayMember(after, list.list_key)) {
    if (FindEntry(before, list.list_key, list.id_key, Member(entry, list.id_key)) == nullptr)
      updates.push_back({{"action", list.add_action}, {list.add_argument, entry}});
  }
  if (!Same(FindMember(before, list.current_key), FindMember(after, list.current_key)))
    updates.push_back(
        {{"action", list.select_action}, {list.select_argument, Member(after, list.current_key)}});
}

void AddHistoryUpdates(const Json& before, const Json& after, Json& updates) {
  std::set<int64_t> gone = SnapshotIds(before);
  for (const Json& snapshot : ArrayMember(after, "snapshots")) {
    if (gone.erase(SnapshotId(snapshot)) == 0)
      updates.push_back({{"action", "add-snapshot"}, {"snapshot", snapshot}});
  }
  for (const auto& [name, ref] : Refs(before).items()) {
    if (!Refs(after).contains(name))
      updates.push_back({{"action", "remove-snapshot-ref"}, {"ref-name", name}});
  }
  for (const auto& [name, ref] : Refs(after).items()) {
    if (Same(FindMember(Refs(before), name), &ref)) continue;
    Json update = {{"action", "set-snapshot-ref"}, {"ref-name", name}};
    update.update(ref);
    updates.push_back(std::move(update));
  }
  // Some servers remove only one snapshot per update.
  for (const int64_t id : gone)
    updates.push_back({{"action", "remove-snapshots"}, {"snapshot-ids", Json::array({id})}});
}

}  // namespace

Json PropertyUpdates(const Json& before, const Json& after) {
  table::Properties set = StringMap(after, "properties");
  std::vector<std::string> removed;
  for (const auto& [key, value] : StringMap(before, "properties")) {
    if (!set.contains(key)) {
      removed.push_back(key);
    } else if (set[key] == value) {
      set.erase(key);
    }
  }
  Json updates = Json::array();
  if (!removed.empty()) updates.push_back({{"action", "remove-properties"}, {"removals", removed}});
  if (!set.empty()) updates.push_back({{"action", "set-properties"}, {"updates", set}});
  return updates;
}

Json Updates(const Json& before, const Json& after) {
  const Json& spec_id = Member(after, "default-spec-id");
  if (const Json* spec = FindEntry(before, "partition-specs", "spec-id", spec_id);
      spec != nullptr && !Same(spec, FindEntry(after, "partition-specs", "spec-id", spec_id))) {
    Fail(sqlstate::kUnsupported,
         "In a REST catalog, a column cannot take the name of a partition field");
  }
  Json updates = Json::array();
  const auto set = [&](const char* key, const char* action, const char* as) {
    if (!Same(FindMember(before, key), FindMember(after, key)))
      updates.push_back({{"action", action}, {as, Member(after, key)}});
  };
  set("table-uuid", "assign-uuid", "uuid");
  set("format-version", "upgrade-format-version", "format-version");
  for (const EvolvingList& list : kEvolvingLists) AddListUpdates(list, before, after, updates);
  set("location", "set-location", "location");
  AddHistoryUpdates(before, after, updates);
  for (Json& update : PropertyUpdates(before, after)) updates.push_back(std::move(update));
  return updates;
}

Json Requirements(const TableMetadata* base, const Json& after) {
  if (base == nullptr) return Json::array({{{"type", "assert-create"}}});
  Json requirements = Json::array();
  const auto require = [&](const char* type, const char* as, const char* key) {
    if (const Json* value = FindMember(base->document, key))
      requirements.push_back({{"type", type}, {as, *value}});
  };
  require("assert-table-uuid", "uuid", "table-uuid");
  require("assert-current-schema-id", "current-schema-id", "current-schema-id");
  require("assert-last-assigned-field-id", "last-assigned-field-id", "last-column-id");
  require("assert-default-spec-id", "default-spec-id", "default-spec-id");
  require("assert-last-assigned-partition-id", "last-assigned-partition-id", "last-partition-id");
  require("assert-default-sort-order-id", "default-sort-order-id", "default-sort-order-id");
  std::map<std::string, Json> heads = {{table::kMainBranch, nullptr}};
  for (const auto& [name, ref] : Refs(after).items()) heads[name] = nullptr;
  for (const auto& [name, ref] : base->refs) heads[name] = ref.version_id;
  for (const auto& [name, id] : heads)
    requirements.push_back(
        {{"type", "assert-ref-snapshot-id"}, {"ref", name}, {"snapshot-id", id}});
  return requirements;
}

}  // namespace tarn::iceberg
