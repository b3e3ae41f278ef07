#include "base/error.h"
#include "base/text.h"
#include "catalog/replica_record.h"
#include "sql/commands/creating.h"
#include "sql/commands/registry.h"
#include "sql/declaration.h"
#include "sql/parser/options.h"

namespace tarn::sql {
namespace {

class NewNamespace final : public CommandOn<UnresolvedNamespace> {
 public:
  explicit NewNamespace(const Syntax& syntax)
      : CommandOn({ParseName(syntax.Get("TarnName"))}), if_missing_(syntax.Has("TarnIfNotExists")) {
    if (const auto properties = OnlyClause(syntax, "TarnProperties", "WITH PROPERTIES"))
      spec_.properties = ParseProperties(*properties, false);
    if (const auto comment = OnlyClause(syntax, "TarnComment", "COMMENT"))
      spec_.properties[table::kCommentKey] = comment->Word();
    if (const auto location = OnlyClause(syntax, "TarnLocation", "LOCATION"))
      spec_.location = location->Word();
  }

  std::shared_ptr<Declaration> Declare() const override {
    return std::make_shared<Declaration>(
        Declaration{.kind = Declaration::kNamespace, .name = target().name, .ns = spec_});
  }

 private:
  Outcome Execute(ClientContext& context, const ResolvedNamespace& target) const override {
    if (CreateNamespace(context, target, spec_)) return {"Created namespace " + target.FullName()};
    const std::string exists = Format("Namespace {} already exists", target.FullName());
    if (!if_missing_) duck::FailAt(target.location, Error(sqlstate::kNamespaceExists, exists));
    return {exists};
  }

  bool if_missing_;
  NamespaceSpec spec_;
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
    // Without its record, nothing would release the log that a replica's source keeps.
    for (const std::string& inner : target.catalog->ListNamespaces()) {
      if ((inner == ns || inner.starts_with(ns + ".")) &&
          target.catalog->NamespaceProperties(inner).contains(catalog::kReplicaKey))
        Fail(sqlstate::kNamespaceNotEmpty, "{0}.{1} is a replica. Run DROP REPLICA {0}.{1} first.",
             target.catalog->name(), inner);
    }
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
  AddCommand<NewNamespace>(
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
