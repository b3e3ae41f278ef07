#include "frontend/cli/shell/completer.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"

namespace tarn::cli {
namespace {

using Tokens = std::span<const SqlToken>;

// Words of Tarn's grammar that DuckDB does not list as keywords, so that they stay usable as names.
constexpr const char* kUnreservedWords =
    "apply auto branch catalogs cdc changes history namespace namespaces optimize partitioned "
    "properties purge reorg restore retain scd snapshot stream tag tblproperties track updates "
    "iceberg delta";
constexpr const char* kFeedColumns =
    "_change_type _change_ordinal _commit_version _commit_timestamp";

constexpr const char* kWordsSql = R"(
    SELECT keyword_name FROM duckdb_keywords()
    UNION
    SELECT function_name FROM duckdb_functions()
    WHERE regexp_full_match(function_name, '[a-z][a-z0-9_]+') AND function_name NOT LIKE 'tarn%')";
constexpr const char* kReservedSql = R"(
    SELECT keyword_name FROM duckdb_keywords()
    WHERE keyword_category = 'reserved' AND keyword_name <> 'default')";

bool IsName(const SqlToken& token) {
  return token.kind == SqlToken::kWord || token.kind == SqlToken::kQuotedName;
}

// Whether a table's name belongs after `before`.
bool ExpectsTable(Tokens before) {
  constexpr std::array kLeads = {
      "from", "join", "into",     "update",   "table",  "view",    "using",   "describe",
      "desc", "use",  "optimize", "truncate", "vacuum", "analyze", "history", "summarize"};
  if (before.size() > 1 && before.back().Is("(")) return before[before.size() - 2].Is("changes");
  if (before.size() > 1 && before.back().Is("desc")) return false;  // ORDER BY x DESC
  return !before.empty() &&
         std::ranges::any_of(kLeads, [&](const char* lead) { return before.back().Is(lead); });
}

std::string JoinTokens(Tokens tokens) {
  std::string text;
  for (const SqlToken& token : tokens) text += token.text;
  return text;
}

// The tokens of the statement that `place` is in.
Tokens StatementAt(Tokens all, const char* place) {
  size_t first = 0;
  for (size_t i = 0; i < all.size(); ++i) {
    if (!all[i].Is(";")) continue;
    if (all[i].text.data() >= place) return all.subspan(first, i - first);
    first = i + 1;
  }
  return all.subspan(first);
}

std::string InCaseOf(std::string word, std::string_view typed) {
  if (std::ranges::none_of(typed, [](unsigned char c) { return std::islower(c); }))
    std::ranges::transform(word, word.begin(), [](unsigned char c) { return std::toupper(c); });
  return word;
}

}  // namespace

Completions Completer::Complete(std::string_view entry, size_t cursor) {
  const std::vector<SqlToken> tokens = TokenizeSql(entry.substr(0, cursor));
  Tokens before = StatementAt(tokens, entry.data() + cursor);
  Completions found;
  std::string start;
  if (!before.empty() && before.back().text.end() == entry.begin() + cursor) {
    if (before.back().kind == SqlToken::kString || before.back().kind == SqlToken::kComment)
      return found;
    if (IsName(before.back())) {
      found.typed = before.back().text.size();
      start = before.back().Name();
      before = before.first(before.size() - 1);
    }
  }
  size_t lead = before.size();
  while (lead >= 2 && before[lead - 1].Is(".") && IsName(before[lead - 2])) lead -= 2;
  std::string qualifier = JoinTokens(before.subspan(lead));
  if (!qualifier.empty()) qualifier.pop_back();

  const bool is_table = ExpectsTable(before.first(lead));
  const std::vector<SqlToken> all = TokenizeSql(entry);
  const Names names =
      is_table ? Relations(qualifier) : Columns(StatementAt(all, entry.data() + cursor), qualifier);
  bool has_exact = false;
  for (const std::string& name : names) {
    if (Lower(name).starts_with(Lower(start))) found.choices.push_back(Quoted(name));
    has_exact |= name.starts_with(start);
  }
  // A name that matches even in case is likelier than any keyword.
  if (!has_exact && qualifier.empty() && !start.empty() && (!is_table || found.choices.empty())) {
    for (const std::string& word : Words()) {
      if (word.starts_with(Lower(start))) found.choices.push_back(InCaseOf(word, start));
    }
  }
  std::ranges::sort(found.choices);
  found.choices.erase(std::ranges::unique(found.choices).begin(), found.choices.end());
  return found;
}

Completer::Names Completer::Ask(const std::string& sql, size_t column) {
  Names names;
  try {
    for (Result result = session_.Execute(sql); result.Next();)
      names.emplace_back(result.Text(column).value_or(""));
  } catch (const Error&) {
    names.clear();
  }
  return names;
}

// `parent` is made of the names and dots that the user typed, so it is SQL already.
Completer::Names Completer::Relations(const std::string& parent) {
  const std::string in = parent.empty() ? "" : " IN " + parent;
  Names names = Ask("SHOW TABLES" + in, 1);
  for (const std::string& ns : Ask("SHOW NAMESPACES" + in, 0))
    names.push_back(ns.substr(ns.rfind('.') + 1));
  if (parent.empty()) std::ranges::move(Ask("SHOW CATALOGS", 0), std::back_inserter(names));
  return names;
}

Completer::Names Completer::Columns(Tokens statement, const std::string& qualifier) {
  Names names;
  for (size_t first = 1; first < statement.size(); ++first) {
    const bool is_path = statement[first].kind == SqlToken::kString && !statement[first].is_open;
    if (!(IsName(statement[first]) || is_path) || !ExpectsTable(statement.first(first))) continue;
    size_t end = first + 1;
    while (end + 1 < statement.size() && statement[end].Is(".") && IsName(statement[end + 1]))
      end += 2;
    const std::string table = JoinTokens(statement.subspan(first, end - first));
    const bool is_feed = statement[first - 1].Is("(");
    size_t alias = end;
    while (is_feed && alias < statement.size() && !statement[alias - 1].Is(")")) ++alias;
    if (alias < statement.size() && statement[alias].Is("as")) ++alias;
    if (!qualifier.empty() && !EqualsFolded(qualifier, table) &&
        !statement[end - 1].Is(qualifier) &&
        !(alias < statement.size() && statement[alias].Is(qualifier))) {
      continue;
    }
    std::ranges::move(Ask("SHOW COLUMNS IN " + table, 0), std::back_inserter(names));
    if (is_feed) std::ranges::move(Split(kFeedColumns, ' '), std::back_inserter(names));
  }
  return names;
}

const Completer::Names& Completer::Words() {
  if (!words_.empty()) return words_;
  words_ = Ask(kWordsSql, 0);
  std::ranges::move(Split(kUnreservedWords, ' '), std::back_inserter(words_));
  return words_;
}

std::string Completer::Quoted(const std::string& name) {
  if (reserved_.empty()) reserved_ = Ask(kReservedSql, 0);
  const std::vector<SqlToken> tokens = TokenizeSql(name, 1);
  if (!tokens.empty() && tokens[0].kind == SqlToken::kWord && tokens[0].text == name &&
      name.find_first_of("0123456789$") != 0 && std::ranges::count(reserved_, Lower(name)) == 0) {
    return name;
  }
  return Enclose(name, '"');
}

}  // namespace tarn::cli
