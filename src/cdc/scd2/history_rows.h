#pragma once

#include "cdc/events/ordered_bytes.h"
#include "cdc/lookup/slice.h"
#include "cdc/scd2/history_builder.h"

namespace tarn::cdc {

// Gathers all that one slice's histories are built from: the batch's events, logged events and
// stored row versions. They are rows of one collection, which can spill to disk, and which can be
// split into ranges of keys and sequences that fit in memory. The Add methods are thread-safe.
class HistoryRows {
 public:
  // A row has the target's columns, and then these.
  enum Extra : uint8_t {
    kOrder,  // As Event::order. A row version is ordered by its start.
    kKind,
    kBytes,  // An event's EventHeader, or a row version's end as ordered bytes.
    // These have an event's duck::Arrival, or a row version's RowPlace.
    kBatchOrFile,
    kRowOrPosition,
    kRowId,
  };
  // A row's kind is an Event::Origin, or one of these.
  enum Kind : uint8_t {
    kVersion = Event::kSummary + 1,
    // A row version that needs a new _cdc value: no event wrote it, or it is current and has the
    // stamp of other rules.
    kOutdatedVersion,
    kCurrentVersion,  // A row version that is also the summary of its key's earlier events.
  };

  // What a row has besides the target's columns.
  struct Entry {
    uint32_t key = 0;
    std::string_view sequence;
    uint8_t kind = 0;
    std::string_view bytes;
    duck::Arrival arrival;
    const RowPlace* place = nullptr;
  };

  // `target` must outlive the object.
  HistoryRows(ClientContext& context, const Target& target);

  void AddSent(const Slice& slice);
  // `rows` start with the target's columns and _cdc. `keys` has the index of each row's key.
  void AddLogged(const DataChunk& rows, std::span<const uint32_t> keys);
  void AddVersions(const DataChunk& rows, std::span<const uint32_t> keys,
                   std::span<const RowPlace> places);

  // Adds a row for each of `entries`, from the `selected` row of `rows`.
  void Add(const DataChunk& rows, std::span<dd::sel_t> selected, std::span<const Entry> entries);

  // Replaces the rows that have been gathered, and returns them.
  Events Exchange(Events rows) { return std::exchange(rows_, std::move(rows)); }

 private:
  ClientContext& context_;
  const Target& target_;
  std::mutex mutex_;
  Events rows_;
};

// Encodes a column of sequences. A null, which can be the start of a row that no event wrote,
// becomes the empty sequence and so comes before every event.
std::vector<OrderedRow> EncodeSequences(const Vector& sequences);

}  // namespace tarn::cdc
