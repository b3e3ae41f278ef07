#include "connector/mysql/schema/lineage.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"

namespace tarn::connector::mysql {

// A lineage is saved with every cut, so its records are arrays.
void to_json(Json& json, const Lineage::Column& column) {
  json = {column.id,       column.is_vacant,      column.modifications, column.was_lenient,
          column.added_at, column.default_set_at, column.initial.kind,  column.initial.text};
}

void from_json(const Json& json, Lineage::Column& column) {
  column = {.id = json.at(0),
            .is_vacant = json.at(1),
            .modifications = json.at(2),
            .was_lenient = json.at(3),
            .added_at = json.at(4),
            .default_set_at = json.at(5),
            .initial = {.kind = json.at(6), .text = json.at(7)}};
}

namespace {

// An id is stored as a signed number, and is never kEveryPart.
PartId TableIdOf(const QualifiedName& name, uint64_t seed) {
  return Hash(name.schema + '\0' + name.name, seed) >> 1 | 1;
}

ColumnId NextColumnId(Lineage::Table& table) {
  return Lineage::kFirstAddedId + ++table.added_columns;
}

// The edits of one statement all name the columns as they were before it.
void EditColumns(std::span<const ColumnEdit> edits, const Lineage::Cause& cause,
                 Lineage::Table& table) {
  std::map<std::string, Lineage::Column> made;
  std::vector<std::string> vacated;
  for (const ColumnEdit& edit : edits) {
    Lineage::Column column = table.Find(edit.name);
    if (edit.kind == ColumnEdit::kAdd ||
        (edit.kind == ColumnEdit::kAddIfMissing && column.is_vacant)) {
      made[edit.name] = {
          .id = NextColumnId(table), .added_at = cause.position, .initial = edit.initial};
    } else if (edit.kind != ColumnEdit::kAddIfMissing && edit.kind != ColumnEdit::kSetDefault &&
               !column.is_vacant) {
      vacated.push_back(edit.name);
      if (edit.kind == ColumnEdit::kModify) {
        ++column.modifications;
        column.was_lenient = !cause.is_strict;
        column.default_set_at = cause.position;
      }
      if (edit.kind != ColumnEdit::kDrop) made.try_emplace(edit.new_name, column);
    }
  }
  for (const std::string& name : vacated) {
    if (!made.contains(name)) made[name] = {.id = NextColumnId(table), .is_vacant = true};
  }
  for (auto& [name, column] : made) table.columns[name] = std::move(column);
  for (const ColumnEdit& edit : edits) {
    if (edit.kind != ColumnEdit::kSetDefault) continue;
    Lineage::Column& column = table.columns[edit.name] = table.Find(edit.name);
    column.default_set_at = cause.position;
    if (column.added_at == cause.position) column.initial = {};
  }
  table.changed_at = cause.position;
}

}  // namespace

Lineage Lineage::Parse(const Json& json) {
  Lineage lineage{.seed = json.at("seed"), .changed_at = json.at("changed-at")};
  json.at("schemas").get_to(lineage.schema_seeds);
  for (const Json& table : json.at("tables")) {
    Table& parsed = lineage.tables[{.schema = table.at(0), .name = table.at(1)}] = {
        .id = table.at(2), .changed_at = table.at(3), .added_columns = table.at(4)};
    table.at(5).get_to(parsed.columns);
  }
  return lineage;
}

Json Lineage::Print() const {
  Json json = {{"seed", seed},
               {"changed-at", changed_at},
               {"schemas", schema_seeds},
               {"tables", Json::array()}};
  for (const auto& [name, table] : tables) {
    json["tables"].push_back(
        {name.schema, name.name, table.id, table.changed_at, table.added_columns, table.columns});
  }
  return json;
}

Lineage::Column Lineage::Table::Find(std::string_view name) const {
  const std::string folded = Lower(name);
  const auto found = columns.find(folded);
  return found != columns.end() ? found->second
                                : Column{.id = static_cast<ColumnId>(Hash(folded) >> 2)};
}

Lineage::Table Lineage::Find(const QualifiedName& name) const {
  if (const auto found = tables.find(name); found != tables.end()) return found->second;
  const auto schema = schema_seeds.find(name.schema);
  return {.id = TableIdOf(name, schema != schema_seeds.end() ? schema->second : seed)};
}

void Lineage::Apply(const TableEdit& edit, const Cause& cause, const Database::TableFilter& takes) {
  const uint64_t fresh_seed = Hash(cause.gtid, seed);
  if (edit.kind == TableEdit::kDropSchema) {
    std::erase_if(tables,
                  [&](const auto& table) { return table.first.schema == edit.table.schema; });
    schema_seeds[edit.table.schema] = fresh_seed;
    changed_at = cause.position;
    return;
  }
  const auto is_taken = [&](const QualifiedName& name) { return takes(name.schema, name.name); };
  const bool is_known = is_taken(edit.table) || tables.contains(edit.table);
  const bool is_rename = edit.kind == TableEdit::kRename;
  if (edit.kind == TableEdit::kTruncate || !(is_known || (is_rename && is_taken(edit.new_name))))
    return;
  changed_at = cause.position;
  // One statement can give a name to several tables in turn, so each new id builds on the last.
  const auto successor = [&](const QualifiedName& name) {
    return Table{.id = TableIdOf(name, fresh_seed ^ Find(name).id), .changed_at = cause.position};
  };
  Table table = is_known ? Find(edit.table) : successor(edit.new_name);
  if (!edit.columns.empty()) {
    EditColumns(edit.columns, cause, table);
    tables[edit.table] = std::move(table);
    return;
  }
  if (!is_rename && edit.kind != TableEdit::kDrop) return;
  if (is_taken(edit.table)) {
    tables[edit.table] = successor(edit.table);
  } else {
    tables.erase(edit.table);
  }
  table.changed_at = cause.position;
  if (is_rename && is_taken(edit.new_name)) tables[edit.new_name] = std::move(table);
}

}  // namespace tarn::connector::mysql
