#pragma once

#include <chrono>

#include "connector/postgres/connection.h"

namespace tarn::connector::postgres {

// Reads the log that a slot has fallen behind on, through SQL. The replication protocol makes the
// server send each message by itself, which costs it about four times as much. SQL consumes what it
// reads, so this class reads a temporary copy of the slot, some megabytes of the log at a time.
// Not thread-safe.
class Backlog {
 public:
  // The name of the copy, which exists only while a process reads the backlog of `slot`.
  static std::string CopyOf(const std::string& slot) { return slot + "_backlog"; }

  // Returns null if the log from `start` on is better streamed, or if the server refuses the copy.
  // `server` is the connection that will stream the rest.
  static std::unique_ptr<Backlog> Open(const Access& access, Connection& server,
                                       const std::string& slot, const std::string& publication,
                                       Position start);

  // Returns the next message of pgoutput, which lasts until the next call, or an empty one if none
  // comes within `wait_ms`. Returns nothing once the log from position() on is to be streamed.
  std::optional<std::string_view> Read(int wait_ms);

  // Says that the slot itself has been moved to `position`.
  void NoteSlotPosition(Position position) { slot_position_ = position; }

  // Every transaction before this position has been read.
  Position position() const { return position_; }
  // Within a step the server holds a snapshot, which keeps VACUUM and some DDL waiting.
  bool is_in_step() const { return phase_ == kDecoding || phase_ == kSending; }
  // Asks the server where the slot itself is.
  Position FindSlotPosition();
  const std::string& plugin_warning() const { return connection_.plugin_warning(); }

 private:
  enum Phase : uint8_t { kBetweenSteps, kDecoding, kSending, kAtEnd };

  Backlog(const Access& access, const std::string& slot, const std::string& publication,
          Position start);

  void BeginStep();
  std::string_view Unwrap(std::span<char> row);
  bool EndStep();
  bool IsStreamDue() const;
  bool HasMoreLog();

  Connection connection_;
  const std::string slot_;
  const std::string publication_;
  Position position_;
  Position slot_position_;
  // When a step first came to the end of the log.
  std::optional<std::chrono::steady_clock::time_point> caught_up_at_;
  uint64_t step_bytes_;         // How much of the log the current step decodes.
  bool has_sent_rows_ = false;  // Whether it has sent anything.
  Phase phase_ = kBetweenSteps;
};

}  // namespace tarn::connector::postgres
