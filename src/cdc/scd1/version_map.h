#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "cdc/scd1/reconcile.h"

namespace tarn::cdc {

// Reads and writes the _cdc column: which sequence wrote each field of a row. docs/internals/on-disk-layout.md
// describes the bytes. Thread-safe.
class VersionMapCodec {
 public:
  // `fields` must outlive the codec.
  explicit VersionMapCodec(std::span<const FieldToReconcile> fields);

  void Encode(const RowVersion& row, std::string& out) const;

  // The sequences in `out` point into `bytes`. No bytes mean a row that no event wrote.
  void Decode(std::string_view bytes, RowVersion& out) const;

  // Maps order by their newest sequence. Those below this are of rows older than `sequence`, so a
  // file's statistics can show that all of its rows are.
  static std::string Threshold(std::string_view sequence);

 private:
  std::span<const FieldToReconcile> fields_;
  std::unordered_map<uint64_t, size_t> positions_;  // by field id
  uint64_t last_id_ = 0;
};

}  // namespace tarn::cdc
