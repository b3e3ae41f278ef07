#include "base/error.h"
#include "base/text.h"
#include "sql/commands/commands.h"
#include "sql/options.h"

namespace tarn::sql {
namespace {

class CreateNamespace final : public CommandOn<UnresolvedNamespace> {
 public:
  explicit CreateNamespace(const Syntax& syntax)
      : CommandOn({ParseName(syntax.Get("TarnName"))}), if_missing_(syntax.Has("TarnIfNotExists")) {
    if (syntax.Has("TarnLocation")) {
      Fail(sqlstate::kUnsupported, "A namespace's LOCATION is not supported");
    }
    if (const auto properties = syntax.Find("TarnProperties")) {
      properties_ = ParseProperties(*properties, false);
    }
    if (const auto comment = syntax.Find("TarnComment")) properties_["comment"] = comment->Word();
  }

 private:
  Outcome Execute(ClientContext&, const ResolvedNamespace& target) const override {
    catalog::CheckName("namespace", target.space);
    std::string space;
    for (const std::string& part : Split(target.space, '.')) {
      // Parents that exist keep their own spelling.
      if (!space.empty()) space = target.catalog->FindNamespace(space).value_or(space) + ".";
      if (space.empty() && IsSystemNamespace(part)) {
        Fail(sqlstate::kBadName, "The namespace name '{}' is reserved", part);
      }
      space += part;
    }
    if (target.catalog->CreateNamespace(space, properties_)) {
      return {"Created namespace " + target.FullName()};
    }
    if (!if_missing_)
      Fail(sqlstate::kNamespaceExists, "Namespace {} already exists", target.FullName());
    return {Format("Namespace {} already exists", target.FullName())};
  }

  bool if_missing_;
  table::Properties properties_;
};

class DropNamespace final : public CommandOn<UnresolvedNamespace> {
 public:
  explicit DropNamespace(const Syntax& syntax)
      : CommandOn({ParseName(syntax.Get("TarnName"))}),
        if_exists_(syntax.Has("TarnIfExists")),
        cascade_(syntax.Has("TarnCascade")) {}

 private:
  Outcome Execute(ClientContext&, const ResolvedNamespace& target) const override {
    catalog::Catalog& catalog = *target.catalog;
    if (if_exists_ && !target.space.empty() && !catalog.FindNamespace(target.space)) {
      return {Format("There is no namespace {}", target.FullName())};
    }
    const std::string space = target.Get();
    if (space.empty() || space == catalog::kDefaultNamespace) {
      Fail(sqlstate::kUnsupported, "{} cannot be dropped", target.FullName());
    }
    std::vector<std::string> spaces = cascade_ ? catalog.ListNamespaces() : std::vector{space};
    std::ranges::reverse(spaces);  // children first
    for (const std::string& inner : spaces) {
      if (inner != space && !inner.starts_with(space + ".")) continue;
      if (cascade_) {
        for (const std::string& table : catalog.ListTables(inner))
          catalog.DropTable({inner, table});
      }
      catalog.DropNamespace(inner);
    }
    return {"Dropped namespace " + target.FullName()};
  }

  bool if_exists_;
  bool cascade_;
};

class Use final : public CommandOn<UnresolvedNamespace> {
 public:
  explicit Use(const Syntax& syntax) : CommandOn({ParseName(syntax.Get("TarnName"))}) {}

 private:
  Outcome Execute(ClientContext& context, const ResolvedNamespace& target) const override {
    SetCurrentNamespace(context, target.space.empty() ? catalog::kDefaultNamespace : target.Get());
    return {};
  }
};

}  // namespace

void AddNamespaceCommands(Grammar& grammar) {
  grammar.Add("TarnCascade <- 'CASCADE'");
  AddCommand<CreateNamespace>(
      grammar,
      "TarnCreateNamespace <- 'CREATE' TarnNamespaceWord TarnIfNotExists? TarnName (TarnComment / "
      "TarnLocation / ('WITH' ('PROPERTIES' / 'DBPROPERTIES') TarnProperties))*");
  AddCommand<DropNamespace>(grammar,
                            "TarnDropNamespace <- 'DROP' TarnNamespaceWord TarnIfExists? TarnName "
                            "(TarnCascade / 'RESTRICT')?");
  AddCommand<Use>(grammar, "TarnUse <- 'USE' ((TarnNamespaceWord TarnName) / TarnName)");
}

}  // namespace tarn::sql
