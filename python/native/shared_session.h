#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <utility>

#include "interruptible.h"
#include "tarn/database.h"

namespace tarn::python {

// A session with a lock, so that Python threads and the readers of Arrow streams can share it. The
// lock's holder may need the GIL to call workers, so no thread waits for the lock while it holds
// the GIL.
class SharedSession : public std::enable_shared_from_this<SharedSession> {
 public:
  explicit SharedSession(Session session) : session_(std::move(session)) {}

  // Runs `work` under the lock, and lets Ctrl-C cancel it. The caller must hold the GIL.
  template <typename Work>
  auto Use(const Work& work) {
    std::atomic<bool> has_lock = false;
    return Interruptible(
        [&] {
          const std::unique_lock lock = Lock();
          has_lock = true;
          return work(session_);
        },
        [&] {
          if (has_lock) Cancel();
        });
  }

  // Like Use, for work that starts a statement. If the previous result is still referenced, its
  // remaining rows are buffered first, so that they can still be read.
  template <typename Work>
  auto Run(const Work& work) {
    return Use([&](Session& session) {
      if (const auto last = std::exchange(last_, {}).lock()) last->Keep();
      return work(session);
    });
  }

  // Takes ownership of a statement's result, and records it as the latest. Call it only inside Run.
  std::shared_ptr<Result> Share(Result result) {
    // The deleter lasts as long as last_ does, so it must not keep this session alive once it runs.
    std::shared_ptr<Result> shared(new Result(std::move(result)),
                                   [self = shared_from_this()](Result* done) mutable {
                                     std::exchange(self, nullptr)->DestroyResult(done);
                                   });
    last_ = shared;
    return shared;
  }

  // Takes the session's lock, and destroys the results that were waiting for it.
  std::unique_lock<std::recursive_mutex> Lock() {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      // An Arrow stream's reader may not hold the GIL, so take the GIL before releasing it.
      const nanobind::gil_scoped_acquire acquire;
      const nanobind::gil_scoped_release release;
      lock.lock();
    }
    const std::scoped_lock guard(dropped_results_mutex_);
    dropped_results_.clear();
    return lock;
  }

  void Cancel() const { session_.Cancel(); }

 private:
  // Destroys `result` at once if the lock is free, and otherwise when the lock is next taken. The
  // garbage collector may drop a result at any time, and must not wait for another thread's
  // statement.
  void DestroyResult(Result* result) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    const std::scoped_lock guard(dropped_results_mutex_);
    dropped_results_.emplace_back(result);
    if (lock) dropped_results_.clear();
  }

  Session session_;
  std::recursive_mutex mutex_;
  std::weak_ptr<Result> last_;
  std::mutex dropped_results_mutex_;
  std::vector<std::unique_ptr<Result>> dropped_results_;
};

}  // namespace tarn::python
