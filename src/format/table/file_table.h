#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/table/commit.h"

// Schemas and table names that users declare for plain files, such as CSV or JSON files.
namespace tarn::table {

// A schema that a user has declared for plain files, as the user wrote it. Its types are still
// text.
struct ProvidedSchema {
  struct Column {
    std::string name;
    std::string type;
    bool required = false;
    Properties properties;
  };

  // A column's FORMAT, DEFAULT and COMMENT are among its properties.
  static constexpr const char* kFormatKey = "drill.format";
  static constexpr const char* kDefaultKey = "drill.default";
  static constexpr const char* kFileName = ".drill.schema";

  // These convert from and to the contents of a schema file, which has Apache Drill's format.
  static ProvidedSchema Parse(std::string_view text);
  std::string ToText(const std::string& table_name) const;

  bool empty() const { return columns.empty() && properties.empty(); }

  std::vector<Column> columns;
  Properties properties;
};

// A catalog's entry that gives a table name to a folder, a file or a glob of plain files.
struct FileTable {
  // These convert from and to the JSON that the catalog stores.
  static FileTable Parse(const std::string& text);
  std::string ToText() const;

  std::string format;
  std::string location;
  Properties options;
  ProvidedSchema schema;
  std::optional<std::string> comment;
  std::string owner;
  std::string revision;  // The text that the entry was parsed from. Empty for a new entry.
};

}  // namespace tarn::table
