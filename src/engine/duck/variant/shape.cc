#include "engine/duck/variant/shape.h"

#include "base/limits.h"
#include "base/numbers.h"
#include "base/text.h"
#include "engine/duck/variant/primitives.h"

namespace tarn::duck {
namespace {

using variant::Kind;

// A field is common if one document in this many has it.
constexpr size_t kCommon = 10;
constexpr size_t kMostAutomatic = 64;

// What was seen at one place in the documents.
struct Census {
  void Add(const variant::Variant& variant, bool adds_keys, size_t depth) {
    const variant::Value& value = variant.value;
    if (const auto type = ShreddedTypeOf(value)) {
      const auto known =
          std::ranges::find(primitives, *type, &std::pair<LogicalType, size_t>::first);
      ++(known != primitives.end() ? *known : primitives.emplace_back(*type, 0)).second;
    }
    if (value.kind() != Kind::kObject || depth == limits::kShreddedDepth) return;
    ++objects;
    const variant::Container object(value);
    object.ForEach([&](uint32_t i, const variant::Value& part) {
      const std::string_view key = variant::CheckedText(variant.metadata.Key(object.IdAt(i)));
      auto field = fields.find(key);
      // An object of very many keys is a map, whose keys are data.
      if (field == fields.end() && adds_keys && !key.empty() && key.size() <= limits::kNameBytes &&
          fields.size() < 4 * limits::kShreddedPaths) {
        field = fields.emplace(key, Census()).first;
      }
      if (field != fields.end()) field->second.Add({variant.metadata, part}, adds_keys, depth + 1);
    });
  }

  std::pair<LogicalType, size_t> Commonest() const {
    if (primitives.empty()) return {};
    return *std::ranges::max_element(primitives, {}, &std::pair<LogicalType, size_t>::second);
  }

  std::vector<std::pair<LogicalType, size_t>> primitives;
  size_t objects = 0;
  std::map<std::string, Census, std::less<>> fields;
};

ShreddedShape Named(const Census& census) {
  ShreddedShape shape;
  for (const auto& [key, field] : census.fields) shape.fields.emplace_back(Named(field)).key = key;
  if (census.fields.empty() && !census.primitives.empty())
    shape.primitive = census.Commonest().first;
  return shape;
}

// Takes the places where at least `least` values agree, while there is `room`.
ShreddedShape Common(const Census& census, size_t least, size_t& room) {
  ShreddedShape shape;
  if (const auto [type, count] = census.Commonest(); count > census.objects) {
    if (count < least || room == 0) return shape;
    --room;
    shape.primitive = type;
    return shape;
  }
  // Some readers cannot tell columns apart by case alone.
  std::set<std::string> taken;
  for (const auto& [key, field] : census.fields) {
    if (taken.contains(Lower(key))) continue;
    ShreddedShape inner = Common(field, least, room);
    if (!inner.is_shredded()) continue;
    taken.insert(Lower(key));
    shape.fields.emplace_back(std::move(inner)).key = key;
  }
  return shape;
}

}  // namespace

std::optional<LogicalType> ShreddedTypeOf(const variant::Value& value) {
  constexpr int kNarrowDigits = 18;
  if (value.is_integer()) return LogicalType::BIGINT;
  if (value.is_decimal()) {
    const auto [unscaled, scale] = value.AsDecimal();
    const Int128 limit = PowerOfTen(kNarrowDigits);
    const bool is_narrow = scale <= kNarrowDigits && unscaled < limit && unscaled > -limit;
    return LogicalType::DECIMAL(is_narrow ? kNarrowDigits : variant::kDecimalDigits, scale);
  }
  if (value.kind() == Kind::kNull || value.kind() > Kind::kString) return std::nullopt;
  return TypeOf(value);
}

ShreddedShape ChooseShape(const table::Shredding& shredding, std::span<const std::string> sample) {
  if (!shredding.is_on()) return {};
  Census census;
  for (const std::vector<std::string>& path : shredding.paths) {
    Census* place = &census;
    for (const std::string& key : path) place = &place->fields[key];
  }
  for (const std::string& joined : sample) {
    census.Add(variant::Variant::FromJoined(joined), shredding.is_automatic, 0);
  }
  if (!shredding.is_automatic) return Named(census);

  // If there are too many common fields, the rarer ones give way.
  for (size_t tenths = 1;; ++tenths) {
    size_t room = kMostAutomatic;
    ShreddedShape shape = Common(census, (sample.size() * tenths + kCommon - 1) / kCommon, room);
    if (room > 0 || tenths == kCommon - 1) return shape;
  }
}

}  // namespace tarn::duck
