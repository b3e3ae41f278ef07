#pragma once

#include <optional>
#include <string>
#include <vector>

#include "format/table/commit.h"

// What users say about plain files.
namespace tarn::table {

// As it is written, with types not yet bound.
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

  // The text of that file, which is Apache Drill's.
  static ProvidedSchema Parse(std::string_view text);
  std::string ToText(const std::string& owner) const;

  bool empty() const { return columns.empty() && properties.empty(); }

  std::vector<Column> columns;
  Properties properties;
};

// A name in a catalog for a folder, a file or a glob.
struct FileTable {
  static FileTable Parse(const std::string& text);
  std::string ToText() const;

  std::string format;
  std::string location;
  Properties options;
  ProvidedSchema schema;
  std::optional<std::string> comment;
  std::string owner;
  std::string revision;  // the text that it was parsed from; empty for a new one
};

}  // namespace tarn::table
