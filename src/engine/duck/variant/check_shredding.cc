#include "engine/duck/variant/check_shredding.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "encoding/parquet/fields.h"
#include "encoding/variant/value.h"

namespace tarn::duck {
namespace {

using parquet::Node;
using parquet::Thrift;

// Field ids and values from parquet.thrift.
enum Physical : uint8_t { kBoolean, kInt32, kInt64, kInt96, kFloat, kDouble, kBytes, kFixedBytes };
enum class Converted : uint8_t {
  kString = 0,
  kDecimal = 5,
  kDate = 6,
  kInt8 = 15,
  kInt16,
  kInt32,
  kInt64
};
enum class Logical : uint8_t {
  kString = 1,
  kDecimal = 5,
  kDate,
  kTime,
  kTimestamp,
  kInteger = 10,
  kUuid = 14
};
enum TimeUnit : uint8_t { kMicros = 2, kNanos };
constexpr int kTypeLength = 2;
constexpr int kPrecision = 8;
constexpr int kRepeated = 2;

bool IsTrue(const Thrift& parent, int id) {
  const Thrift* field = parent.Find(id);
  return field != nullptr && field->type == Thrift::kTrue;
}

bool HasUnit(const Thrift& time, TimeUnit unit) {
  const Thrift* units = time.Find(2);
  return units != nullptr && units->Find(unit) != nullptr;
}

bool IsDecimal(int64_t physical, int64_t precision) {
  return precision <= variant::kDecimalDigits && (physical == kInt32 || physical == kInt64 ||
                                                  physical == kBytes || physical == kFixedBytes);
}

bool IsListedLogicalType(const Thrift& element, int64_t physical, const Thrift& type) {
  if (type.id > UINT8_MAX || type.id < 0) return false;
  switch (static_cast<Logical>(type.id)) {
    case Logical::kString:
      return physical == kBytes;
    case Logical::kDecimal:
      return IsDecimal(physical, std::max(NumberOf(type, 2), NumberOf(element, kPrecision)));
    case Logical::kDate:
      return physical == kInt32;
    case Logical::kTime:
      return physical == kInt64 && !IsTrue(type, 1) && HasUnit(type, kMicros);
    case Logical::kTimestamp:
      return physical == kInt64 && (HasUnit(type, kMicros) || HasUnit(type, kNanos));
    case Logical::kInteger:
      return (physical == kInt32 || physical == kInt64) && IsTrue(type, 2);  // Field 2 is isSigned.
    case Logical::kUuid:
      return physical == kFixedBytes && NumberOf(element, kTypeLength) == 16;
  }
  return false;
}

bool IsListedType(const Thrift& element) {
  const int64_t physical = NumberOf(element, parquet::kPhysicalType);
  const Thrift* logical = element.Find(parquet::kLogicalType);
  if (logical != nullptr && !logical->children.empty())
    return IsListedLogicalType(element, physical, logical->children[0]);
  const int64_t converted = NumberOf(element, parquet::kConvertedType);
  if (converted < 0) return physical >= kBoolean && physical <= kBytes && physical != kInt96;
  if (converted > UINT8_MAX) return false;
  switch (static_cast<Converted>(converted)) {
    case Converted::kString:
      return physical == kBytes;
    case Converted::kDecimal:
      return IsDecimal(physical, NumberOf(element, kPrecision));
    case Converted::kDate:
    case Converted::kInt8:
    case Converted::kInt16:
    case Converted::kInt32:
      return physical == kInt32;
    case Converted::kInt64:
      return physical == kInt64;
  }
  return false;
}

bool IsRepeated(const Node& node) {
  return NumberOf(node.element(), parquet::kRepetition) == kRepeated;
}

bool IsPlainGroup(const Node& node) {
  return !node.children.empty() && node.element().Find(parquet::kConvertedType) == nullptr &&
         node.element().Find(parquet::kLogicalType) == nullptr;
}

// Validates the groups of one variant. Each `path` is a Parquet column path, for use in messages.
class Checker {
 public:
  bool all_required() const { return all_required_.value_or(false); }

  void CheckParts(const Node& group, const std::string& path, bool is_top) {
    std::set<std::string> names;
    for (const Node& part : group.children) {
      const std::string name = part.name();
      const std::string inner = path + "." + name;
      if (!names.insert(name).second || IsRepeated(part)) Refuse(inner, "is repeated");
      if (name == "typed_value") {
        CheckTyped(part, inner);
      } else if (name != "value" && (name != "metadata" || !is_top)) {
        Refuse(inner, "is not part of a variant");
      } else if (NumberOf(part.element(), parquet::kPhysicalType) != kBytes) {
        Refuse(inner, "is not binary");
      }
    }
    if (is_top && !names.contains("metadata")) Refuse(path, "has no metadata");
    if (!names.contains("value") && !names.contains("typed_value"))
      Refuse(path, "has neither a value nor a typed_value");
  }

 private:
  [[noreturn]] static void Refuse(const std::string& path, const char* problem) {
    variant::FailMalformed(Format("the column '{}' {}", path, problem));
  }

  void CheckTyped(const Node& typed, const std::string& path) {
    if (typed.is_list()) {
      const Node* list = typed.children.size() == 1 ? typed.children.data() : nullptr;
      if (list == nullptr || !IsRepeated(*list) || list->children.size() != 1)
        Refuse(path, "is not a list of three levels");
      CheckMember(list->children[0], path + "." + list->name());
    } else if (IsPlainGroup(typed)) {
      std::set<std::string> keys;
      for (const Node& field : typed.children) {
        if (!keys.insert(field.name()).second) Refuse(path + "." + field.name(), "is repeated");
        CheckMember(field, path);
      }
    } else if (!typed.children.empty() || !IsListedType(typed.element())) {
      Refuse(path, "has a type that shredding does not allow");
    }
  }

  // Checks a shredded field, or the element of a shredded array.
  void CheckMember(const Node& member, const std::string& parent) {
    const std::string path = parent + "." + member.name();
    if (!IsPlainGroup(member) || IsRepeated(member))
      Refuse(path, "is not a group of value and typed_value");
    all_required_ = all_required_.value_or(true) && member.is_required();
    CheckParts(member, path, false);
  }

  std::optional<bool> all_required_;  // Unset until a field or an element has been checked.
};

}  // namespace

bool CheckShreddedSchema(const Node& variant) {
  Checker checker;
  checker.CheckParts(variant, variant.name(), true);
  return checker.all_required();
}

}  // namespace tarn::duck
