#pragma once

#include "cdc/lookup/locate.h"
#include "format/table/commit.h"

// Type 2 remembers every event as it was sent, in Parquet files of the target's columns. An event's
// sequence is in the column of a version's start, and its mark in that of the version map.
namespace tarn::cdc {

struct EventHeader {
  // In the order in which those of one sequence take effect. An erasure stands for the versions
  // that a plain DELETE took: it deletes at its start, and voids upserts up to its end.
  // A carried upsert brings a changed key the values of its old key.
  enum Kind : uint8_t { kErasedUntil = 1, kErasedThrough, kDelete, kUpsert, kCarried };

  bool is_upsert() const { return kind >= kUpsert; }
  static EventHeader Decode(std::string_view bytes);
  std::string Encode() const;

  Kind kind = kUpsert;
  uint64_t rank = 0;                  // of arrival, among upserts of one key and sequence
  std::optional<std::string> listed;  // as in Target::kListed
};

// The log without the upserts of those rows' versions, which are marked as erased.
std::vector<table::DataFile> EraseFromLog(ClientContext& context, const Target& target,
                                          const std::vector<table::DataFile>& log,
                                          std::span<const table::FileRows> deleted,
                                          table::PendingFiles& pending);

}  // namespace tarn::cdc
