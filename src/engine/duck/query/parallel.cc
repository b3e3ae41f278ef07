#include "engine/duck/query/parallel.h"

namespace tarn::duck {
namespace {

class Worker final : public dd::BaseExecutorTask {
 public:
  Worker(dd::TaskExecutor& executor, const std::function<void()>& work)
      : dd::BaseExecutorTask(executor), work_(work) {}
  void ExecuteTask() override { work_(); }

 private:
  const std::function<void()>& work_;
};

}  // namespace

size_t ThreadCount(ClientContext& context) {
  return dd::TaskScheduler::GetScheduler(context).NumberOfThreads();
}

void ParallelFor(ClientContext& context, size_t count, const std::function<void(size_t)>& task) {
  std::atomic<size_t> next = 0;
  std::vector<std::exception_ptr> errors(count);
  const std::function<void()> work = [&] {
    for (size_t i = next++; i < count; i = next++) {
      try {
        if (context.IsInterrupted()) throw dd::InterruptException();
        task(i);
      } catch (...) {
        errors[i] = std::current_exception();
        next = count;
      }
    }
  };
  dd::TaskExecutor executor(dd::TaskScheduler::GetScheduler(context));
  for (size_t i = 1; i < std::min(count, ThreadCount(context)); ++i) {
    executor.ScheduleTask(dd::make_uniq<Worker>(executor, work));
  }
  work();
  executor.WorkOnTasks();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace tarn::duck
