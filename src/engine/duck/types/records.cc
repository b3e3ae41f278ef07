#include "engine/duck/types/records.h"

#include "base/error.h"
#include "engine/duck/types/types.h"
#include "format/table/schema/literal_text.h"

namespace tarn::duck {
namespace {

Json Scalar(const Vector& vector, idx_t row) {
  const LogicalType& type = vector.GetType();
  if (type.id() == LogicalTypeId::VARCHAR) return View(FlatVector::GetData<string_t>(vector)[row]);
  const Value value = vector.GetValue(row);
  if (type.id() == LogicalTypeId::BOOLEAN) return value.GetValue<bool>();
  if (type.IsIntegral()) return value.GetValue<int64_t>();
  if (type.IsNumeric()) return value.GetValue<double>();
  if (!type.IsTemporal() || type.id() == LogicalTypeId::TIMESTAMP_MS ||
      type.id() == LogicalTypeId::INTERVAL)
    return nullptr;
  return table::FormatLiteral(ToLiteral(value), ToField("", type).type);
}

void StoreCollection(const Json& json, Vector& vector, idx_t row) {
  const bool is_map = vector.GetType().id() == LogicalTypeId::MAP;
  if (!json.empty() && json.is_object() != is_map)
    Fail(sqlstate::kCorrupt, "an action has a member of the wrong type");
  idx_t next = dd::ListVector::GetListSize(vector);
  FlatVector::GetDataMutable<dd::list_entry_t>(vector)[row] = {next, json.size()};
  dd::ListVector::Reserve(vector, next + json.size());
  dd::ListVector::SetListSize(vector, next + json.size());
  for (const auto& [key, value] : json.items()) {
    if (is_map) Store(dd::MapVector::GetKeys(vector), next, key);
    StoreRecord(&value,
                is_map ? dd::MapVector::GetValues(vector) : dd::ListVector::GetChildMutable(vector),
                next++);
  }
}

}  // namespace

Json RecordAt(const Vector& vector, idx_t row) {
  if (FlatVector::IsNull(vector, row)) return nullptr;
  const LogicalType& type = vector.GetType();
  if (type.id() == LogicalTypeId::STRUCT) {
    Json object = Json::object();
    const auto& children = dd::StructVector::GetEntries(vector);
    auto& members = object.get_ref<Json::object_t&>();
    members.reserve(std::ranges::count_if(
        children, [&](const Vector& child) { return !FlatVector::IsNull(child, row); }));
    for (size_t i = 0; i < children.size(); ++i) {
      Json member = RecordAt(children[i], row);
      if (!member.is_null())
        members[dd::StructType::GetChildName(type, i).GetIdentifierName()] = std::move(member);
    }
    return object;
  }
  if (type.id() != LogicalTypeId::MAP && type.id() != LogicalTypeId::LIST)
    return Scalar(vector, row);
  const dd::list_entry_t entry = FlatVector::GetData<dd::list_entry_t>(vector)[row];
  Json items = type.id() == LogicalTypeId::MAP ? Json::object() : Json::array();
  for (idx_t i = entry.offset; i < entry.offset + entry.length; ++i) {
    if (items.is_array()) {
      items.push_back(RecordAt(dd::ListVector::GetChild(vector), i));
    } else if (const Json key = RecordAt(dd::MapVector::GetKeys(vector), i); key.is_string()) {
      items[key.get<std::string>()] = RecordAt(dd::MapVector::GetValues(vector), i);
    }
  }
  return items;
}

TextFinder::TextFinder(const Vector& records, std::span<const std::string> route) {
  const Vector* reached = &records;
  for (; !route.empty() && reached->GetType().id() == LogicalTypeId::STRUCT;
       route = route.subspan(1)) {
    const auto& fields = dd::StructType::GetChildTypes(reached->GetType());
    const auto field = std::ranges::find(
        fields, route[0], [](const auto& child) { return child.first.GetIdentifierName(); });
    if (field == fields.end()) return;
    reached = &dd::StructVector::GetEntries(*reached)[field - fields.begin()];
  }
  const LogicalType text = LogicalType::VARCHAR;
  if (route.empty() && reached->GetType().IsIntegral()) {
    digits_ = std::make_unique<Vector>(text, reached->size());
    Vector numbers = Vector::Ref(*reached);
    dd::VectorOperations::DefaultCast(numbers, *digits_, reached->size());
    reached = digits_.get();
  }
  if (route.empty() && reached->GetType() == text) texts_ = reached;
  if (route.size() != 1 || reached->GetType() != LogicalType::MAP(text, text)) return;
  maps_ = reached;
  texts_ = &dd::MapVector::GetValues(*maps_);
  key_ = route[0];
}

std::optional<std::string_view> TextFinder::At(idx_t row) const {
  const auto text_at = [](const Vector& texts, idx_t position) -> std::optional<std::string_view> {
    if (FlatVector::IsNull(texts, position)) return std::nullopt;
    return View(FlatVector::GetData<string_t>(texts)[position]);
  };
  if (maps_ == nullptr) return texts_ != nullptr ? text_at(*texts_, row) : std::nullopt;
  if (FlatVector::IsNull(*maps_, row)) return std::nullopt;
  const auto [offset, length] = FlatVector::GetData<dd::list_entry_t>(*maps_)[row];
  for (idx_t i = offset; i < offset + length; ++i) {
    if (text_at(dd::MapVector::GetKeys(*maps_), i) == key_) return text_at(*texts_, i);
  }
  return std::nullopt;
}

void StoreRecord(const Json* json, Vector& vector, idx_t row) {
  if (json == nullptr || json->is_null()) return FlatVector::SetNull(vector, row, true);
  const LogicalType& type = vector.GetType();
  switch (type.id()) {
    case LogicalTypeId::STRUCT: {
      auto& children = dd::StructVector::GetEntries(vector);
      for (size_t i = 0; i < children.size(); ++i) {
        StoreRecord(FindMember(*json, dd::StructType::GetChildName(type, i).GetIdentifierName()),
                    children[i], row);
      }
      return;
    }
    case LogicalTypeId::MAP:
    case LogicalTypeId::LIST:
      return StoreCollection(*json, vector, row);
    case LogicalTypeId::VARCHAR:
      return Store(vector, row, json->is_string() ? json->get<std::string>() : json->dump());
    case LogicalTypeId::BOOLEAN:
      return StoreInteger(vector, row, As<bool>(*json, "a flag") ? 1 : 0);
    default:
      return StoreInteger(vector, row, As<int64_t>(*json, "a number"));
  }
}

}  // namespace tarn::duck
