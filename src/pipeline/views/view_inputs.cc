#include "pipeline/views/view_inputs.h"

#include <ranges>

#include "base/hash.h"
#include "engine/duck/environment.h"
#include "engine/duck/types/types.h"
#include "engine/files/listing.h"
#include "format/table/history/versions.h"
#include "format/table/uncommitted_table.h"
#include "pipeline/views/determinism.h"
#include "sql/parser/provided_schema.h"
#include "sql/resolver/resolver.h"

namespace tarn::pipeline {
namespace {

// Returns the newest version that changed rows, and so skips compactions. Null if there is none.
const table::Version* LastChange(const sql::ResolvedRelation& relation, const table::Table& table) {
  if (relation.tag) return table.FindRef(*relation.tag);
  const std::vector<const table::Version*> ancestry = table::Ancestry(table, table.current());
  for (const table::Version* version : std::views::reverse(ancestry)) {
    if (relation.metadata_table || version == ancestry.front() ||
        table.history().RecordOf(*version).changes_rows)
      return version;
  }
  return nullptr;
}

std::vector<files::File> FilesOf(storage::ObjectStore& store, const table::FileTable& table) {
  std::vector<files::File> files = files::ListSource(store, table.location);
  if (const auto schema = store.Stat(sql::SchemaFileOf(store, table.location)))
    files.push_back({*schema});
  return files;
}

}  // namespace

sql::ResolvedRelation ResolveRead(ClientContext& context, const Read& read) {
  std::optional<sql::Scope::InView> scope;
  if (read.home) scope.emplace(context, "", *read.home, false);
  return Resolve(context, sql::UnresolvedRelation{read.name});
}

std::string DescribeColumns(std::span<const table::Field> columns) {
  std::string text =
      duck::TypeName({.id = table::TypeId::kStruct, .children = {columns.begin(), columns.end()}});
  table::ForEachField(columns, [&](const table::Field& field) {
    text += Format(" {} {}", field.id, field.StoredName());
  });
  return text;
}

std::string DefinitionOfView(ClientContext& context, const Flow& view) {
  std::string text = view.text;
  for (const auto& [name, value] : ResultSettings(context)) text += Format("\n{} {}", name, value);
  if (view.statement) {
    text += Format("\n{} {}", view.statement->catalog, view.statement->ns);
  } else {
    std::set<std::string> variables;
    for (const auto& [name, value] : context.config.user_variables)
      variables.insert(Format("\n{} {}", name.GetIdentifierName(), value.ToSQLString()));
    for (const std::string& variable : variables) text += variable;
  }
  for (const Read& read : view.reads) {
    if (const auto stored = ResolveRead(context, read).view)
      text += stored->Load(context).query.sql;
  }
  return text;
}

std::string DigestOfInputs(ClientContext& context, const Flow& view) {
  std::string text = DefinitionOfView(context, view);
  for (const Read& read : view.reads) {
    const sql::ResolvedRelation relation = ResolveRead(context, read);
    if (relation.table) {
      const table::TablePtr table = table::UncommittedTable::Committed(relation.table);
      const table::Version* version = LastChange(relation, *table);
      text += Format("{} {} {}", table->uuid(), version != nullptr ? version->id : -1,
                     DescribeColumns(table->schema().fields));
      // VERSION AS OF may name a branch or a tag, and a metadata table shows every version.
      if (read.has_clauses || relation.metadata_table) {
        for (const auto& [name, ref] : table->history().refs())
          text += Format(" {} {}", name, ref.version_id);
      }
      if (relation.metadata_table) text += Format(" {}", table->history().versions().size());
    }
    if (!relation.files) continue;
    text += relation.files->revision;
    for (const files::File& file : FilesOf(duck::StoreOf(context), *relation.files))
      text += Format("{} {} {}\n", file.path, file.size_bytes, file.modified_ms);
  }
  return std::to_string(Hash(text));
}

std::string DigestOfView(const std::string& inputs, const table::TablePtr& view) {
  return std::to_string(Hash(inputs + (view ? DescribeColumns(view->schema().fields) : "")));
}

Backlog InputsSince(ClientContext& context, const Flow& view, int64_t computed_ms) {
  Backlog backlog;
  for (const Read& read : view.reads) {
    const sql::ResolvedRelation relation = ResolveRead(context, read);
    for (const files::File& file : relation.files ? FilesOf(duck::StoreOf(context), *relation.files)
                                                  : std::vector<files::File>()) {
      if (file.modified_ms < computed_ms) continue;
      ++backlog.files;
      backlog.bytes += static_cast<int64_t>(file.size_bytes);
      backlog.AddTimestamp(file.modified_ms);
    }
    if (!relation.table) continue;
    for (const table::Version* version :
         table::Ancestry(*relation.table, relation.table->current())) {
      if (version->timestamp_ms < computed_ms ||
          !relation.table->history().RecordOf(*version).changes_rows)
        continue;
      ++backlog.versions;
      backlog.AddTimestamp(version->timestamp_ms);
    }
  }
  return backlog;
}

}  // namespace tarn::pipeline
