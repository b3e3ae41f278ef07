#pragma once

#include "cdc/lookup/locate.h"
#include "format/table/commit.h"

// A type 2 table has an event log, which keeps every event as it was sent, so that a key's history
// can be rebuilt when a late event arrives. The log is Parquet files with the target's columns. An
// event's sequence is in the __START_AT column, and its EventHeader is in the _cdc column.
namespace tarn::cdc {

// What the event log stores about an event, besides the event's sequence and values.
struct EventHeader {
  // Events of one sequence take effect in this order. The values are stored.
  enum Kind : uint8_t {
    // An erasure stands for row versions that a plain DELETE removed. It acts as a delete at its
    // start, and discards the upserts up to its end.
    kErasedUntil = 1,  // The end is excluded.
    kErasedThrough,    // The end is included.
    kDelete,
    kUpsert,
    kCarried,  // An upsert that gives a changed key the values of its old key.
  };

  bool is_upsert() const { return kind >= kUpsert; }
  bool is_erasure() const { return kind < kDelete; }
  // Whether the event is known to have been logged before the table had `field`.
  bool Predates(const FieldToReconcile& field) const {
    return last_field_id && std::cmp_greater(field.id, *last_field_id);
  }
  static EventHeader Decode(std::string_view bytes);
  std::string Encode() const;

  Kind kind = kUpsert;
  uint64_t rank = 0;  // The order of arrival among the upserts of one key and sequence.
  // The table's LastFieldId when the event was logged. Tarn 0.1 did not record it.
  std::optional<uint32_t> last_field_id;
  // The columns that the event lists, as in Target::kListed. Decode points this into its bytes.
  std::optional<std::string_view> listed;
};

// Rewrites the event log for a plain DELETE, and returns the new log's files. The upserts behind
// each `deleted` row version are replaced by an erasure.
std::vector<table::DataFile> EraseFromLog(ClientContext& context, const Target& target,
                                          const std::vector<table::DataFile>& log,
                                          std::span<const table::FileRows> deleted,
                                          table::PendingFiles& pending);

}  // namespace tarn::cdc
