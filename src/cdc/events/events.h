#pragma once

#include "cdc/change_log/stored_log.h"
#include "cdc/events/sequences.h"
#include "cdc/events/sources.h"
#include "cdc/state/state.h"
#include "cdc/target.h"
#include "engine/duck/query/sink.h"

// Turns the rows of a query into events.
namespace tarn::cdc {

// Events, as rows of Target::EventTypes. They spill to disk past the memory limit.
using Events = std::unique_ptr<dd::ColumnDataCollection>;

// Returns the change types, of change feeds and of Debezium, that remove a row. They are in lower
// case.
std::vector<std::string> DeleteWords();

// The positions of an event's parts among the columns of the query that gives the events.
struct EventLayout {
  // For each of the target's columns, the query's column that fills it, if any.
  std::vector<std::optional<size_t>> columns;
  std::optional<size_t> sequence;     // If there is none, all events have the same sequence.
  std::optional<size_t> is_delete;    // A boolean column.
  std::optional<size_t> change_type;  // A text column such as _change_type, if no `is_delete`.

  std::optional<size_t> is_truncate;  // A boolean column.
  std::optional<size_t> list;         // The column that COLUMNS TO UPDATE names.
  // Maps each lower-case name that the `list` column may hold to the ids of the target's columns.
  std::map<std::string, std::vector<int>> listable;
  std::vector<int> always_listed;  // The ids of the columns that every upsert writes.

  // These describe an event in an error. `origin` has the columns of the event's file and of its
  // line or row, and `shown` has the columns whose values are printed.
  std::optional<std::pair<size_t, size_t>> origin;
  std::vector<size_t> shown;

  // The default that fills a column which the query lacks: a field's initial default or its write
  // default. If this pointer is null, such a column is NULL.
  table::Literal table::Field::* absent = nullptr;

  std::unique_ptr<TextOrderChecker> text_order;  // Null if there is no sequence.
  std::unique_ptr<StoredLog> stored_log;         // Null unless a table gives a change log's events.
};

// One sequence, both as ordered bytes and as a value.
struct Sequence {
  // The result's `bytes` are empty if the value has a null in it.
  static Sequence Of(const Value& value);

  std::string bytes;
  Value value = Value();
};

// Collects a query's rows as events, which are checked and converted to the target's types. Rows
// arrive on many threads, so read the results only once the query has finished.
class EventSink : public duck::Sink {
 public:
  explicit EventSink(ClientContext& context) : context_(context) {}

  void Inspect(const dd::LogicalOperator& plan) final { sources_ = Sources::Of(plan); }
  void Bind(const std::vector<std::string>& names, Types& types) final;
  std::unique_ptr<Local> MakeLocal() final;
  Order order() const final { return Order::kArrival; }

  const Target& target() const { return target_; }
  Events TakeEvents() { return std::move(events_); }

  const Sources& sources() const { return sources_; }
  const std::vector<Sequence>& truncates() const { return truncates_; }
  // The sequence that all of a snapshot's rows share. Nothing if the snapshot has no rows.
  const std::optional<Sequence>& common_sequence() const { return common_sequence_; }

 protected:
  ClientContext& context() const { return context_; }
  const EventLayout& layout() const { return layout_; }

  // Fills in `target` and `layout` from the query's columns. It may change `types` to ask for
  // casts.
  virtual void Plan(const std::vector<std::string>& names, Types& types, Target& target,
                    EventLayout& layout) = 0;

 private:
  class Collector;

  ClientContext& context_;
  std::vector<std::string> names_;
  Target target_;
  EventLayout layout_;
  std::mutex mutex_;
  Events events_;
  Sources sources_;
  std::vector<Sequence> truncates_;
  std::optional<Sequence> common_sequence_;
};

// Adds a delete at `sequence` for the key of each of the table's rows. For a truncate of a type 2
// table, it also adds a delete for the key of each event that is already in `events`.
void AddImpliedDeletes(ClientContext& context, const Target& target, const Sequence& sequence,
                       dd::ColumnDataCollection& events);

// Adds a delete of every key at each of `truncates` that is above the watermark, and raises the
// watermark. Type 1 needs only the highest truncate.
void RaiseTruncateWatermark(ClientContext& context, std::vector<Sequence> truncates, Target& target,
                            State& state, dd::ColumnDataCollection& events);

}  // namespace tarn::cdc
