#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "encoding/variant/encoder.h"

namespace tarn::variant {

// An Encoder that also builds the metadata. It writes variants one after another, each with a
// dictionary of only the keys that the variant uses. The builder predicts each key from the key
// before it, so documents that repeat their keys need no hashing and no new dictionary. Not
// thread-safe.
class Builder : public Encoder {
 public:
  // Begins a new variant, and discards the previous variant even if that is unfinished.
  void Start();
  // Starts a field of the open object. Call this instead of Encoder::Field.
  [[gnu::always_inline]] void Key(std::string_view key) {
    Symbol* symbol = Expected()[0];
    Use(symbol != nullptr && IsSameKey(symbol->key, key) ? *symbol : *Unexpected(key));
  }
  // A fast path for Key. If `json` starts with a predicted key, in quotes and followed by a colon,
  // starts that field and returns the length of the matched text. Otherwise returns 0. Always reads
  // `kSlack` bytes of `json`.
  [[gnu::always_inline]] size_t ExpectedKey(const char* json) {
    const auto text = Load<Words>({json, sizeof(Words)}, 0);
    for (Symbol* symbol : Expected()) {
      if (symbol == nullptr || !symbol->Starts(text)) continue;
      Use(*symbol);
      return symbol->key.size() + kPunctuation;
    }
    return 0;
  }
  // Copies a value that uses another dictionary, and validates the whole value.
  void Copy(const Variant& variant, Depth depth);
  // Returns the metadata for the value in bytes(). Both views are valid until the next Start.
  std::string_view Finish();

 private:
  using Words = std::array<uint64_t, kSlack / sizeof(uint64_t)>;
  // The two quotes and the colon that JSON puts around a key.
  static constexpr size_t kPunctuation = 3;

  // A key that this builder has seen, in this document or an earlier one.
  struct Symbol {
    bool Starts(const Words& text) const {
      return (((text[0] & mask[0]) ^ json[0]) | ((text[1] & mask[1]) ^ json[1])) == 0;
    }

    // The key as JSON writes it, with its punctuation, and a mask of those bytes. A key that is
    // long or is not plain ASCII keeps these initial values, which match no text.
    Words json{1};
    Words mask{};
    std::string_view key;
    uint64_t prefix = 0;
    std::array<Symbol*, 2> next{};  // The last two keys that followed this key.
    uint64_t document = 0;          // The last document that used this key.
    // The key's id in that document's dictionary.
    uint32_t id = 0;
  };

  // Encoded metadata, cached for the next document that has the same keys.
  struct Dictionary {
    std::vector<const Symbol*> symbols;
    std::string bytes{kNoKeys};
  };

  // The two predictions for the next key, likeliest first.
  std::array<Symbol*, 2>& Expected() { return previous_ != nullptr ? previous_->next : first_; }
  [[gnu::always_inline]] void Use(Symbol& symbol) {
    if (symbol.document != document_) {
      symbol.document = document_;
      symbol.id = used_.size();
      used_.push_back(&symbol);
    }
    Field(symbol.id, symbol.key, symbol.prefix);
    previous_ = &symbol;
  }
  // Finds or adds a key that was not the first prediction, and makes it the first.
  Symbol* Unexpected(std::string_view key);

  std::unordered_map<std::string, Symbol> symbols_;
  size_t symbol_bytes_ = 0;
  std::array<Symbol*, 2> first_{};
  Symbol* previous_ = nullptr;
  uint64_t document_ = 0;
  // The current document's keys, by id.
  std::vector<const Symbol*> used_;
  // Indexed by the number of keys, which tells most kinds of document apart.
  std::array<Dictionary, 4> dictionaries_;
};

}  // namespace tarn::variant
