// Tells the thread sanitizer what DuckDB's task queue guarantees: whatever a thread did before it
// queued a task comes before that task. The queue is prebuilt, and workers take tasks without a
// lock, so the sanitizer cannot see this for itself. The dynamic loader prefers these definitions
// to DuckDB's, and each then calls the one that it replaces.

#include <dlfcn.h>
#include <sanitizer/tsan_interface.h>

#include <duckdb/parallel/executor_task.hpp>
#include <duckdb/parallel/task_scheduler_queue.hpp>

namespace duckdb {
namespace {

// Calls DuckDB's own definition of a method, which takes its object as its first argument.
template <typename Result, typename... Arguments>
Result CallOriginal(const char* symbol, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, symbol))(
      std::move(arguments)...);
}

}  // namespace

// DuckDB's headers only name this class, which wraps the tasks of a TaskExecutor.
class TaskExecutorTask {
 public:
  TaskExecutionResult Execute(TaskExecutionMode mode);
};

void TaskSchedulerQueue::Enqueue(ProducerToken& token, shared_ptr<Task> task) {
  __tsan_release(task.get());
  CallOriginal<void>(
      "_ZN6duckdb18TaskSchedulerQueue7EnqueueERNS_13ProducerTokenENS_10shared_ptrINS_4TaskELb1EEE",
      this, &token, std::move(task));
}

void TaskSchedulerQueue::EnqueueBulk(ProducerToken& token, vector<shared_ptr<Task>>& tasks) {
  for (const shared_ptr<Task>& task : tasks) __tsan_release(task.get());
  CallOriginal<void>(
      "_ZN6duckdb18TaskSchedulerQueue11EnqueueBulkERNS_13ProducerTokenERNS_6vectorINS_10shared_ptr"
      "INS_4TaskELb1EEELb1ESaIS6_EEE",
      this, &token, &tasks);
}

TaskExecutionResult ExecutorTask::Execute(TaskExecutionMode mode) {
  __tsan_acquire(this);
  return CallOriginal<TaskExecutionResult>(
      "_ZN6duckdb12ExecutorTask7ExecuteENS_17TaskExecutionModeE", this, mode);
}

TaskExecutionResult TaskExecutorTask::Execute(TaskExecutionMode mode) {
  __tsan_acquire(this);
  return CallOriginal<TaskExecutionResult>(
      "_ZN6duckdb16TaskExecutorTask7ExecuteENS_17TaskExecutionModeE", this, mode);
}

}  // namespace duckdb
