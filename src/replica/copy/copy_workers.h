#pragma once

#include <deque>
#include <thread>

#include "connector/database.h"
#include "replica/sessions.h"

namespace tarn::replica {

// The threads that read a source's tables beside the stream of its log. Each has a connection of
// its own, for as long as there is work. Call Submit from one thread.
class CopyWorkers {
 public:
  // One piece of a copy.
  struct Task {
    std::function<void(ClientContext&, connector::Database&)> run;
    // Is called last, with the exception that `run` threw, if it did.
    std::function<void(std::exception_ptr)> on_end;
    std::function<bool()> is_abandoned;
  };
  // Connects to the source. The connection's waits must end once its argument returns true.
  using Connect = std::function<std::unique_ptr<connector::Database>(std::function<bool()>)>;

  CopyWorkers(Sessions& sessions, Connect connect, size_t max_threads)
      : sessions_(sessions), connect_(std::move(connect)), workers_(max_threads) {}
  CopyWorkers(const CopyWorkers&) = delete;
  CopyWorkers& operator=(const CopyWorkers&) = delete;
  // Every task must have ended or been abandoned.
  ~CopyWorkers();

  void Submit(Task task);

 private:
  // One thread.
  struct Worker {
    std::thread thread;
    bool is_running = false;
  };

  void Work(Worker& worker);

  Sessions& sessions_;
  const Connect connect_;
  std::mutex mutex_;
  std::deque<Task> tasks_;
  std::vector<Worker> workers_;
};

}  // namespace tarn::replica
