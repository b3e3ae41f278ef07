#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "cdc/scd1/reconcile.h"

namespace tarn::cdc {

// A version map records which sequence wrote each field of a row, so that a late or partial event
// changes only the fields for which it is the newest. Each row's map is stored in the hidden column
// _cdc. This class encodes and decodes the maps, whose bytes are specified in
// docs/internals/on-disk-layout.md. Thread-safe.
class VersionMapCodec {
 public:
  // `fields` must outlive the codec.
  explicit VersionMapCodec(std::span<const FieldToReconcile> fields);

  void Append(const RowVersion& row, std::string& out) const;
  // Appends the map of a row whose fields were all written at `sequence`.
  void AppendWhole(std::string_view sequence, std::string& out) const {
    AppendBare(sequence, last_id_, out);
  }

  // These write and read a map that lists no fields. Type 2 keeps a RulesStamp as its `last_id`.
  static void AppendBare(std::string_view sequence, uint64_t last_id, std::string& out);
  static uint64_t LastIdOf(std::string_view bytes);

  // The sequences in `out` point into `bytes`. Empty `bytes` mean a row that no event wrote.
  void Decode(std::string_view bytes, RowVersion& out) const;

  // Encoded maps sort by their newest sequences. A map that sorts below the returned bytes belongs
  // to a row older than `sequence`, so a file's statistics can show that all its rows are older.
  static std::string Threshold(std::string_view sequence);

 private:
  std::span<const FieldToReconcile> fields_;
  std::unordered_map<uint64_t, size_t> positions_;  // The index in `fields_`, by field id.
  uint64_t last_id_;
};

}  // namespace tarn::cdc
