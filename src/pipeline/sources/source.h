#pragma once

#include "engine/duck/duckdb.h"

namespace tarn::pipeline {

// Somewhere that input comes from, such as a folder or a table. A run has one object for each
// source, however many flows read it, so whatever the flows can share belongs here: a listing, a
// connection, decoded events. Each flow reads through an Input of its own. Thread-safe.
//
// A log that can be read only once keeps its input from the acknowledged position on. Acknowledge
// never passes a position that some reader could ask for again, even after a crash.
class Source {
 public:
  // A point in the source's input, which rises as input arrives. A database's log would use its own
  // positions. A source whose input has no order counts the times that it has found something new.
  using Position = uint64_t;

  virtual ~Source() = default;

  // Looks for new input, and calls Advance if there is any. Must not throw: if the source is
  // broken, it calls Advance, and its readers meet the error. A source that is told about its input
  // can call Advance from a thread of its own instead.
  virtual void Poll(ClientContext& context) = 0;
  // Whether a poll is so quick that one task should poll many such sources.
  virtual bool polls_quickly() const { return false; }

  // Says that every reader has durably consumed the input up to `position`.
  virtual void Acknowledge(Position /*position*/) {}

  Position latest() const { return latest_; }

 protected:
  // Makes `position` the latest, and wakes the flows that read the source.
  void Advance(Position position) {
    latest_ = position;
    if (on_advance_) on_advance_();
  }

 private:
  friend class Subscriptions;

  std::atomic<Position> latest_ = 0;
  std::function<void()> on_advance_;
};

}  // namespace tarn::pipeline
