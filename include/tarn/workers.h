#pragma once

#include <functional>
#include <string>
#include <vector>

namespace tarn {

// Other processes, usually on other machines, that share the work of AUTO CDC, mirrors and
// compaction. Workers need the same version of Tarn and access to the tables' files, but no
// catalog.
struct Workers {
  int count = 1;  // How many tasks the workers can run at once.

  // Passes each task to Session::RunTask on some worker, and returns the replies in the order of
  // the tasks. A task may be run any number of times. A task can hold storage credentials, so keep
  // tasks out of logs.
  std::function<std::vector<std::string>(const std::vector<std::string>& tasks)> run;
};

}  // namespace tarn
