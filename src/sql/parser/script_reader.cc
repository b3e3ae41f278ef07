#include "sql/parser/script_reader.h"

#include <duckdb/parser/peg/compiled_grammar.hpp>
#include <duckdb/parser/peg/tokenizer/parser_tokenizer.hpp>
#include <duckdb/parser/token_iterator.hpp>

#include "base/error.h"
#include "base/text.h"

namespace tarn::sql {
namespace {

using spark::Dialect;

// PostgreSQL's clients list tables with queries of their own, whatever dialect the user has chosen.
bool UsesPgCatalog(std::span<const dd::MatcherToken> tokens) {
  return std::ranges::adjacent_find(tokens, [](const auto& name, const auto& dot) {
           return dot.text == "." && EqualsFolded(name.text, "pg_catalog");
         }) != tokens.end();
}

}  // namespace

bool SetsDialect(const dd::SQLStatement& statement) {
  if (statement.type != dd::StatementType::SET_STATEMENT) return false;
  const auto& set = statement.Cast<dd::SetStatement>();
  return set.scope != dd::SetScope::VARIABLE && set.name == spark::kDialectSetting;
}

ScriptReader::ScriptReader(ClientContext& context, const std::string& script, Filter filter)
    : context_(context),
      script_(script),
      filter_(std::move(filter)),
      dialect_(spark::DialectOf(context)) {
  StartAt(0, script);
}

// Cuts `rest` into tokens, as if it stood at `offset` in the script.
void ScriptReader::StartAt(size_t offset, const std::string& rest) {
  // This also checks the encoding. It replaces unusual spaces, but cannot tell where Spark's
  // strings end.
  const std::string normalized = dd::Parser::NormalizeSQLString(rest);
  text_ = std::string(offset, ' ') + (dialect_ == Dialect::kSpark ? rest : normalized);
  tokens_.clear();
  next_ = 0;
  error_ = nullptr;
  try {
    dd::ParserTokenizerBehavior behavior(text_, tokens_);
    spark::GrammarOf(context_, dialect_)->GetTokenizer().TokenizeInput(behavior);
  } catch (const dd::ParserException&) {
    // The text may lie after a change of dialect, and be right in the other.
    error_ = std::current_exception();
  }
}

dd::unique_ptr<dd::SQLStatement> ScriptReader::Next() {
  while (next_ < tokens_.size() || error_) {
    const auto first = tokens_.begin() + next_;
    const auto last = std::find_if(first, tokens_.end(), [](const dd::MatcherToken& token) {
      return token.type == dd::TokenType::TERMINATOR || token.type == dd::TokenType::END_OF_INPUT;
    });
    if (last == tokens_.end()) std::rethrow_exception(error_);
    next_ = last + 1 - tokens_.begin();
    if (first == last) continue;
    const size_t end = next_ < tokens_.size() ? tokens_[next_].offset : text_.size();
    std::string written = text_.substr(first->offset, end - first->offset);
    if (dialect_ == Dialect::kSpark && !filter_ && UsesPgCatalog({first, last})) {
      dd::Parser parser(context_);
      parser.ParseQuery(written);
      if (parser.statements.size() != 1)
        Fail(sqlstate::kSyntax, "In the Spark dialect, send a query of pg_catalog by itself");
      return std::move(parser.statements[0]);
    }
    Tokens tokens(std::make_move_iterator(first), std::make_move_iterator(last + 1));
    if (tokens.back().type != dd::TokenType::END_OF_INPUT)
      tokens.emplace_back("", end, dd::TokenType::END_OF_INPUT);
    if (filter_) tokens = filter_(std::move(tokens));
    dd::TokenIterator iterator(tokens);
    auto statement = spark::ParserOf(context_, dialect_).ParseTopLevelStatement(iterator);
    if (!statement) continue;
    statement->query = std::move(written);
    statement->stmt_location = dd::QueryLocation(0, statement->query.size());
    if (statement->type == dd::StatementType::CREATE_STATEMENT)
      statement->Cast<dd::CreateStatement>().info->sql = statement->query;
    if (SetsDialect(*statement)) FollowDialect(*statement);
    return statement;
  }
  return nullptr;
}

void ScriptReader::FollowDialect(const dd::SQLStatement& statement) {
  Dialect dialect = spark::DefaultDialect(context_);
  if (statement.Cast<dd::SetStatement>().set_type == dd::SetType::SET) {
    const auto* name = dynamic_cast<const dd::ConstantExpression*>(
        statement.Cast<dd::SetVariableStatement>().value.get());
    if (name == nullptr)
      Fail(sqlstate::kBadParameter, "The dialect is 'tarn' or 'spark', and not an expression");
    dialect = spark::ParseDialect(name->GetLiteral().text);
  }
  if (statement.Cast<dd::SetStatement>().scope == dd::SetScope::GLOBAL)
    Fail(sqlstate::kUnsupported,
         "SET GLOBAL cannot change the dialect. Start Tarn with --dialect.");
  if (std::exchange(dialect_, dialect) == dialect || (next_ == tokens_.size() && !error_)) return;
  // Replacing spaces may have moved the text, but has left its semicolons.
  const size_t offset = tokens_[next_ - 1].offset + 1;
  size_t position = script_.size();
  for (auto later = std::count(text_.begin() + offset, text_.end(), ';'); later >= 0; --later)
    position = script_.rfind(';', position - 1);
  StartAt(offset, script_.substr(position + 1));
}

}  // namespace tarn::sql
