#pragma once

#include "engine/files/source.h"
#include "format/table/file_table.h"
#include "sql/parser/syntax.h"
#include "sql/parser/type_syntax.h"

// A provided schema is a list of columns that a user gives for plain files. These functions convert
// it between SQL, its stored form, and the form that a scan takes.
namespace tarn::sql {

// Adds TarnFileColumns, a list of columns in parentheses.
void AddProvidedSchemaSyntax(Grammar& grammar);

std::vector<ColumnSyntax> ParseFileColumns(const Syntax& columns);
// Validates parsed columns, and converts them to their stored form.
std::vector<table::ProvidedSchema::Column> DefineColumns(ClientContext& context,
                                                         std::span<const ColumnSyntax> columns);

// Converts stored columns to the form that a scan takes. Fails if a name is repeated, or if a
// column's type and properties do not fit together.
std::vector<files::ScanColumn> BindProvided(ClientContext& context,
                                            std::span<const table::ProvidedSchema::Column> columns);

// Returns SQL such as (id INT NOT NULL, ...), with each column on its own line.
std::string ProvidedColumnsToSql(std::span<const table::ProvidedSchema::Column> columns);
// Returns SQL such as 'k' = 'v', ...
std::string PropertiesToSql(const table::Properties& properties);

// The path of the schema file that applies to `path`, which is a file, a folder or a glob.
std::string SchemaFileOf(storage::ObjectStore& store, const std::string& path);
// Returns nullopt if the file does not exist.
std::optional<table::ProvidedSchema> LoadSchemaFile(storage::ObjectStore& store,
                                                    const std::string& file);

// Describes how to read `table`, which may have only a location. The query's `options` override the
// table's, and the table's schema overrides a schema file. The caller must still list the files.
files::Source SourceOf(ClientContext& context, const table::FileTable& table,
                       table::Properties options);

}  // namespace tarn::sql
