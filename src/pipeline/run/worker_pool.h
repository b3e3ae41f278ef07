#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "engine/duck/duckdb.h"

namespace tarn::pipeline {

// Threads that each have a session, and a mailbox through which they, and any other thread, hand
// work back to the thread that owns the pool. Only that thread may call the methods other than
// Post.
class WorkerPool {
 public:
  // Runs on the owner's thread.
  using Message = std::function<void()>;
  // Runs on a worker. An exception is thrown again by Receive.
  using Job = std::function<Message(ClientContext&)>;

  // Threads are started as they are needed, up to `size`. `connect` makes their sessions.
  WorkerPool(size_t size, std::function<dd::Connection()> connect)
      : size_(size), connect_(std::move(connect)) {}
  WorkerPool(const WorkerPool&) = delete;
  WorkerPool& operator=(const WorkerPool&) = delete;
  // Waits for the jobs that have been started, and drops their messages.
  ~WorkerPool();

  // A job counts as running until its message has been received.
  bool has_room() const { return running_ < size_; }
  bool is_idle() const { return running_ == 0; }
  void Start(Job job);

  // Thread-safe.
  void Post(Message message);
  // Waits up to `wait_ms` for a message, and then runs all the messages that there are. Returns
  // whether there were any.
  bool Receive(int64_t wait_ms);

 private:
  void Work(ClientContext& context);

  const size_t size_;
  const std::function<dd::Connection()> connect_;
  size_t running_ = 0;
  std::vector<std::thread> threads_;

  std::mutex mutex_;  // Guards the remaining members.
  std::condition_variable has_job_;
  std::condition_variable has_message_;
  std::deque<Job> jobs_;
  std::vector<Message> messages_;
  bool is_closing_ = false;
};

}  // namespace tarn::pipeline
