#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "format/table/table.h"

namespace tarn::cdc {

// Which field of a target each field of a source table has been filling, by their ids. A flow
// matches columns by name, so it needs these to notice that a name has come to mean another column.
using ColumnLinks = std::map<int, int>;

// The links after a batch that reads `source`'s `columns`, and gives `target` the schema `next`.
// Fails, and says how to go on, if the source has since renamed or replaced a column, or has added
// one with a default that the target's rows would lack.
ColumnLinks FollowColumns(const ColumnLinks& links, const table::Table& source,
                          std::span<const table::Field> columns, const table::Table& target,
                          const table::Schema& next);

// For a target that remembers no links: those that it had by name when it took that version of
// `source`. None if it has no rows, or the version is gone.
ColumnLinks LinksAsOf(const table::Table& source, std::optional<int64_t> version_id,
                      const table::Table& target);

// Null unless the version leads to the table's current one.
const table::Version* VersionWithId(const table::Table& table, std::optional<int64_t> id);

nlohmann::ordered_json LinksToJson(const ColumnLinks& links);
ColumnLinks ParseLinks(const nlohmann::ordered_json& list);

}  // namespace tarn::cdc
