#include "pipeline/run/worker_pool.h"

namespace tarn::pipeline {

WorkerPool::~WorkerPool() {
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  has_job_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void WorkerPool::Start(Job job) {
  if (running_ == threads_.size())
    threads_.emplace_back([this, session = connect_()] { Work(*session.context); });
  ++running_;
  {
    const std::scoped_lock lock(mutex_);
    jobs_.push_back(std::move(job));
  }
  has_job_.notify_one();
}

void WorkerPool::Work(ClientContext& context) {
  for (;;) {
    std::unique_lock lock(mutex_);
    has_job_.wait(lock, [&] { return is_closing_ || !jobs_.empty(); });
    if (is_closing_) return;
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    Message message;
    try {
      message = job(context);
    } catch (...) {
      message = [error = std::current_exception()] { std::rethrow_exception(error); };
    }
    Post([this, message = std::move(message)] {
      --running_;
      message();
    });
  }
}

void WorkerPool::Post(Message message) {
  const std::scoped_lock lock(mutex_);
  messages_.push_back(std::move(message));
  has_message_.notify_one();
}

bool WorkerPool::Receive(int64_t wait_ms) {
  std::unique_lock lock(mutex_);
  has_message_.wait_for(lock, std::chrono::milliseconds(wait_ms),
                        [&] { return !messages_.empty(); });
  const std::vector<Message> messages = std::exchange(messages_, {});
  lock.unlock();
  for (const Message& message : messages) message();
  return !messages.empty();
}

}  // namespace tarn::pipeline
