#include "replica/schema/table_state.h"

#include "base/json.h"

namespace tarn::replica {
namespace {

constexpr int kTableStateFormat = 1;

}  // namespace

std::optional<TableState> TableState::From(const cdc::State& state) {
  if (state.replica.empty()) return std::nullopt;
  const Json json = ParseJson(state.replica);
  if (const int version = Get<int>(json, "version"); version > kTableStateFormat) {
    Fail(sqlstate::kUnsupported,
         "The table's state has format version {}, which needs a newer Tarn", version);
  }
  TableState parsed{.replica_id = Get<std::string>(json, "id"),
                    .epoch = Get<int>(json, "epoch"),
                    .history_epoch = Get<int>(json, "history-epoch"),
                    .position = static_cast<connector::Position>(Get<int64_t>(json, "position")),
                    .copy_id = Get<std::string>(json, "copy"),
                    .source_id = static_cast<uint64_t>(Get<int64_t>(json, "source-id")),
                    .source_name = Get<std::string>(json, "source"),
                    .details = Member(json, "details").dump(),
                    .last_column_id = Get<ColumnId>(json, "last-column")};
  for (const Json& column : ArrayMember(json, "columns"))
    parsed.field_ids[Get<ColumnId>(column, "column")] = Get<int>(column, "field");
  for (const Json& id : ArrayMember(json, "key")) parsed.key.push_back(As<ColumnId>(id, "key"));
  for (const Json& column : ArrayMember(json, "excluded"))
    parsed.excluded[Get<std::string>(column, "name")] = Get<ColumnId>(column, "column");
  return parsed;
}

void TableState::SaveTo(cdc::State& state) const {
  Json json = {{"version", kTableStateFormat},
               {"id", replica_id},
               {"epoch", epoch},
               {"history-epoch", history_epoch},
               {"position", position},
               {"copy", copy_id},
               {"source-id", source_id},
               {"source", source_name},
               {"details", ParseJson(details)},
               {"last-column", last_column_id},
               {"key", key}};
  for (const auto& [column, field] : field_ids)
    json["columns"].push_back({{"column", column}, {"field", field}});
  for (const auto& [name, column] : excluded)
    json["excluded"].push_back({{"name", name}, {"column", column}});
  state.replica = json.dump();
}

}  // namespace tarn::replica
