#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "format/table/commit.h"

// Deletion vectors, as the "deletionVector" member of an add or remove action describes them.
namespace tarn::delta {

// Tells the action's vector from any other of its file. Empty if it has none.
std::string VectorId(const Json& action);
std::string VectorId(std::string_view kind, std::string_view text, std::string_view offset);

// Nothing if it has none, or holds it inline.
std::optional<std::string> VectorPath(const std::string& location, const Json& action);

table::Positions ReadVector(storage::ObjectStore& store, const std::string& location,
                            const Json& action);

// Gathers one commit's vectors into a file.
class VectorWriter {
 public:
  VectorWriter(std::string location, table::PendingFiles& pending)
      : location_(std::move(location)), pending_(pending) {}

  // Gives the descriptor.
  Json Add(const table::Positions& positions);

  void Finish();

 private:
  std::string location_;
  table::PendingFiles& pending_;
  std::string uuid_;  // 16 bytes
  std::string bytes_;
};

}  // namespace tarn::delta
