#include "pipeline/sources/tables/table_offset.h"

#include "base/json.h"

namespace tarn::pipeline {
namespace {

constexpr int kTableOffsetVersion = 1;

}  // namespace

std::optional<size_t> TableOffset::FirstUnread(
    const std::vector<const table::Version*>& ancestry) const {
  const auto found = std::ranges::find(ancestry, version_id, &table::Version::id);
  if (found != ancestry.end()) return found - ancestry.begin() + 1;
  const bool is_just_before = version_id == kBeforeFirst
                                  ? ancestry.empty() || ancestry.front()->is_first
                                  : !ancestry.empty() && ancestry.front()->parent_id == version_id;
  return is_just_before ? std::optional<size_t>(0) : std::nullopt;
}

TableOffsets ParseTableOffsets(const Offset& offset) {
  TableOffsets offsets;
  const Json json = offset.Parse(kTableOffsetVersion);
  for (const Json& position : ArrayMember(json, "positions")) {
    const int commits = Get<int>(position, "commits");
    if (commits > INT32_MAX / 2) Fail(sqlstate::kCorrupt, "it counts {} commits", commits);
    offsets[Get<std::string>(position, "source")] = {
        .uuid = Get<std::string>(position, "table"),
        .version_id = Get<int64_t>(position, "version-id"),
        .label = Get<int64_t>(position, "version"),
        .commits = commits,
        .columns = cdc::ParseLinks(ArrayMember(position, "columns"))};
  }
  return offsets;
}

Offset ToOffset(const TableOffsets& offsets) {
  if (offsets.empty()) return {};
  Json json = {{"version", kTableOffsetVersion}};
  for (const auto& [label, offset] : offsets) {
    json["positions"].push_back({{"source", label},
                                 {"table", offset.uuid},
                                 {"version-id", offset.version_id},
                                 {"version", offset.label},
                                 {"commits", offset.commits},
                                 {"columns", cdc::LinksToJson(offset.columns)}});
  }
  return {.data = json.dump()};
}

}  // namespace tarn::pipeline
