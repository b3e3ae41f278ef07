#pragma once

#include "cdc/change_log/stored_log.h"
#include "cdc/events/sequences.h"
#include "cdc/events/sources.h"
#include "cdc/target.h"
#include "engine/duck/query/sink.h"

namespace tarn::cdc {

// Rows of Target::EventTypes. They spill to disk past the memory limit.
using Events = std::unique_ptr<dd::ColumnDataCollection>;

// A feed's and Debezium's change types that take a row away, in lower case.
std::vector<std::string> DeleteWords();

// Where the parts of an event are among the columns of the query that gives it.
struct EventLayout {
  std::vector<std::optional<size_t>> columns;  // for each of the target's
  std::optional<size_t> sequence;              // without one, all events have the same
  std::optional<size_t> is_delete;             // a boolean
  std::optional<size_t> change_type;           // or a feed's word for the change

  std::optional<size_t> is_truncate;
  // The list of COLUMNS TO UPDATE; the ids of the columns that each name in it stands for, by the
  // name in lower case; and those of the columns that every event writes.
  std::optional<size_t> list;
  std::map<std::string, std::vector<int>> listable;
  std::vector<int> always_listed;

  // For errors: the event's file and its line or row there, or else its own values.
  std::optional<std::pair<size_t, size_t>> origin;
  std::vector<size_t> shown;

  // Which of its defaults a column takes if events lack it; if neither, it is null.
  table::Literal table::Field::* absent = nullptr;

  std::unique_ptr<TextOrder> text_order;  // null if there is no sequence
  std::unique_ptr<StoredLog> stored_log;  // null unless the events are such
};

struct Sequence {
  // `bytes` is empty if the value has a null in it.
  static Sequence Of(const Value& value);

  std::string bytes;
  Value value = Value();
};

// Collects a query's rows as events: checked, and converted to the target's types.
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
  // That of a snapshot's rows, if it has any.
  const std::optional<Sequence>& common_sequence() const { return common_sequence_; }

 protected:
  ClientContext& context() const { return context_; }
  const EventLayout& layout() const { return layout_; }

  // Decides both from the query's columns.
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

// Adds a delete at that sequence for the key of each row of the table and, for type 2, of each
// earlier event.
void AddImpliedDeletes(ClientContext& context, const Target& target, const Sequence& sequence,
                       dd::ColumnDataCollection& events);

// Events in disjoint ranges of keys, in key order.
struct KeyRanges {
  // The range that holds an encoded key.
  size_t Find(std::string_view key) const;

  std::vector<std::string> starts;  // of every range but the first
  std::vector<Events> events;
};

// At most `count` ranges, with about as many events in each.
KeyRanges SplitByKey(ClientContext& context, const Target& target, Events events, size_t count);

}  // namespace tarn::cdc
