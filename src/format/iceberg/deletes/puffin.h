#pragma once

#include <string>
#include <string_view>

#include "base/json.h"
#include "format/table/files/positions.h"

namespace tarn::iceberg {

// Builds in memory a Puffin file of deletion vectors, which format version 3 uses for deletes.
class PuffinWriter {
 public:
  // Where a deletion vector is in the file, in bytes.
  struct BlobRange {
    int64_t offset;
    int64_t length;
  };

  PuffinWriter();
  BlobRange AddDeletionVector(const std::string& data_path, const table::Positions& positions);

  // Adds the footer, and returns the bytes of the whole file.
  std::string Finish() &&;

 private:
  std::string bytes_;
  Json blobs_ = Json::array();
};

}  // namespace tarn::iceberg
