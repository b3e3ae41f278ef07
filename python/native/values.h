#pragma once

#include <nanobind/nanobind.h>

#include "tarn/datum.h"

namespace tarn::python {

namespace nb = nanobind;

// Converts between Python objects and Datums. The GIL must be held to make, use or destroy it.
class Values {
 public:
  nb::object ToPython(const Datum& datum, const DataType& type) const;
  Datum FromPython(nb::handle value, int depth = 0) const;

 private:
  struct ToPythonVisitor;

  std::vector<Datum> Items(nb::handle values, int depth) const;
  Datum Timestamp(nb::handle value) const;
  int64_t Micros(nb::handle span) const;

  const nb::object module_ = nb::module_::import_("tarn._values");
  const nb::object date_ = module_.attr("date");
  const nb::object datetime_ = module_.attr("datetime");
  const nb::object time_ = module_.attr("time");
  const nb::object timedelta_ = module_.attr("timedelta");
  const nb::object decimal_ = module_.attr("Decimal");
  const nb::object uuid_ = module_.attr("UUID");
  const nb::object interval_ = module_.attr("Interval");
  const nb::object epoch_ = module_.attr("EPOCH");
  const nb::object utc_epoch_ = module_.attr("UTC_EPOCH");
};

}  // namespace tarn::python
