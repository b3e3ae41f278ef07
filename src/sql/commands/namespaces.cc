#include "base/error.h"
#include "base/text.h"
#include "sql/commands/creating.h"
#include "sql/commands/registry.h"
#include "sql/parser/options.h"

namespace tarn::sql {
namespace {

class CreateNamespace final : public CommandOn<UnresolvedNamespace> {
 public:
  explicit CreateNamespace(const Syntax& syntax)
      : CommandOn({ParseName(syntax.Get("TarnName"))}), if_missing_(syntax.Has("TarnIfNotExists")) {
    if (const auto properties = OnlyClause(syntax, "TarnProperties", "WITH PROPERTIES"))
      properties_ = ParseProperties(*properties, false);
    if (const auto comment = OnlyClause(syntax, "TarnComment", "COMMENT"))
      properties_[table::kCommentKey] = comment->Word();
    if (const auto location = OnlyClause(syntax, "TarnLocation", "LOCATION"))
      location_ = location->Word();
  }

 private:
  // Returns the name under which to create the namespace. Existing parents keep their spelling.
  static std::string NameToCreate(const ResolvedNamespace& target) {
    catalog::CheckName("namespace", target.ns);
    std::string ns;
    for (const std::string& part : Split(target.ns, '.')) {
      if (!ns.empty()) ns = target.catalog->FindNamespace(ns).value_or(ns) + ".";
      if (ns.empty() && IsSystemNamespace(part))
        Fail(sqlstate::kBadName, "The namespace name '{}' is reserved", part);
      ns += part;
    }
    return ns;
  }

  Outcome Execute(ClientContext& context, const ResolvedNamespace& target) const override {
    if (location_) CheckMayReach(context, *location_);
    table::Properties properties = properties_;
    properties[table::kOwnerKey] = CurrentUser();
    if (location_) properties[catalog::kLocationKey] = catalog::ToLocation(*location_);
    return duck::At(target.location, [&]() -> Outcome {
      if (!target.ns.empty() && target.catalog->CreateNamespace(NameToCreate(target), properties))
        return {"Created namespace " + target.FullName()};
      if (!if_missing_)
        Fail(sqlstate::kNamespaceExists, "Namespace {} already exists", target.FullName());
      return {Format("Namespace {} already exists", target.FullName())};
    });
  }

  bool if_missing_;
  table::Properties properties_;
  std::optional<std::string> location_;
};

class AlterNamespace final : public CommandOn<UnresolvedNamespace> {
 public:
  explicit AlterNamespace(const Syntax& syntax) : CommandOn({ParseName(syntax.Get("TarnName"))}) {
    if (const auto location = syntax.Find("TarnLocation")) {
      location_ = location->Word();
    } else {
      edit_.emplace(syntax, false);
    }
  }

 private:
  Outcome Execute(ClientContext& context, const ResolvedNamespace& target) const override {
    if (!edit_) CheckMayReach(context, location_);
    const std::string ns = target.GetToChange();
    target.catalog->AlterNamespace(
        ns,
        edit_ ? edit_->Of(target.catalog->NamespaceProperties(ns), "Namespace " + target.FullName())
              : table::PropertyChanges{{catalog::kLocationKey, catalog::ToLocation(location_)}});
    return {"Altered namespace " + target.FullName()};
  }

  std::optional<PropertyEdit> edit_;
  std::string location_;
};

class DropNamespace final : public CommandOn<UnresolvedNamespace> {
 public:
  explicit DropNamespace(const Syntax& syntax)
      : CommandOn({ParseName(syntax.Get("TarnName"))}),
        if_exists_(syntax.Has("TarnIfExists")),
        cascade_(syntax.Has("TarnCascade")) {}

 private:
  Outcome Execute(ClientContext&, const ResolvedNamespace& target) const override {
    if (if_exists_ && !target.Exists()) return {"There is no namespace " + target.FullName()};
    const std::string ns = target.GetToChange();
    if (ns == catalog::kDefaultNamespace)
      Fail(sqlstate::kUnsupported, "{} cannot be dropped", target.FullName());
    target.catalog->DropNamespace(ns, cascade_);
    return {"Dropped namespace " + target.FullName()};
  }

  bool if_exists_;
  bool cascade_;
};

}  // namespace

void AddNamespaceCommands(Grammar& grammar) {
  grammar.Add("TarnCascade <- 'CASCADE'");
  grammar.Add("TarnPropertiesWord <- 'PROPERTIES' / 'DBPROPERTIES'");
  AddCommand<CreateNamespace>(
      grammar,
      R"(TarnCreateNamespace <- 'CREATE' TarnNamespaceWord TarnIfNotExists? TarnName
          (TarnComment / TarnLocation / ('WITH' TarnPropertiesWord TarnProperties))*)");
  AddCommand<AlterNamespace>(
      grammar,
      R"(TarnAlterNamespace <- 'ALTER' TarnNamespaceWord TarnName (('SET' TarnLocation) /
          ('SET' TarnPropertiesWord TarnProperties) / ('UNSET' TarnPropertiesWord TarnUnset)))");
  AddCommand<DropNamespace>(grammar,
                            R"(TarnDropNamespace <- 'DROP' TarnNamespaceWord TarnIfExists? TarnName
          (TarnCascade / 'RESTRICT')?)");
}

}  // namespace tarn::sql
