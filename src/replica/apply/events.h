#pragma once

#include "cdc/events/events.h"
#include "replica/apply/table_write.h"
#include "replica/log/changes.h"
#include "replica/rows/row_builder.h"

// Turns the rows and changes of a table that has a key into the events that cdc::Apply takes.
namespace tarn::replica {

// Returns the target for a write's next step. Type 1 needs no version maps or tombstones, since the
// log is applied in order.
cdc::Target TargetOf(TableWrite& write, bool has_lists);

// Applies the events as the write's next step.
void ApplyEvents(TableWrite& write, const cdc::Target& target, cdc::Events events);

// The sequence of a type 2 table at a point in the log.
cdc::Sequence SequenceAt(int epoch, const Stamp& stamp);

// The Target::kBatch of the two events that an update becomes if it needs its old row. They share a
// sequence.
constexpr uint64_t kIncompleteMove = 1;

// Builds one thread's events. Events that are not finished are lost.
class EventBuilder {
 public:
  // The references must outlive the builder. `epoch` is as in SequenceAt.
  EventBuilder(ClientContext& context, const Mapping& mapping, const cdc::Target& target,
               int epoch);

  // What sets one event apart, besides its values.
  struct Header {
    Stamp stamp;
    bool is_delete = false;
    bool is_incomplete_move = false;
  };
  // `carried` may have values for the relative cells, by the column's index in the mapping.
  void Add(const Header& header, std::span<const connector::Cell> cells,
           const std::map<size_t, Value>* carried = nullptr);
  // Adds an event for each of `rows`, which have the mapping's columns.
  void Add(const Header& header, const DataChunk& rows);

  // Moves the events into `all`, under `mutex`.
  void Finish(dd::ColumnDataCollection& all, std::mutex& mutex);

 private:
  Vector& Extra(cdc::Target::Extra extra) { return chunk_.data[target_.ColumnOf(extra)]; }
  void WriteHeader(const Header& header);
  void WriteList(std::span<const connector::Cell> cells, const std::map<size_t, Value>* carried);
  void Flush();

  const Mapping& mapping_;
  const cdc::Target& target_;
  const int epoch_;
  ValueWriter values_;
  std::vector<bool> is_key_;  // For each of the mapping's columns.
  dd::ColumnDataCollection events_;
  DataChunk chunk_;
  idx_t rows_ = 0;
  size_t bytes_ = 0;
};

// The bytes that an event at `stamp` has as its Target::kSequence.
std::string SequenceBytes(const cdc::Target& target, int epoch, const Stamp& stamp);

}  // namespace tarn::replica
