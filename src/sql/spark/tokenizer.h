#pragma once

#include <duckdb/parser/peg/tokenizer/tokenizer.hpp>

#include "sql/parser/syntax.h"

namespace tarn::sql {

// Cuts Spark's SQL into tokens that the rules of Tarn's commands can match too. A string in either
// kind of quotes, with its escapes and any strings right after it, becomes one standard string. A
// number keeps its suffix. Each > is a token, so that ARRAY<ARRAY<INT>> needs no special care.
class SparkTokenizer final : public dd::Tokenizer {
 public:
  using dd::Tokenizer::Tokenizer;

  bool TokenizeInput(dd::TokenizerBehavior& behavior) const override;
};

// The SQL that `syntax` matched, without comments, if that SQL is in Spark's dialect.
std::optional<std::string> SparkTextOf(const Syntax& syntax);

}  // namespace tarn::sql
