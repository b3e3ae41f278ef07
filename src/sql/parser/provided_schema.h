#pragma once

#include "engine/files/source.h"
#include "format/table/file_table.h"
#include "sql/parser/syntax.h"
#include "sql/parser/type_syntax.h"

// Provided schemas: as SQL, as they are stored, and as a scan takes them.
namespace tarn::sql {

// Adds TarnFileColumns, a list of columns in parentheses.
void AddProvidedSchemaSyntax(Grammar& grammar);

std::vector<ColumnSyntax> ParseFileColumns(const Syntax& columns);
std::vector<table::ProvidedSchema::Column> DefineColumns(ClientContext& context,
                                                         std::span<const ColumnSyntax> columns);

// Fails on a column that is repeated, or whose parts do not fit together.
std::vector<files::Column> BindProvided(ClientContext& context,
                                        std::span<const table::ProvidedSchema::Column> columns);

// As in (id INT NOT NULL, ...), a column a line.
std::string SpellProvided(std::span<const table::ProvidedSchema::Column> columns);
// As in 'k' = 'v', ...
std::string SpellProperties(const table::Properties& properties);

// Where the schema of the files that `path` stands for is kept.
std::string SchemaFileOf(storage::ObjectStore& store, const std::string& path);
std::optional<table::ProvidedSchema> LoadSchemaFile(storage::ObjectStore& store,
                                                    const std::string& file);

// What is to be read of `table`, which may be just a path, given a query's options. Its files are
// yet to be listed.
files::Source SourceOf(ClientContext& context, const table::FileTable& table,
                       table::Properties options);

}  // namespace tarn::sql
