#include "replica/sessions.h"

#include "engine/duck/query/parallel.h"
#include "engine/session/tables.h"
#include "engine/tasks/tasks.h"

namespace tarn::replica {

size_t CountCommitters(ClientContext& context) {
  constexpr size_t kCommittersPerThread = 4;
  constexpr size_t kMaxCommitters = 32;
  const size_t threads = duck::ThreadCount(context);
  return threads == 1 ? 1 : std::min(kCommittersPerThread * threads, kMaxCommitters);
}

void ForgetTables(ClientContext& context) { engine::TablesOf(context).BeginStatement(); }

void Sessions::Run(const std::function<void(ClientContext&)>& work) {
  std::unique_lock lock(mutex_);
  dd::Connection session = idle_.empty() ? connect_() : std::move(idle_.back());
  if (!idle_.empty()) idle_.pop_back();
  lock.unlock();
  ClientContext& context = *session.context;
  // A round's steps build on files that are not committed, which a cluster's tasks cannot do.
  engine::WorkersOf(context).reset();
  work(context);
  ForgetTables(context);
  duck::EnvironmentOf(context).warnings.clear();
  lock.lock();
  idle_.push_back(std::move(session));
}

}  // namespace tarn::replica
