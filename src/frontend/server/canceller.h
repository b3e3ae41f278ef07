#pragma once

#include <mutex>

#include "base/error.h"
#include "tarn/database.h"

namespace tarn::server {

// Lets other threads cancel what a connection is doing. A connection that is waiting for its client
// is not affected, and keeps any result that it has open. Thread-safe.
class Canceller {
 public:
  // Marks the connection as busy. While a Busy exists, Cancel cancels the session's work.
  class Busy {
   public:
    Busy(Canceller& canceller, const Session& session) : canceller_(canceller) { Set(session); }
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;
    ~Busy() { Set(std::nullopt); }

   private:
    void Set(std::optional<Session> session) {
      const std::scoped_lock lock(canceller_.mutex_);
      canceller_.session_.swap(session);
      canceller_.is_cancelled_ = false;
    }

    Canceller& canceller_;
  };

  void Cancel() {
    const std::scoped_lock lock(mutex_);
    if (session_) session_->Cancel();
    is_cancelled_ = true;
  }

  // Fails if Cancel has been called since the connection became busy. Call it after work that
  // swallows errors, since the session forgets a cancel when its next statement starts.
  void Check() {
    const std::scoped_lock lock(mutex_);
    if (is_cancelled_) Fail(sqlstate::kCancelled, "The statement was cancelled");
  }

 private:
  std::mutex mutex_;
  std::optional<Session> session_;
  bool is_cancelled_ = false;
};

}  // namespace tarn::server
