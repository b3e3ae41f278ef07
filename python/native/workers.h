#pragma once

#include <nanobind/nanobind.h>

#include <optional>

#include "tarn/workers.h"

namespace tarn::python {

// Converts each string to a Python bytes object.
nanobind::list ToBytes(const std::vector<std::string>& strings);

// Wraps a tarn.Workers object for the C++ API. Returns nullopt for None.
std::optional<Workers> ToWorkers(nanobind::handle workers);

}  // namespace tarn::python
