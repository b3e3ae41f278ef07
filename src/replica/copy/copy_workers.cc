#include "replica/copy/copy_workers.h"

namespace tarn::replica {

CopyWorkers::~CopyWorkers() {
  for (Worker& worker : workers_) {
    if (worker.thread.joinable()) worker.thread.join();
  }
}

void CopyWorkers::Submit(Task task) {
  std::unique_lock lock(mutex_);
  tasks_.push_back(std::move(task));
  const auto idle = std::ranges::find(workers_, false, &Worker::is_running);
  if (idle == workers_.end()) return;
  idle->is_running = true;
  lock.unlock();
  if (idle->thread.joinable()) idle->thread.join();
  idle->thread = std::thread([this, idle] { Work(*idle); });
}

void CopyWorkers::Work(Worker& worker) {
  Task task;
  std::unique_ptr<connector::Database> source;
  for (;;) {
    {
      const std::scoped_lock lock(mutex_);
      worker.is_running = !tasks_.empty();
      if (!worker.is_running) return;
      task = std::move(tasks_.front());
      tasks_.pop_front();
    }
    if (task.is_abandoned()) continue;
    std::exception_ptr failure;
    try {
      if (!source) source = connect_([&] { return task.is_abandoned(); });
      sessions_.Run([&](ClientContext& context) { task.run(context, *source); });
    } catch (const std::exception&) {
      failure = std::current_exception();
      source.reset();  // It may be in the middle of a transaction.
    }
    task.on_end(failure);
  }
}

}  // namespace tarn::replica
