#include "api/values/datums.h"

#include "api/values/json_values.h"
#include "base/error.h"
#include "engine/duck/types/data_types.h"

namespace tarn::api {
namespace {

using Datums = std::vector<Datum>;

template <typename Stored, typename Make>
Datums Each(const Vector& values, const Make& make) {
  Datums datums(values.size());
  size_t row = 0;
  for (const auto& entry : values.Values<Stored>()) {
    if (entry.IsValid()) datums[row].value = make(entry.GetValue());
    ++row;
  }
  return datums;
}

template <typename Wrapper>
Datums Texts(const Vector& values) {
  return Each<string_t>(values, [](const string_t& text) { return Wrapper{text.GetString()}; });
}

Datums Timestamps(ClientContext& context, Vector& values, const DataType& type) {
  const bool is_utc = type.id == DataType::kTimestampTz;
  const LogicalTypeId id = values.GetType().id();
  if (id != LogicalTypeId::TIMESTAMP_NS && id != LogicalTypeId::TIMESTAMP_TZ_NS) {
    return Each<int64_t>(CastTo(context, values, duck::ToDuck(type)),
                         [&](int64_t micros) { return Datum::Timestamp{micros, is_utc}; });
  }
  // A cast would round, and so could change the day.
  return Each<int64_t>(values, [&](int64_t nanos) {
    const bool is_infinite = nanos == INT64_MAX || nanos == -INT64_MAX;
    return Datum::Timestamp{is_infinite ? nanos : nanos / 1000 - (nanos % 1000 < 0 ? 1 : 0),
                            is_utc};
  });
}

Datums Slice(const Datums& all, const dd::list_entry_t& entry) {
  return {all.begin() + entry.offset, all.begin() + entry.offset + entry.length};
}

Datums Lists(ClientContext& context, Vector& values) {
  if (values.GetType().id() == LogicalTypeId::ARRAY) {
    Vector lists =
        CastTo(context, values, LogicalType::LIST(dd::ArrayType::GetChildType(values.GetType())));
    return Lists(context, lists);
  }
  const Datums items = ToDatums(context, dd::ListVector::GetChildMutable(values));
  return Each<dd::list_entry_t>(
      values, [&](const auto& entry) { return Datum::List{Slice(items, entry)}; });
}

Datums Maps(ClientContext& context, Vector& values) {
  const Datums keys = ToDatums(context, dd::MapVector::GetKeys(values));
  const Datums items = ToDatums(context, dd::MapVector::GetValues(values));
  return Each<dd::list_entry_t>(values, [&](const auto& entry) {
    return Datum::Map{Slice(keys, entry), Slice(items, entry)};
  });
}

Datums Structs(ClientContext& context, Vector& values) {
  Datum::Struct blank;
  for (const auto& field : dd::StructType::GetChildTypes(values.GetType())) {
    if (values.GetType().id() == LogicalTypeId::STRUCT)
      blank.names.push_back(field.first.GetIdentifierName());
  }
  Datums structs(values.size(), Datum{blank});
  for (Vector& field : dd::StructVector::GetEntries(values)) {
    Datums column = ToDatums(context, field);
    for (size_t row = 0; row < structs.size(); ++row)
      std::get<Datum::Struct>(structs[row].value).values.push_back(std::move(column[row]));
  }
  for (size_t row = 0; row < structs.size(); ++row) {
    if (FlatVector::IsNull(values, row)) structs[row] = {};
  }
  return structs;
}

}  // namespace

Datums ToDatums(ClientContext& context, Vector& values) {
  if (values.size() == 0) return {};
  values.Flatten();
  const DataType type = duck::ToDataType(values.GetType());
  switch (type.id) {
    case DataType::kBoolean:
      return Each<bool>(values, std::identity());
    case DataType::kSmallInt:
    case DataType::kInteger:
    case DataType::kBigInt:
      return Each<int64_t>(CastTo(context, values, LogicalType::BIGINT), std::identity());
    case DataType::kFloat:
      return Each<float>(values, [](double number) { return number; });
    case DataType::kDouble:
      return Each<double>(values, std::identity());
    case DataType::kDecimal:
      return Each<string_t>(ToText(context, values), [](const string_t& text) {
        return Datum::Decimal{WithLeadingZero(View(text))};
      });
    case DataType::kBlob:
      return Texts<Datum::Blob>(values);
    case DataType::kUuid:
      return Texts<Datum::Uuid>(ToText(context, values));
    case DataType::kJson:
    case DataType::kVariant:
      return Texts<Datum::Json>(ToText(context, values));
    case DataType::kDate:
      return Each<int32_t>(values, [](int32_t days) { return Datum::Date{days}; });
    case DataType::kTime: {
      const int64_t per_micro = values.GetType().id() == LogicalTypeId::TIME_NS ? 1000 : 1;
      return Each<int64_t>(values, [&](int64_t units) { return Datum::Time{units / per_micro}; });
    }
    case DataType::kTimestamp:
    case DataType::kTimestampTz:
      return Timestamps(context, values, type);
    case DataType::kInterval:
      return Each<dd::interval_t>(values, [](const dd::interval_t& span) {
        return Datum::Interval{span.months, span.days, span.micros};
      });
    case DataType::kList:
      return Lists(context, values);
    case DataType::kMap:
      return Maps(context, values);
    case DataType::kStruct:
      return Structs(context, values);
    default:
      return Texts<std::string>(ToText(context, values));
  }
}

}  // namespace tarn::api
