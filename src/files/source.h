#pragma once

#include "bridge/duckdb.h"
#include "table/schema.h"

// Plain files as a relation. This is the only header of this folder that others use.
namespace tarn::files {

// Added after the files' own columns on request: the file, and the line or row in it.
constexpr const char* kOriginFile = "__tarn_file";
constexpr const char* kOriginPlace = "__tarn_place";

struct Source {
  std::string path;  // a file, a folder or a glob
  std::optional<std::string> format;
  std::optional<std::string> delimiter;

  // Columns that come first, with these types, whether or not a file has them.
  std::vector<table::Field> provided;

  // The same, for formats without types of their own: what the reader of the rows expects.
  // A field of unknown type only makes its name valid.
  std::vector<table::Field> expected;

  bool with_origin = false;
};

// Text files are read through once here, so that their types are never guessed from a sample.
TableRefPtr SourceRef(ClientContext& context, const Source& source, const std::string& alias);

void RegisterFiles(dd::ExtensionLoader& loader);

}  // namespace tarn::files
