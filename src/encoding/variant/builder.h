#pragma once

#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "encoding/variant/encoder.h"

namespace tarn::variant {

// Writes variants one after another, each with a dictionary of just its own keys. Documents that
// repeat their keys cost no hashing, and no new dictionary.
class Builder : public Encoder {
 public:
  // Forgets the last variant, finished or not.
  void Start();
  // In the place of Field.
  [[gnu::always_inline]] void Key(std::string_view key) {
    Symbol* symbol = Expected()[0];
    Use(symbol != nullptr && IsSameKey(symbol->key, key) ? *symbol : *Unexpected(key));
  }
  // The same, if `json` starts with a key that is expected, in quotes and with its colon. Gives
  // their length, or else 0. It reads `kSlack` bytes.
  [[gnu::always_inline]] size_t ExpectedKey(const char* json) {
    const auto text = Load<Words>({json, sizeof(Words)}, 0);
    for (Symbol* symbol : Expected()) {
      if (symbol == nullptr || !symbol->Starts(text)) continue;
      Use(*symbol);
      return symbol->key.size() + kPunctuation;
    }
    return 0;
  }
  // Copies a value that has another dictionary, and checks all of it.
  void Copy(const Variant& variant, Depth depth);
  // The dictionary for bytes(). Both last until Start.
  std::string_view Finish();

 private:
  using Words = std::array<uint64_t, kSlack / sizeof(uint64_t)>;
  static constexpr size_t kPunctuation = 3;

  struct Symbol {
    bool Starts(const Words& text) const {
      return (((text[0] & mask[0]) ^ json[0]) | ((text[1] & mask[1]) ^ json[1])) == 0;
    }

    // As JSON has it, if that is short and plain. If not, it starts no text.
    Words json{1};
    Words mask{};
    std::string_view key;
    uint64_t prefix = 0;
    std::array<Symbol*, 2> next{};  // the last two that followed it
    uint64_t document = 0;          // the last that used it, and its id there
    uint32_t id = 0;
  };

  struct Dictionary {
    std::vector<const Symbol*> symbols;
    std::string bytes{kNoKeys};
  };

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
  Symbol* Unexpected(std::string_view key);

  std::unordered_map<std::string, Symbol> symbols_;
  size_t symbol_bytes_ = 0;
  std::array<Symbol*, 2> first_{};
  Symbol* previous_ = nullptr;
  uint64_t document_ = 0;
  std::vector<const Symbol*> used_;
  std::array<Dictionary, 4>
      dictionaries_;  // by their number of keys, which tells most shapes apart
};

}  // namespace tarn::variant
