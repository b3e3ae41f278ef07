#include "pipeline/views/key_set.h"

#include <bit>

#include "base/error.h"
#include "base/hash.h"
#include "base/numbers.h"

namespace tarn::pipeline {
namespace {

using dd::PhysicalType;
using Parts = std::vector<std::vector<int64_t>>;  // By part, and then by row.

constexpr int64_t kNullPart = INT64_MIN;

bool IsOwnPart(const LogicalType& type) {
  const PhysicalType physical = type.InternalType();
  return physical == PhysicalType::BOOL || physical == PhysicalType::INT8 ||
         physical == PhysicalType::INT16 || physical == PhysicalType::INT32 ||
         physical == PhysicalType::INT64;
}

bool HasTwoParts(const LogicalType& type) {
  return type.InternalType() == PhysicalType::INT128 ||
         type.InternalType() == PhysicalType::VARCHAR;
}

// Whether values of the type are in the order of their parts, and Value::Numeric can make them.
bool IsOrderedAsPart(const LogicalType& type) {
  return (type.IsIntegral() && IsOwnPart(type)) || type == LogicalType::DATE ||
         type == LogicalType::TIMESTAMP || type == LogicalType::TIMESTAMP_TZ;
}

template <typename T, typename Convert>
void AddPart(const Vector& values, Parts& parts, const Convert& convert) {
  if constexpr (std::is_integral_v<T>) {
    if (values.GetVectorType() == dd::VectorType::FLAT_VECTOR &&
        FlatVector::Validity(values).CannotHaveNull()) {
      parts.emplace_back(FlatVector::GetData<T>(values),
                         FlatVector::GetData<T>(values) + values.size());
      return;
    }
  }
  int64_t* out = parts.emplace_back(values.size()).data();
  for (const auto& value : values.Values<T>())
    *out++ = value.IsValid() ? static_cast<int64_t>(convert(value.GetValue())) : kNullPart;
}

void AddParts(const Vector& values, Parts& parts) {
  switch (values.GetType().InternalType()) {
    case PhysicalType::BOOL:
      return AddPart<bool>(values, parts, std::identity());
    case PhysicalType::INT8:
      return AddPart<int8_t>(values, parts, std::identity());
    case PhysicalType::INT16:
      return AddPart<int16_t>(values, parts, std::identity());
    case PhysicalType::INT32:
      return AddPart<int32_t>(values, parts, std::identity());
    case PhysicalType::INT64:
      return AddPart<int64_t>(values, parts, std::identity());
    case PhysicalType::INT128:
      // The low part is signed, so that the high part of a small negative number is 0.
      AddPart<dd::hugeint_t>(values, parts, [](dd::hugeint_t value) { return value.lower; });
      return AddPart<dd::hugeint_t>(values, parts, [](dd::hugeint_t value) {
        return static_cast<uint64_t>(value.upper) + (value.lower >> 63);
      });
    case PhysicalType::VARCHAR:
      for (const uint64_t seed : {0, 1})
        AddPart<string_t>(values, parts,
                          [&](const string_t& text) { return Hash(View(text), seed); });
      return;
    default:
      // DuckDB's own hash is the one that agrees with its equality, as of -0.0 and 0.0.
      Vector hashes(LogicalType::HASH, values.size());
      dd::VectorOperations::Hash(values, hashes, values.size());
      hashes.Flatten();
      const auto* first = FlatVector::GetData<dd::hash_t>(hashes);
      parts.emplace_back(first, first + values.size());
  }
}

Parts PartsOfRows(std::span<const Vector> key) {
  Parts parts;
  for (const Vector& values : key) AddParts(values, parts);
  return parts;
}

// A key of one part is its own code, so a set of row ids has no false members.
std::vector<uint64_t> CodesOf(const Parts& parts) {
  std::vector<uint64_t> codes(parts[0].begin(), parts[0].end());
  for (const std::vector<int64_t>& part : std::span(parts).subspan(1)) {
    for (size_t row = 0; row < codes.size(); ++row)
      codes[row] = dd::MurmurHash64(codes[row]) ^ static_cast<uint64_t>(part[row]);
  }
  return codes;
}

// An optional filter skips files and row groups, but is not tested on each row. DuckDB cannot turn
// one on a computed value, such as a timestamp's date, into one on the column.
BoundExpr Between(const dd::Expression& value, const Value& lowest, const Value& highest,
                  bool is_optional) {
  const auto compare = [&](dd::ExpressionType comparison, const Value& bound) {
    return dd::BoundComparisonExpression::Create(
        comparison,
        is_optional ? dd::make_uniq<dd::BoundReferenceExpression>(bound.type(), 0) : value.Copy(),
        duck::BoundConstant(bound));
  };
  BoundExpr both = duck::BoundAnd(compare(dd::ExpressionType::COMPARE_GREATERTHANOREQUALTO, lowest),
                                  compare(dd::ExpressionType::COMPARE_LESSTHANOREQUALTO, highest));
  if (!is_optional) return both;
  both = dd::CreateOptionalFilterExpression(std::move(both), lowest.type());
  both->Cast<dd::BoundFunctionExpression>().GetChildrenMutable()[0] = value.Copy();
  return both;
}

}  // namespace

duck::BoundExprs PartsOf(std::span<const BoundExpr> key) {
  duck::BoundExprs parts;
  for (const BoundExpr& value : key) {
    for (size_t i = 0; i < CountParts({&value, 1}); ++i) {
      parts.push_back(duck::CallNative("key_part", LogicalType::BIGINT, duck::CopyAll({&value, 1}),
                                       [i](const DataChunk& values, Vector& result) {
                                         std::ranges::copy(
                                             PartsOfRows(values.data)[i],
                                             FlatVector::GetDataMutable<int64_t>(result));
                                       }));
    }
  }
  return parts;
}

size_t CountParts(std::span<const BoundExpr> key) {
  return key.size() + std::ranges::count_if(key, [](const BoundExpr& value) {
           return HasTwoParts(value->GetReturnType());
         });
}

bool HasExactParts(const LogicalType& type) { return IsOwnPart(type) || HasTwoParts(type); }

BoundExpr JoinParts(BoundExpr low, BoundExpr high, const LogicalType& type) {
  duck::BoundExprs parts;
  parts.push_back(std::move(low));
  parts.push_back(std::move(high));
  const dd::hugeint_t largest =
      type == LogicalType::HUGEINT
          ? dd::NumericLimits<dd::hugeint_t>::Maximum()
          : dd::Hugeint::POWERS_OF_TEN[dd::DecimalType::GetWidth(type)] - 1;
  const auto join = [largest](const DataChunk& sums, Vector& result) {
    const auto highs = sums.data[1].Values<dd::hugeint_t>();
    auto* out = FlatVector::GetDataMutable<dd::hugeint_t>(result);
    for (const auto& sum : sums.data[0].Values<dd::hugeint_t>()) {
      const dd::hugeint_t upper = highs[sum.GetIndex()].GetValue();
      *out = sum.GetValue();
      if (upper != 0) *out += upper * dd::hugeint_t(1, 0);
      if (*out > largest || *out < -largest) throw dd::OutOfRangeException("Overflow in a sum");
      ++out;
    }
  };
  BoundExpr joined = duck::CallNative("join_parts", type, std::move(parts), join);
  joined->Cast<dd::BoundFunctionExpression>().FunctionMutable().SetFallible();
  return joined;
}

bool KeySet::Range::Contains(int64_t part) const {
  return part == kNullPart ? has_null : part >= lowest && part <= highest;
}

size_t KeySet::SlotOf(uint64_t code) const {
  size_t slot = dd::MurmurHash64(code) & (slots_.size() - 1);
  while (slots_[slot] != 0 && slots_[slot] != code) slot = (slot + 1) & (slots_.size() - 1);
  return slot;
}

void KeySet::Prefetch(std::span<const uint64_t> codes) const {
  for (const uint64_t code : codes)
    __builtin_prefetch(&slots_[dd::MurmurHash64(code) & (slots_.size() - 1)]);
}

void KeySet::Insert(uint64_t code) {
  if (code == 0 ? std::exchange(has_zero_, true) : std::exchange(slots_[SlotOf(code)], code) != 0)
    return;
  if (++size_ * 2 <= slots_.size()) return;
  memory_.Resize(slots_.size() * 4 * sizeof(uint64_t));
  for (const uint64_t old : std::exchange(slots_, std::vector<uint64_t>(slots_.size() * 4))) {
    if (old != 0) slots_[SlotOf(old)] = old;
  }
}

void KeySet::Add(std::span<const Vector> key) {
  const Parts parts = PartsOfRows(key);
  const std::vector<uint64_t> codes = CodesOf(parts);
  const std::scoped_lock lock(mutex_);
  ranges_.resize(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    Range& range = ranges_[i];
    for (const int64_t part : parts[i]) {
      range.has_null |= part == kNullPart;
      if (part != kNullPart) range.lowest = std::min(range.lowest, part);
      range.highest = std::max(range.highest, part);
    }
  }
  Prefetch(codes);
  for (const uint64_t code : codes) Insert(code);
}

// Returns a bit for each value in the range of a key of one part, if that takes little more memory
// than the table. The bits stay in the processor's cache, and are read in order for row ids.
std::vector<uint64_t> KeySet::Bitmap() const {
  if (ranges_.size() != 1 || ranges_[0].has_null) return {};
  const auto lowest = static_cast<uint64_t>(ranges_[0].lowest);
  const uint64_t words = (ranges_[0].highest - lowest) / 64 + 1;
  if (words > std::max<uint64_t>(slots_.size(), 1 << 18)) return {};
  std::vector<uint64_t> bits(words);
  const auto set = [&](uint64_t code) {
    bits[(code - lowest) / 64] |= 1ULL << (code - lowest) % 64;
  };
  if (has_zero_) set(0);
  for (const uint64_t code : slots_) {
    if (code != 0) set(code);
  }
  return bits;
}

void KeySet::Probe(std::span<const Vector> key, std::span<const uint64_t> bits, bool* found) const {
  const Parts parts = PartsOfRows(key);
  if (!bits.empty()) {
    const auto lowest = static_cast<uint64_t>(ranges_[0].lowest);
    for (const uint64_t part : parts[0]) {
      const uint64_t bit = part - lowest;
      *found++ = bit / 64 < bits.size() && (bits[bit / 64] >> bit % 64 & 1) != 0;
    }
    return;
  }
  const std::vector<uint64_t> codes = CodesOf(parts);
  Prefetch(codes);
  for (idx_t row = 0; row < codes.size(); ++row) {
    found[row] = codes[row] == 0 ? has_zero_ : slots_[SlotOf(codes[row])] != 0;
    // A key that only shares its code must get one answer, whether or not it met the bounds.
    for (size_t i = 0; found[row] && i < parts.size(); ++i)
      found[row] = ranges_[i].Contains(parts[i][row]);
  }
}

BoundExpr KeySet::Contains(std::span<const BoundExpr> key, bool is_scanned) const {
  if (empty()) return duck::BoundConstant(Value(false));
  BoundExpr bounds;
  for (size_t i = 0; i < key.size(); ++i) {
    const Range& range = ranges_[CountParts(key.first(i))];
    const LogicalType& type = key[i]->GetReturnType();
    if (range.has_null || !IsOrderedAsPart(type)) continue;
    bounds =
        duck::BoundAnd(std::move(bounds), Between(*key[i], Value::Numeric(type, range.lowest),
                                                  Value::Numeric(type, range.highest), is_scanned));
  }
  auto probe = [this, bits = Bitmap()](const DataChunk& values, Vector& result) {
    Probe(values.data, bits, FlatVector::GetDataMutable<bool>(result));
  };
  return duck::BoundAnd(std::move(bounds), duck::CallNative("is_affected", LogicalType::BOOLEAN,
                                                            duck::CopyAll(key), std::move(probe)));
}

}  // namespace tarn::pipeline
