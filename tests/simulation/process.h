#pragma once

#include <semaphore>
#include <thread>

#include "simulation/rough_store.h"
#include "support/workspace.h"

namespace tarn::test {

// A simulated process. It does its work in turns, each from one stall to the next.
class Process {
 public:
  explicit Process(MemoryStore& disk)
      : store(std::make_shared<RoughStore>(disk, [this] {
          stopped_.release();
          may_run_.acquire();
        })) {}
  ~Process() { Finish(); }

  void Start(Mishaps mishaps, std::function<void(const Database&, Session&)> work) {
    if (store->fault_met() == Mishaps::Fault::kPowerCut) session_.reset();
    store->Expect(std::move(mishaps));
    is_busy = true;
    thread_ = std::jthread([this, work = std::move(work)] {
      may_run_.acquire();
      if (!session_) {
        session_.emplace(
            database_.emplace(DatabaseOptions{.threads = 1, .store = store}).Connect());
        session_->Execute("SET async_threads = 0");  // such threads would race for the next fault
      }
      error = ErrorOf([&] { work(*database_, *session_); });
      if (session_->in_transaction()) session_->Execute("ROLLBACK");
      is_busy = false;
      stopped_.release();
    });
  }

  void TakeTurn() {
    may_run_.release();
    stopped_.acquire();
  }
  void Finish() {
    while (is_busy) TakeTurn();
  }

  const std::shared_ptr<RoughStore> store;
  bool is_busy = false;
  std::string error;

 private:
  std::binary_semaphore may_run_{0};
  std::binary_semaphore stopped_{0};
  std::optional<Database> database_;
  std::optional<Session> session_;
  std::jthread thread_;
};

inline int FromEnvironment(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : otherwise;
}

}  // namespace tarn::test
