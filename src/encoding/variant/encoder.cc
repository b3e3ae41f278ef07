#include "encoding/variant/encoder.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <ranges>
#include <utility>

#include "base/limits.h"

namespace tarn::variant {

void CheckSize(size_t bytes) {
  if (bytes <= limits::kVariantBytes) return;
  Fail(sqlstate::kLimit, "A variant, or its text, is longer than {} bytes", limits::kVariantBytes);
}

void Encoder::Grow(size_t count) {
  CheckSize(size_ + count);
  buffer_.resize(std::min(2 * (size_ + count), limits::kVariantBytes));
}

void Encoder::Integer(int64_t value) {
  if (std::in_range<int8_t>(value)) return Fixed(VariantKind::kInt8, static_cast<int8_t>(value));
  if (std::in_range<int16_t>(value)) return Fixed(VariantKind::kInt16, static_cast<int16_t>(value));
  if (std::in_range<int32_t>(value)) return Fixed(VariantKind::kInt32, static_cast<int32_t>(value));
  Fixed(VariantKind::kInt64, value);
}

void Encoder::Decimal(variant::Decimal value, std::optional<VariantKind> kind) {
  if (!kind) {
    const Int128 size = value.unscaled < 0 ? -value.unscaled : value.unscaled;
    kind = VariantKind::kDecimal16;
    if (size < 1'000'000'000'000'000'000 && value.scale <= 18) kind = VariantKind::kDecimal8;
    if (size < 1'000'000'000 && value.scale <= 9) kind = VariantKind::kDecimal4;
  }
  Fixed(*kind, static_cast<uint8_t>(value.scale));
  const size_t width =
      size_t{4} << (static_cast<int>(*kind) - static_cast<int>(VariantKind::kDecimal4));
  std::memcpy(Extend(width), &value.unscaled, width);
}

void Encoder::Binary(std::string_view bytes) {
  Fixed(VariantKind::kBinary, static_cast<uint32_t>(bytes.size()));
  Raw(bytes);
}

uint64_t Encoder::PrefixOf(std::string_view key) {
  uint64_t prefix = 0;
  for (size_t i = 0; i < std::min(key.size(), sizeof(prefix)); ++i)
    prefix |= uint64_t{static_cast<uint8_t>(key[i])} << (56 - 8 * i);
  return prefix;
}

// The header's size depends on the contents, so the contents are written first and then moved to
// make room for the header.
template <typename Entries>
void Encoder::End(Mark mark, const Entries& entries, size_t id_bytes) {
  const bool is_object = id_bytes > 0;
  const size_t contents = size_ - mark.byte;
  const size_t offset_bytes = WidthOf(contents);
  const bool is_large = entries.size() > UINT8_MAX;
  const size_t count_bytes = is_large ? 4 : 1;
  const size_t header = 1 + count_bytes + entries.size() * (id_bytes + offset_bytes) + offset_bytes;

  Extend(header);
  char* out = buffer_.data() + mark.byte;
  std::memmove(out + header, out, contents);
  const size_t form = is_object ? size_t{is_large} << 6 | (id_bytes - 1) << 4 | kObjectType
                                : size_t{is_large} << 4 | kArrayType;
  out = PutNumber(out, form | (offset_bytes - 1) << 2, 1);
  out = PutNumber(out, entries.size(), count_bytes);
  const auto put_entries = [&](size_t id_width, size_t offset_width) {
    if (is_object) {
      for (const Entry& entry : entries) out = PutNumber(out, entry.id, id_width);
    }
    for (const Entry& entry : entries) out = PutNumber(out, entry.offset - mark.byte, offset_width);
    PutNumber(out, contents, offset_width);
  };
  // With constant widths, the commonest case compiles to plain stores.
  id_bytes <= 1 && offset_bytes == 1 ? put_entries(1, 1) : put_entries(id_bytes, offset_bytes);
  open_ = mark.entry;
}

void Encoder::EndArray(Mark mark) { End(mark, EntriesFrom(mark), 0); }

std::optional<std::string_view> Encoder::EndObject(Mark mark) {
  const std::span<const Entry> fields = EntriesFrom(mark);
  const uint64_t initial = fields.empty() ? 0 : fields[0].prefix >> 56;
  std::vector<uint32_t>& order = orders_[(3 * initial + fields.size()) % orders_.size()];
  if (order.size() != fields.size()) {
    order.resize(fields.size());
    std::iota(order.begin(), order.end(), 0);
  }
  const auto field_at = [fields](uint32_t i) -> const Entry& { return fields[i]; };
  const auto is_before = [](const Entry& a, const Entry& b) {
    return a.prefix != b.prefix ? a.prefix < b.prefix : a.key < b.key;
  };
  const auto first_misplaced = [&] {
    return std::ranges::adjacent_find(order, std::not_fn(is_before), field_at);
  };
  if (first_misplaced() != order.end()) {
    std::ranges::sort(order, is_before, field_at);
    if (const auto repeated = first_misplaced(); repeated != order.end())
      return fields[*repeated].key;
  }
  uint32_t id_bits = 0;
  for (const Entry& field : fields) id_bits |= field.id;
  End(mark, std::span(order) | std::views::transform(field_at), WidthOf(id_bits));
  return std::nullopt;
}

}  // namespace tarn::variant
