#pragma once

#include <optional>
#include <string>

#include "base/json.h"
#include "format/table/commit.h"

// Reads and writes deletion vectors, which the "deletionVector" member of an add or remove action
// describes.
namespace tarn::delta {

// An id that distinguishes the action's deletion vector from any other vector of the same data
// file. Empty if the action has no vector.
std::string VectorId(const Json& action);
// The same id, from the descriptor's "storageType", "pathOrInlineDv" and "offset".
std::string VectorId(std::string_view kind, std::string_view text, std::string_view offset);

// The file that holds the action's deletion vector. Nothing if the vector is absent or inline.
std::optional<std::string> VectorPath(const std::string& location, const Json& action);

// The positions of the rows that the action's deletion vector deletes. Empty if there is no vector.
table::Positions ReadVector(storage::ObjectStore& store, const std::string& location,
                            const Json& action);

// Writes one commit's deletion vectors, many to a file. Not thread-safe.
class VectorWriter {
 public:
  VectorWriter(std::string location, table::PendingFiles& pending)
      : location_(std::move(location)), pending_(pending) {}

  // Buffers a vector, and returns the descriptor to store as an action's "deletionVector".
  Json Add(const table::Positions& positions);

  // Writes the buffered vectors. Call this after the last Add.
  void Finish();

 private:
  std::string location_;
  table::PendingFiles& pending_;
  std::string uuid_;  // The 16 bytes that name the current file.
  std::string bytes_;
};

}  // namespace tarn::delta
