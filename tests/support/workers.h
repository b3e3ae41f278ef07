#pragma once

#include "tarn/database.h"

namespace tarn::test {

// A session with no access to the test's warehouse, like a worker on another machine.
inline Session Stranger() { return Database({"no warehouse"}).Connect(); }

// Three workers, which run each task `times` times.
inline Workers SomeWorkers(int times = 1) {
  const auto session = std::make_shared<Session>(Stranger());
  return {3, [=](const std::vector<std::string>& tasks) {
            std::vector<std::string> replies(tasks.size());
            for (size_t i = 0; i < tasks.size() * times; ++i)
              replies[i % tasks.size()] = session->RunTask(tasks[i % tasks.size()]);
            return replies;
          }};
}

}  // namespace tarn::test
