#include "api/values/parameters.h"

#include <duckdb/common/exception/conversion_exception.hpp>

#include "base/limits.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/data_types.h"

namespace tarn::api {
namespace {

// Converts a Datum, with any nested values, to a DuckDB value.
class Converter {
 public:
  explicit Converter(ClientContext& context) : context_(context) {}

  Value Convert(const Datum& datum) {
    if (++depth_ > limits::kTypeDepth)
      Fail(sqlstate::kLimit, "The value nests deeper than {} levels", limits::kTypeDepth);
    Value value = std::visit(*this, datum.value);
    --depth_;
    return value;
  }

  Value Cast(const Value& value, const LogicalType& type) const {
    if (value.type() == type) return value;
    if (value.IsNull()) return Value(type);
    dd::optional<Value> cast;
    std::string why;
    duck::InTransaction(context_, [&] { cast = value.TryCastAs(context_, type, &why); });
    if (!cast) throw dd::ConversionException(why);
    return *cast;
  }

  Value operator()(std::monostate) const { return Value(); }
  Value operator()(bool flag) const { return Value::BOOLEAN(flag); }
  Value operator()(int64_t number) const {
    return std::in_range<int32_t>(number) ? Value::INTEGER(number) : Value::BIGINT(number);
  }
  Value operator()(double number) const { return Value::DOUBLE(number); }
  Value operator()(const std::string& text) const {
    if (!IsUtf8(text)) Fail(sqlstate::kBadEncoding, "The value is not UTF-8 text");
    return Value(text);
  }
  Value operator()(const Datum::Decimal& number) const { return duck::ToDecimal(number.text); }
  Value operator()(const Datum::Blob& blob) const { return Value::BLOB_RAW(blob.bytes); }
  Value operator()(const Datum::Uuid& id) const {
    return Cast((*this)(id.text), LogicalType::UUID);
  }
  Value operator()(const Datum::Json& json) const {
    return Cast((*this)(json.text), LogicalType::JSON());
  }
  Value operator()(Datum::Date date) const {
    CheckRange(date.days != INT32_MIN);
    return Value::DATE(dd::date_t(date.days));
  }
  Value operator()(Datum::Timestamp time) const {
    CheckRange(time.micros != INT64_MIN);
    return time.is_utc ? Value::TIMESTAMPTZ(dd::timestamp_tz_t(time.micros))
                       : Value::TIMESTAMP(dd::timestamp_t(time.micros));
  }
  Value operator()(Datum::Time time) const {
    CheckRange(time.micros >= 0 && time.micros <= kNanosPerDay / kNanosPerMicro);
    return Value::TIME(dd::dtime_t(time.micros));
  }
  Value operator()(Datum::Interval span) const {
    return Value::INTERVAL(span.months, span.days, span.micros);
  }
  Value operator()(const Datum::List& list) {
    auto [type, items] = ConvertToCommonType(list.items);
    return Value::LIST(type, std::move(items));
  }
  Value operator()(const Datum::Map& map) {
    if (map.keys.size() != map.values.size())
      Fail(sqlstate::kBadParameter, "A map needs a value for each key");
    auto [key_type, keys] = ConvertToCommonType(map.keys);
    auto [value_type, values] = ConvertToCommonType(map.values);
    return Value::MAP(key_type, value_type, std::move(keys), std::move(values));
  }
  Value operator()(const Datum::Struct& record) {
    if (record.values.empty() || record.names.size() != record.values.size())
      Fail(sqlstate::kBadParameter, "A struct needs a field, and a name for each");
    dd::child_list_t<Value> fields;
    for (size_t i = 0; i < record.names.size(); ++i)
      fields.emplace_back((*this)(record.names[i]).ToString(), Convert(record.values[i]));
    return Value::STRUCT(std::move(fields));
  }

 private:
  static void CheckRange(bool holds) {
    if (!holds) Fail(sqlstate::kOverflow, "The value is out of range");
  }

  // Converts a collection's elements to their common type. Fails if that would change a value.
  std::pair<LogicalType, dd::vector<Value>> ConvertToCommonType(const std::vector<Datum>& datums) {
    LogicalType type = LogicalType::SQLNULL;
    dd::vector<Value> values;
    for (const Datum& datum : datums) {
      const LogicalType next = values.emplace_back(Convert(datum)).type();
      if (next != type && !LogicalType::TryGetMaxLogicalType(context_, type, next, type)) {
        Fail(sqlstate::kTypeMismatch, "The value mixes {} and {} in one collection",
             type.ToString(), next.ToString());
      }
    }
    for (Value& value : values) {
      const Value given = std::exchange(value, Cast(value, type));
      if (given.type() != type && !Value::NotDistinctFrom(Cast(value, given.type()), given))
        Fail(sqlstate::kBadCast, "{} would change if cast to {}, the common type of its collection",
             given.ToString(), type.ToString());
    }
    return {type, std::move(values)};
  }

  ClientContext& context_;
  int depth_ = 0;
};

// Whether `value` is to be cast to the declared `type`. An unknown type asks for no cast, and a
// decimal without a precision keeps the precision of its value.
bool NeedsCast(const DataType& type, const Value& value) {
  if (type.id == DataType::kList && !type.children.empty())
    return NeedsCast(type.children[0], value);
  return type.id != DataType::kUnknown &&
         (type.id != DataType::kDecimal || type.precision > 0 || value.IsNull());
}

}  // namespace

Value ToParameter(ClientContext& context, const Datum& datum, const DataType& declared) {
  Converter converter(context);
  Value value = converter.Convert(datum);
  if (NeedsCast(declared, value)) return converter.Cast(value, duck::ToDuck(declared));
  return value;
}

}  // namespace tarn::api
