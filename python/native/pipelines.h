#pragma once

#include <nanobind/nanobind.h>

namespace tarn::python {

// Adds the class Pipeline to the native module.
void BindPipelines(nanobind::module_& module);

}  // namespace tarn::python
