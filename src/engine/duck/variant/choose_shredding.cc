#include "engine/duck/variant/choose_shredding.h"

#include "base/limits.h"
#include "base/numbers.h"
#include "base/text.h"
#include "engine/duck/variant/primitives.h"

namespace tarn::duck {
namespace {

using variant::VariantKind;

// A field is common if at least one document in this many has the field.
constexpr size_t kCommon = 10;
constexpr size_t kMaxAutomaticPaths = 64;

// Counts the types that the sampled documents have at one path, and at the paths below it.
struct TypeCounts {
  void Add(const variant::Variant& variant, bool adds_keys, size_t depth) {
    const variant::Value& value = variant.value;
    if (const auto type = ShreddedTypeOf(value)) {
      const auto known =
          std::ranges::find(primitives, *type, &std::pair<LogicalType, size_t>::first);
      ++(known != primitives.end() ? *known : primitives.emplace_back(*type, 0)).second;
    }
    if (value.kind() != VariantKind::kObject || depth == limits::kShreddedDepth) return;
    ++objects;
    const variant::Container object(value);
    object.ForEach([&](uint32_t i, const variant::Value& part) {
      const std::string_view key = variant::CheckedText(variant.metadata.Key(object.IdAt(i)));
      auto field = fields.find(key);
      // Stop adding keys at some point: an object with very many keys is a map, whose keys are
      // data.
      if (field == fields.end() && adds_keys && !key.empty() && key.size() <= limits::kNameBytes &&
          fields.size() < 4 * limits::kShreddedPaths) {
        field = fields.emplace(key, TypeCounts()).first;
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
  std::map<std::string, TypeCounts, std::less<>> fields;
};

// Shreds every path in `counts`, which has only the paths that the user named.
ShreddingSchema ShredNamedPaths(const TypeCounts& counts) {
  ShreddingSchema schema;
  for (const auto& [key, field] : counts.fields)
    schema.fields.emplace_back(ShredNamedPaths(field)).key = key;
  if (counts.fields.empty() && !counts.primitives.empty())
    schema.primitive = counts.Commonest().first;
  return schema;
}

// Shreds the paths at which `least` or more values have the same type. Each path uses up one unit
// of `room`.
ShreddingSchema ShredCommonPaths(const TypeCounts& counts, size_t least, size_t& room) {
  ShreddingSchema schema;
  if (const auto [type, count] = counts.Commonest(); count > counts.objects) {
    if (count < least || room == 0) return schema;
    --room;
    schema.primitive = type;
    return schema;
  }
  // Some readers cannot tell columns apart by case alone.
  std::set<std::string> taken;
  for (const auto& [key, field] : counts.fields) {
    if (taken.contains(Lower(key))) continue;
    ShreddingSchema inner = ShredCommonPaths(field, least, room);
    if (!inner.is_shredded()) continue;
    taken.insert(Lower(key));
    schema.fields.emplace_back(std::move(inner)).key = key;
  }
  return schema;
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
  if (value.kind() == VariantKind::kNull || value.kind() > VariantKind::kString)
    return std::nullopt;
  return TypeOf(value);
}

ShreddingSchema ChooseShreddingSchema(const table::Shredding& shredding,
                                      std::span<const std::string> sample) {
  if (!shredding.is_on()) return {};
  TypeCounts counts;
  for (const std::vector<std::string>& path : shredding.paths) {
    TypeCounts* place = &counts;
    for (const std::string& key : path) place = &place->fields[key];
  }
  for (const std::string& joined : sample) {
    counts.Add(variant::Variant::FromJoined(joined), shredding.is_automatic, 0);
  }
  if (!shredding.is_automatic) return ShredNamedPaths(counts);

  // If there are too many common fields, raise the threshold so that the rarer fields drop out.
  for (size_t tenths = 1;; ++tenths) {
    size_t room = kMaxAutomaticPaths;
    ShreddingSchema schema =
        ShredCommonPaths(counts, (sample.size() * tenths + kCommon - 1) / kCommon, room);
    if (room > 0 || tenths == kCommon - 1) return schema;
  }
}

}  // namespace tarn::duck
