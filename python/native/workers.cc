#include "workers.h"

#include <memory>

#include "base/error.h"

namespace tarn::python {

namespace nb = nanobind;

nb::list ToBytes(const std::vector<std::string>& strings) {
  nb::list list;
  for (const std::string& string : strings) list.append(nb::bytes(string.data(), string.size()));
  return list;
}

std::optional<Workers> ToWorkers(nb::handle workers) {
  if (workers.is_none()) return std::nullopt;
  // The session calls and destroys the callback without holding the GIL.
  const std::shared_ptr<nb::object> held(new nb::object(workers.attr("run")), [](nb::object* run) {
    const nb::gil_scoped_acquire acquire;
    delete run;
  });
  const auto run = [held](const std::vector<std::string>& tasks) {
    const nb::gil_scoped_acquire acquire;
    std::vector<std::string> replies;
    try {
      for (const nb::handle reply : (*held)(ToBytes(tasks))) {
        const nb::bytes bytes(reply);
        replies.emplace_back(bytes.c_str(), bytes.size());
      }
    } catch (const nb::python_error& error) {
      Fail(sqlstate::kIo, "The workers failed, and nothing was committed: {}",
           nb::str(error.value()).c_str());
    }
    return replies;
  };
  return Workers{nb::cast<int>(workers.attr("count")), run};
}

}  // namespace tarn::python
