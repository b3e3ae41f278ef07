#pragma once

#include "engine/duck/duckdb.h"

// Commits are optimistic, so a slow statement could lose to quick ones for ever. A writer that
// keeps losing therefore claims a turn, which is an empty file in the table's state folder. Tarn's
// other writers, in any process, hold their commits back until the file is gone or its time is up.
// Turns only make conflicts rarer: no commit is correct because of one.
namespace tarn::engine {

// A session's claim on one table. The claim ends when the object is destroyed.
class Turn {
 public:
  explicit Turn(ClientContext& context) : context_(context) {}
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn();

  // Call this when an attempt that took `took_ms` has lost its commit to the table that has
  // `state_folder`. If the losses call for it, waits for the turn or renews it, and returns true.
  bool AfterLoss(const std::string& state_folder, int64_t took_ms);

 private:
  std::string WriteClaim(const std::string& state_folder, int64_t length_ms);
  bool Renew(const std::string& state_folder, int64_t length_ms);
  void Release();

  ClientContext& context_;
  int losses_ = 0;
  int renewals_ = 0;
  std::string claim_;     // The path of this object's claim, if it has one.
  int64_t owner_ = 0;     // The random number that a claim shares with its renewals.
  int64_t start_ms_ = 0;  // When the latest claim began.
};

// Waits while another session has the turn at the table that has `state_folder`.
void WaitForTurn(ClientContext& context, const std::string& state_folder);

// Runs `body`, and retries each time that it loses a commit to another writer: at first after a
// back-off, and then with a Turn. The conflict is rethrown after `max_attempts`, or once
// `is_stopped` returns true. `is_stopped` also cuts a back-off short.
void RetryOnConflict(ClientContext& context, int max_attempts,
                     const std::function<bool()>& is_stopped, const std::function<void()>& body);

}  // namespace tarn::engine
