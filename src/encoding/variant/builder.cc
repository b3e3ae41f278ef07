#include "encoding/variant/builder.h"

#include <algorithm>

namespace tarn::variant {

void Builder::Start() {
  constexpr size_t kMaxSymbolBytes = size_t{1} << 20;
  if (symbol_bytes_ > kMaxSymbolBytes) *this = Builder();
  Clear();
  used_.clear();
  previous_ = nullptr;
  ++document_;
}

Builder::Symbol* Builder::Unexpected(std::string_view key) {
  std::array<Symbol*, 2>& expected = Expected();
  std::swap(expected[0], expected[1]);
  Symbol*& symbol = expected[0];
  if (symbol != nullptr && IsSameKey(symbol->key, key)) return symbol;
  const auto [entry, is_new] = symbols_.try_emplace(std::string(key));
  symbol = &entry->second;
  if (!is_new) return symbol;
  symbol_bytes_ += sizeof(*entry) + key.size();
  symbol->key = entry->first;
  symbol->prefix = PrefixOf(key);
  const auto is_plain = [](uint8_t c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (key.size() + kPunctuation <= sizeof(Words) && std::ranges::all_of(key, is_plain)) {
    const std::string json = '"' + entry->first + "\":";
    std::memcpy(symbol->json.data(), json.data(), json.size());
    std::memset(symbol->mask.data(), 0xFF, json.size());
  }
  return symbol;
}

void Builder::Copy(const Variant& variant, Depth depth) {
  const Value& value = variant.value;
  if (!value.is_container()) {
    if (value.kind() == VariantKind::kString) value.AsBytes();
    if (value.kind() == VariantKind::kTime) value.AsInteger();
    if (value.is_decimal()) value.AsDecimal();
    return Raw(value.bytes());
  }
  const Depth inside = depth.Inside();
  const bool is_object = value.kind() == VariantKind::kObject;
  const Container container(value);
  const Mark mark = Begin();
  container.ForEach([&](uint32_t i, const Value& part) {
    is_object ? Key(CheckedText(variant.metadata.Key(container.IdAt(i)))) : Element();
    Copy({variant.metadata, part}, inside);
  });
  if (!is_object) return EndArray(mark);
  if (const auto repeated = EndObject(mark)) FailRepeated(*repeated);
}

// Keys are stored in order of first use, so the metadata never sets the sorted_strings flag.
std::string_view Builder::Finish() {
  auto& [encoded, metadata] = dictionaries_[used_.size() % dictionaries_.size()];
  if (used_ == encoded) return metadata;
  size_t key_bytes = 0;
  for (const Symbol* symbol : used_) key_bytes += symbol->key.size();
  CheckSize(key_bytes);
  const size_t width = WidthOf(std::max(key_bytes, used_.size()));
  metadata.resize(1 + (used_.size() + 2) * width);
  char* out = PutNumber(metadata.data(), (width - 1) << 6 | 1, 1);
  out = PutNumber(out, used_.size(), width);
  size_t offset = 0;
  for (const Symbol* symbol : used_) {
    out = PutNumber(out, offset, width);
    offset += symbol->key.size();
  }
  PutNumber(out, offset, width);
  for (const Symbol* symbol : used_) metadata += symbol->key;
  encoded = used_;
  return metadata;
}

}  // namespace tarn::variant
