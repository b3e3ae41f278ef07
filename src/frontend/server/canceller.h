#pragma once

#include <mutex>

#include "base/error.h"
#include "tarn/database.h"

namespace tarn::server {

// Lets other threads cancel what a connection is doing. One that waits for its client is left
// alone, with any result that it has open.
class Canceller {
 public:
  // For as long as it lives, Cancel reaches the session.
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

  // For after work that passes over its own faults, since the next statement would forget a cancel.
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
