#include "engine/spark/values/cell.h"

#include "base/error.h"
#include "engine/duck/variant/vectors.h"
#include "engine/spark/values/types.h"

namespace tarn::spark {
namespace {

using dd::PhysicalType;

constexpr int64_t kMicrosInDay = dd::Interval::MICROS_PER_DAY;

// Spark takes -0.0 for 0.0, and all NaNs for one value above infinity.
uint64_t SortableBits(double number) {
  if (std::isnan(number)) return UINT64_MAX;
  const auto bits = std::bit_cast<uint64_t>(number + 0.0);
  return (bits >> 63) != 0 ? ~bits : bits | uint64_t{1} << 63;
}

}  // namespace

Int128 Cell::integer() const {
  switch (type().InternalType()) {
    case PhysicalType::BOOL:
    case PhysicalType::INT8:
      return Get<int8_t>();
    case PhysicalType::INT16:
      return Get<int16_t>();
    case PhysicalType::INT32:
      return Get<int32_t>();
    case PhysicalType::INT64:
      return Get<int64_t>();
    case PhysicalType::INTERVAL: {
      const auto& interval = Get<dd::interval_t>();
      return interval.months + Int128{interval.days} * kMicrosInDay + interval.micros;
    }
    default:
      return FromHuge(Get<dd::hugeint_t>());
  }
}

void Slot::SetInteger(Int128 number) const {
  const auto small = static_cast<int64_t>(number);
  switch (type().InternalType()) {
    case PhysicalType::BOOL:
    case PhysicalType::INT8:
      return Set(static_cast<int8_t>(small));
    case PhysicalType::INT16:
      return Set(static_cast<int16_t>(small));
    case PhysicalType::INT32:
      return Set(static_cast<int32_t>(small));
    case PhysicalType::INT64:
      return Set(small);
    case PhysicalType::INTERVAL:
      if (IntervalFields::Of(type()).counts_months())
        return Set(dd::interval_t{.months = static_cast<int32_t>(small)});
      return Set(dd::interval_t{.days = static_cast<int32_t>(small / kMicrosInDay),
                                .micros = small % kMicrosInDay});
    default:
      return Set(ToHuge(number));
  }
}

void Slot::SetVariant(const variant::Variant& variant) const {
  Set(duck::AddNestedVariant(*vector_, variant));
}

void Slot::SetVariant(std::string_view metadata, std::string_view value) const {
  Set(duck::AddVariant(*vector_, metadata, value));
}

void Slot::SetReal(double number) const {
  type().id() == LogicalTypeId::FLOAT ? Set(static_cast<float>(number)) : Set(number);
}

void Slot::Copy(const Cell& value) const {
  if (value.is_null()) return SetNull();
  switch (type().InternalType()) {
    case PhysicalType::VARCHAR:
      return SetText(value.text());
    case PhysicalType::FLOAT:
    case PhysicalType::DOUBLE:
      return SetReal(value.real());
    case PhysicalType::LIST:
      StartList();
      for (const Cell& element : value.elements()) Append().Copy(element);
      return;
    case PhysicalType::STRUCT:
      StartStruct();
      for (size_t i = 0; i < value.field_count(); ++i) Field(i).Copy(value.field(i));
      return;
    default:
      return SetInteger(value.integer());
  }
}

void Slot::StartList() const { Set(dd::list_entry_t(dd::ListVector::GetListSize(*vector_), 0)); }

Slot Slot::Append() const {
  dd::list_entry_t& entry = FlatVector::GetDataMutableUnsafe<dd::list_entry_t>(*vector_)[row_];
  const idx_t end = entry.offset + entry.length + 1;
  if (end > kMostElements) {
    Fail(sqlstate::kLimit, "The arrays of one batch of rows would have more than {} elements",
         kMostElements);
  }
  dd::ListVector::Reserve(*vector_, end);
  dd::ListVector::SetListSize(*vector_, end);
  ++entry.length;
  return {dd::ListVector::GetChildMutable(*vector_), end - 1};
}

const Slot& Slot::StartStruct() const {
  FlatVector::SetNull(*vector_, row_, false);
  return *this;
}

Slot Slot::Field(size_t position) const {
  return {dd::StructVector::GetEntries(*vector_)[position], row_};
}

void AppendSortKey(const Cell& value, std::string& key) {
  key += value.is_null() ? '\1' : '\2';
  if (value.is_null()) return;
  switch (value.type().InternalType()) {
    case PhysicalType::VARCHAR:
      for (const char byte : value.text()) {
        key += byte;
        if (byte == '\0') key += '\xFF';
      }
      key.append(2, '\0');
      return;
    case PhysicalType::FLOAT:
    case PhysicalType::DOUBLE:
      return AppendBig(key, SortableBits(value.real()), sizeof(double));
    case PhysicalType::LIST:
      for (const Cell& element : value.elements()) AppendSortKey(element, key);
      key += '\0';
      return;
    case PhysicalType::STRUCT:
      for (size_t i = 0; i < value.field_count(); ++i) AppendSortKey(value.field(i), key);
      return;
    default: {
      const size_t first = key.size();
      AppendBig(key, value.integer(), dd::GetTypeIdSize(value.type().InternalType()));
      key[first] ^= '\x80';
    }
  }
}

std::string SortKey(const Cell& value) {
  std::string key;
  AppendSortKey(value, key);
  return key;
}

}  // namespace tarn::spark
