#include "values.h"

#include <nanobind/stl/string.h>

#include "base/error.h"
#include "base/limits.h"

namespace tarn::python {
namespace {

constexpr int64_t kMicrosPerDay = 86'400'000'000;
// The first day of year 1 and the last of year 9999, Python's range, in days since 1970.
constexpr int64_t kFirstDay = -719'162;
constexpr int64_t kLastDay = 2'932'896;

void CheckInPythonRange(bool is_in_range) {
  if (is_in_range) return;
  Fail(sqlstate::kOverflow,
       "A date or a time is outside what Python's types hold. Cast it to STRING, or read it as "
       "Arrow.");
}

std::string Utf8(nb::handle text) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw nb::python_error();
  return {bytes, static_cast<size_t>(size)};
}

}  // namespace

struct Values::ToPythonVisitor {
  nb::object operator()(std::monostate) const { return nb::none(); }
  nb::object operator()(bool flag) const { return nb::bool_(flag); }
  nb::object operator()(int64_t number) const { return nb::int_(number); }
  nb::object operator()(double number) const { return nb::float_(number); }
  nb::object operator()(const std::string& text) const { return nb::str(text.data(), text.size()); }
  nb::object operator()(const Datum::Json& json) const { return (*this)(json.text); }
  nb::object operator()(const Datum::Uuid& id) const { return values.uuid_(id.text); }
  nb::object operator()(const Datum::Blob& blob) const {
    return nb::bytes(blob.bytes.data(), blob.bytes.size());
  }
  nb::object operator()(const Datum::Decimal& number) const {
    if (type.precision == 0) return nb::int_((*this)(number.text));
    return values.decimal_(number.text);
  }
  nb::object operator()(Datum::Date date) const {
    CheckInPythonRange(date.days >= kFirstDay && date.days <= kLastDay);
    return values.date_.attr("fromordinal")(date.days - kFirstDay + 1);
  }
  nb::object operator()(Datum::Timestamp time) const {
    CheckInPythonRange(time.micros >= kFirstDay * kMicrosPerDay &&
                       time.micros < (kLastDay + 1) * kMicrosPerDay);
    return (time.is_utc ? values.utc_epoch_ : values.epoch_) + values.timedelta_(0, 0, time.micros);
  }
  nb::object operator()(Datum::Time time) const {
    CheckInPythonRange(time.micros < kMicrosPerDay);
    return (*this)(Datum::Timestamp{time.micros, false}).attr("time")();
  }
  nb::object operator()(Datum::Interval span) const {
    constexpr int32_t kMaxDays = 800'000'000;  // Leaves room in a timedelta for any microseconds.
    if (span.months == 0 && span.days > -kMaxDays && span.days < kMaxDays)
      return values.timedelta_(span.days, 0, span.micros);
    return values.interval_(span.months, span.days, span.micros);
  }
  nb::object operator()(const Datum::List& list) const {
    nb::list items;
    for (const Datum& item : list.items) items.append(values.ToPython(item, type.children[0]));
    return std::move(items);
  }
  nb::object operator()(const Datum::Struct& record) const {
    nb::list items;
    for (size_t i = 0; i < record.values.size(); ++i)
      items.append(values.ToPython(record.values[i], type.children[i]));
    if (record.names.empty()) return nb::tuple(items);
    nb::dict fields;
    for (size_t i = 0; i < record.names.size(); ++i) fields[(*this)(record.names[i])] = items[i];
    return std::move(fields);
  }
  nb::object operator()(const Datum::Map& map) const {
    nb::list pairs;
    for (size_t i = 0; i < map.keys.size(); ++i) {
      pairs.append(nb::make_tuple(values.ToPython(map.keys[i], type.children[0]),
                                  values.ToPython(map.values[i], type.children[1])));
    }
    // Keep a list of pairs if the keys are nested, or if Python finds two keys equal.
    if (type.children[0].id >= DataType::kList) return std::move(pairs);
    const nb::object entries = nb::handle(reinterpret_cast<PyObject*>(&PyDict_Type))(pairs);
    return nb::len(entries) == pairs.size() ? entries : nb::object(pairs);
  }

  const Values& values;
  const DataType& type;
};

nb::object Values::ToPython(const Datum& datum, const DataType& type) const {
  return std::visit(ToPythonVisitor{*this, type}, datum.value);
}

Datum Values::FromPython(nb::handle value, int depth) const {
  if (depth > limits::kTypeDepth)
    Fail(sqlstate::kLimit, "A parameter nests deeper than {} levels", limits::kTypeDepth);
  if (value.is_none()) return {};
  if (PyBool_Check(value.ptr())) return {value.is(Py_True)};
  if (PyFloat_Check(value.ptr())) return {PyFloat_AsDouble(value.ptr())};
  if (PyUnicode_Check(value.ptr())) return {Utf8(value)};
  if (PyLong_Check(value.ptr())) {
    int overflow = 0;
    const int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
    return overflow == 0 ? Datum{number} : Datum{Datum::Decimal{Utf8(nb::str(nb::int_(value)))}};
  }
  if (PyBytes_Check(value.ptr())) {
    const auto bytes = nb::borrow<nb::bytes>(value);
    return {Datum::Blob{{bytes.c_str(), bytes.size()}}};
  }
  if (nb::isinstance(value, decimal_)) return {Datum::Decimal{Utf8(nb::str(value))}};
  if (nb::isinstance(value, date_) || nb::isinstance(value, time_)) return Timestamp(value);
  if (nb::isinstance(value, uuid_)) return {Datum::Uuid{Utf8(nb::str(value))}};
  if (nb::isinstance(value, module_.attr("Json"))) return {Datum::Json{Utf8(value.attr("text"))}};
  if (nb::isinstance(value, interval_)) {
    return {Datum::Interval{nb::cast<int32_t>(value[0]), nb::cast<int32_t>(value[1]),
                            nb::cast<int64_t>(value[2])}};
  }
  if (nb::isinstance(value, timedelta_)) {
    const auto days = nb::cast<int32_t>(value.attr("days"));
    return {Datum::Interval{0, days, Micros(value - timedelta_(days))}};
  }
  if (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()))
    return {Datum::List{Items(value, depth)}};
  if (!PyDict_Check(value.ptr()))
    return FromPython(module_.attr("to_supported_type")(value), depth + 1);
  Datum::Map map{Items(value, depth), Items(value.attr("values")(), depth)};
  std::vector<std::string> names;
  for (const Datum& key : map.keys) {
    if (const auto* name = std::get_if<std::string>(&key.value)) names.push_back(*name);
  }
  if (names.empty() || names.size() < map.keys.size()) return {std::move(map)};
  return {Datum::Struct{std::move(names), std::move(map.values)}};
}

std::vector<Datum> Values::Items(nb::handle values, int depth) const {
  std::vector<Datum> items;
  for (const nb::handle item : values) items.push_back(FromPython(item, depth + 1));
  return items;
}

Datum Values::Timestamp(nb::handle value) const {
  if (value.not_equal(value)) return {};  // pandas.NaT is unequal to itself.
  if (!nb::hasattr(value, "utcoffset"))
    return {Datum::Date{
        static_cast<int32_t>(nb::cast<int32_t>(value.attr("toordinal")()) + kFirstDay - 1)}};
  const bool is_zoned = !value.attr("utcoffset")().is_none();
  if (!nb::isinstance(value, time_))
    return {Datum::Timestamp{Micros(value - (is_zoned ? utc_epoch_ : epoch_)), is_zoned}};
  if (is_zoned) Fail(sqlstate::kUnsupported, "A time of day with a zone cannot be a parameter");
  return {Datum::Time{Micros(datetime_.attr("combine")(epoch_, value) - epoch_)}};
}

int64_t Values::Micros(nb::handle span) const {
  return nb::cast<int64_t>(span.floor_div(timedelta_(0, 0, 1)));
}

}  // namespace tarn::python
