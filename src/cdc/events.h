#pragma once

#include "bridge/sink.h"
#include "cdc/target.h"

namespace tarn::cdc {

// Rows of Target::EventTypes. They spill to disk past the memory limit.
using Events = std::unique_ptr<dd::ColumnDataCollection>;

// Where the parts of an event are among the columns of the query that gives it.
struct EventLayout {
  std::vector<std::optional<size_t>> columns;  // for each of the target's
  std::optional<size_t> sequence;              // without one, all events have the same
  std::optional<size_t> is_delete;             // a boolean
  std::optional<size_t> change_type;           // or a feed's word for the change

  // For errors: the event's file and its line or row there, or else its own values.
  std::optional<std::pair<size_t, size_t>> origin;
  std::vector<size_t> shown;

  // What to use in a column that events lack, if not null.
  bool use_defaults = false;
};

// Collects a query's rows as events: checked, and converted to the target's types.
class EventSink : public bridge::Sink {
 public:
  explicit EventSink(ClientContext& context) : context_(context) {}

  void Bind(const std::vector<std::string>& names, Types& types) final;
  std::unique_ptr<Local> MakeLocal() final;
  Order order() const final { return Order::kArrival; }

  const Target& target() const { return target_; }
  Events TakeEvents() { return std::move(events_); }

 protected:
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
};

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
