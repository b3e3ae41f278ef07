// The SHOW commands that list things, with Spark's column names.

#include <fnmatch.h>

#include "base/text.h"
#include "engine/session/tables.h"
#include "sql/commands/listing.h"
#include "sql/commands/registry.h"
#include "sql/implicit_transaction.h"
#include "sql/resolver/temporary_views.h"

namespace tarn::sql {
namespace {

// Spark's patterns: * stands for any text, and | separates choices.
class Pattern {
 public:
  explicit Pattern(const Syntax& syntax) {
    const auto like = syntax.Find("TarnLike");
    for (const std::string& choice : Split(like ? like->Word() : "*", '|')) {
      std::string& glob = globs_.emplace_back();
      for (const char c : Lower(Trim(choice)))
        glob += c == '*' ? std::string("*") : std::string{'\\', c};
    }
  }

  bool Matches(const std::string& name) const {
    return std::ranges::any_of(globs_, [&](const std::string& glob) {
      return ::fnmatch(glob.c_str(), Lower(name).c_str(), 0) == 0;
    });
  }

 private:
  std::vector<std::string> globs_;
};

class ShowCatalogs final : public WithEffect<Effect::kNone, Command> {
 public:
  explicit ShowCatalogs(const Syntax& syntax) : pattern_(syntax) {}

  Outcome Run(ClientContext& context) const override {
    std::vector<Row> rows;
    for (const auto& catalog : engine::TablesOf(context).catalogs()) {
      if (pattern_.Matches(catalog->name())) rows.push_back({Value(catalog->name())});
    }
    std::ranges::sort(rows, {}, [](const Row& row) { return row[0].ToString(); });
    return Listing({"catalog"}, rows);
  }

 private:
  Pattern pattern_;
};

// The base of the SHOW commands that take IN namespace and LIKE pattern.
class ShowIn : public WithEffect<Effect::kNone, CommandOn<UnresolvedNamespace>> {
 public:
  explicit ShowIn(const Syntax& syntax)
      : WithEffect(UnresolvedNamespace{OptionalName(syntax, "TarnIn")}), pattern_(syntax) {}

 protected:
  bool Matches(const std::string& name) const { return pattern_.Matches(name); }

 private:
  Pattern pattern_;
};

class ShowNamespaces final : public ShowIn {
 public:
  using ShowIn::ShowIn;

 private:
  Outcome Execute(ClientContext&, const ResolvedNamespace& parent) const override {
    std::string prefix = target().name.parts.empty() ? "" : parent.Get();
    if (!prefix.empty()) prefix += ".";
    std::vector<Row> rows;
    for (const std::string& ns : parent.catalog->ListNamespaces()) {
      const bool is_child =
          ns.starts_with(prefix) && ns.find('.', prefix.size()) == std::string::npos;
      if (is_child && Matches(ns)) rows.push_back({Value(ns)});
    }
    return Listing({"namespace"}, rows);
  }
};

// SHOW TABLES and SHOW VIEWS. As in Spark, SHOW TABLES includes views, and both commands list
// temporary views last.
class ShowRelations final : public ShowIn {
 public:
  explicit ShowRelations(const Syntax& syntax)
      : ShowIn(syntax), only_views_(syntax.Has("TarnViews")) {}

 private:
  Outcome Execute(ClientContext& context, const ResolvedNamespace& target) const override {
    CheckListingIsCurrent(context);
    const std::string ns = target.Get();
    std::vector<Row> rows;
    for (const catalog::Entry& entry : target.catalog->List(ns)) {
      if (only_views_ && entry.kind != catalog::EntryKind::kView) continue;
      if (Matches(entry.name.name))
        rows.push_back({Value(ns), Value(entry.name.name), Value(false)});
    }
    for (const std::string& name : ListTemporaryViews(context)) {
      if (Matches(name)) rows.push_back({Value(""), Value(name), Value(true)});
    }
    return Listing({"namespace", only_views_ ? "viewName" : "tableName", "isTemporary"}, rows,
                   {LogicalType::VARCHAR, LogicalType::VARCHAR, LogicalType::BOOLEAN});
  }

  bool only_views_;
};

class ShowProperties final : public WithEffect<Effect::kNone, CommandOn<UnresolvedRelation>> {
 public:
  explicit ShowProperties(const Syntax& syntax)
      : WithEffect(
            UnresolvedRelation{.name = ParseTarget(syntax.Get("TarnTarget")), .is_stored = true}) {
    if (const auto key = syntax.Find("TarnKey")) key_ = Join(key->Words(), ".");
  }

 private:
  Outcome Execute(ClientContext& context, const ResolvedRelation& relation) const override {
    std::vector<Row> rows;
    for (const auto& [key, value] : ShownProperties(context, relation)) {
      if (key_.value_or(key) == key) rows.push_back({Value(key), Value(value)});
    }
    if (key_ && rows.empty()) rows.push_back({Value(*key_), Value()});
    return Listing({"key", "value"}, rows);
  }

  std::optional<std::string> key_;
};

}  // namespace

void AddShowCommands(Grammar& grammar) {
  grammar.Add("TarnIn <- ('IN' / 'FROM') TarnName");
  grammar.Add("TarnLike <- 'LIKE'? StringLiteral");
  grammar.Add("TarnViews <- 'VIEWS'");
  AddCommand<ShowCatalogs>(grammar, "TarnShowCatalogs <- 'SHOW' 'CATALOGS' TarnLike?");
  AddCommand<ShowNamespaces>(
      grammar,
      "TarnShowNamespaces <- 'SHOW' ('NAMESPACES' / 'DATABASES' / 'SCHEMAS') TarnIn? TarnLike?");
  AddCommand<ShowRelations>(grammar,
                            "TarnShowRelations <- 'SHOW' ('TABLES' / TarnViews) TarnIn? TarnLike?");
  AddCommand<ShowProperties>(
      grammar, "TarnShowProperties <- 'SHOW' 'TBLPROPERTIES' TarnTarget Parens(TarnKey)?");
}

}  // namespace tarn::sql
