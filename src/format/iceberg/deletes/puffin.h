#pragma once

#include <string>
#include <string_view>

#include "base/json.h"
#include "format/table/files/positions.h"

// Deletion vectors in Puffin files.
namespace tarn::iceberg {

class PuffinWriter {
 public:
  struct Extent {
    int64_t offset;
    int64_t length;
  };

  PuffinWriter();
  Extent AddDeletionVector(const std::string& data_path, const table::Positions& positions);

  // The whole file.
  std::string Finish() &&;

 private:
  std::string bytes_;
  Json blobs_ = Json::array();
};

}  // namespace tarn::iceberg
