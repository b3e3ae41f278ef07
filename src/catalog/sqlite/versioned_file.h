#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catalog/sqlite/connection.h"

namespace tarn::catalog {

// A SQLite file of Tarn's own, which is created at the first write, and has its format version in
// user_version. Not thread-safe.
class VersionedFile {
 public:
  // `schema` has the statements that set up a new file. Each must be harmless if it is run twice.
  VersionedFile(std::string path, int version, std::vector<const char*> schema)
      : path_(std::move(path)), version_(version), schema_(std::move(schema)) {}

  const std::string& path() const { return path_; }

  // Returns the connection, which this object owns. Returns null if the file has not been created
  // and `creates` is false. Fails if the file has a newer format.
  Sqlite* Open(bool creates);

 private:
  std::string path_;
  int version_;
  std::vector<const char*> schema_;
  std::optional<Sqlite> db_;
  bool has_schema_ = false;
};

}  // namespace tarn::catalog
