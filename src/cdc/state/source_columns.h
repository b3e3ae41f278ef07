#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "format/table/table.h"

// Detects changes to a source table's columns that a flow cannot follow by name.
namespace tarn::cdc {

// The id of the target field that each source field has been filling, by the source field's id. A
// flow matches columns by name, so it needs these links to notice that a name has come to mean
// another column.
using ColumnLinks = std::map<int, int>;

// Returns the links after a batch that reads the `columns` of `source`, and gives `target` the
// schema `next`. Fails, and says how to go on, if the source has renamed or replaced a column since
// `links` were made, or has added a column with a default that the target's rows would lack.
ColumnLinks FollowColumns(const ColumnLinks& links, const table::Table& source,
                          std::span<const table::Field> columns, const table::Table& target,
                          const table::Schema& next);

// For a target that has no stored links: infers them by name, from the source's schema at the
// version that the target last applied. Returns no links if the target has no rows, or that version
// is gone.
ColumnLinks LinksAsOf(const table::Table& source, std::optional<int64_t> version_id,
                      const table::Table& target);

// Returns null unless the version with that id is the table's current version or an ancestor of it.
const table::Version* VersionWithId(const table::Table& table, std::optional<int64_t> id);

nlohmann::ordered_json LinksToJson(const ColumnLinks& links);
ColumnLinks ParseLinks(const nlohmann::ordered_json& list);

}  // namespace tarn::cdc
