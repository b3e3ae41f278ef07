#include "sql/resolver/views.h"
#include "base/text.h"
#include "engine/duck/environment.h"
#include "format/table/properties.h"
#include "sql/commands/creating.h"
#include "sql/commands/registry.h"
#include "sql/declaration.h"
#include "sql/parser/options.h"

// CREATE, ALTER and DROP VIEW. These commands have Effect::kSession because a temporary view may
// change within a transaction. ResolvedView refuses such a change to a stored view.
namespace tarn::sql {
namespace {

// A view's parsed query, and the location of its text in the script.
class ViewQuery {
 public:
  explicit ViewQuery(const Syntax& syntax)
      : query_(syntax.Query()), location_(syntax.Get("TarnQuery").location()) {
    syntax.transformer().PivotEntryCheck("view");
  }

  void Define(ClientContext& context, const ResolvedView& target, table::View& view) const {
    DefineView(context, target, *query_,
               duck::EnvironmentOf(context).script->substr(location_.offset, location_.length),
               view);
  }

  QueryNodePtr Copy() const { return query_->Copy(); }

 private:
  QueryNodePtr query_;
  dd::QueryLocation location_;
};

class CreateView final : public WithEffect<Effect::kSession, CommandOn<UnresolvedIdentifier>> {
 public:
  explicit CreateView(const Syntax& syntax)
      : WithEffect(UnresolvedIdentifier{.name = ParseName(syntax.Get("TarnName")),
                                        .is_temporary = syntax.Has("TarnTemporary")}),
        create_mode_(syntax),
        query_(syntax) {
    for (const Syntax& column : syntax.All("TarnViewColumn")) {
      const auto comment = column.Find("TarnComment");
      columns_.push_back({.name = column.Word(), .comment = comment ? comment->Word() : ""});
    }
    if (const auto properties = OnlyClause(syntax, "TarnProperties", "TBLPROPERTIES"))
      properties_ = ParseProperties(*properties, true);
    if (const auto comment = OnlyClause(syntax, "TarnComment", "COMMENT"))
      properties_[table::kCommentKey] = comment->Word();
  }

  std::shared_ptr<Declaration> Declare() const override {
    if (!target().is_temporary) return nullptr;
    return std::make_shared<Declaration>(Declaration{.kind = Declaration::kTemporaryView,
                                                     .name = target().name,
                                                     .query = query_.Copy(),
                                                     .column_names = table::Names(columns_)});
  }

 private:
  Outcome Execute(ClientContext& context, const ResolvedIdentifier& name) const override {
    if (name.table.path)
      Fail(sqlstate::kBadName, "{} is a path, and a view needs a name", name.table.FullName());
    if (auto skipped = create_mode_.Check(name, catalog::EntryKind::kView))
      return std::move(*skipped);
    const ResolvedView& target = name.view;
    table::View view{.properties = properties_,
                     .revision = target.exists ? target.Load(context).revision : ""};
    view.properties[table::kOwnerKey] = CurrentUser();
    query_.Define(context, target, view);

    if (columns_.size() > view.columns.size() ||
        (!target.is_temporary() && !columns_.empty() && columns_.size() < view.columns.size())) {
      Fail(sqlstate::kBadStatement, "The view has {}, but the query gives {}",
           Count(columns_.size(), "column"), view.columns.size());
    }
    for (size_t i = 0; i < columns_.size(); ++i) {
      view.columns[i].name = columns_[i].name;
      view.columns[i].comment = columns_[i].comment;
    }
    if (!target.is_temporary()) table::CheckSchema({view.columns});
    target.Save(context, view);
    return {target.is_temporary()
                ? ""
                : Format("{} view {}", target.exists ? "Replaced" : "Created", target.FullName())};
  }

  CreateMode create_mode_;
  ViewQuery query_;
  std::vector<table::Field> columns_;  // Only the names and the comments are set.
  table::Properties properties_;
};

class AlterView final : public WithEffect<Effect::kSession, CommandOn<UnresolvedView>> {
 public:
  explicit AlterView(const Syntax& syntax)
      : WithEffect(UnresolvedView{.name = ParseTarget(syntax.Get("TarnTarget")),
                                  .for_table = "ALTER TABLE"}) {
    if (syntax.Has("TarnQuery")) {
      query_.emplace(syntax);
    } else {
      edit_.emplace(syntax, true);
    }
  }

 private:
  Outcome Execute(ClientContext& context, const ResolvedView& target) const override {
    table::View view = target.Load(context);
    if (query_) query_->Define(context, target, view);
    if (edit_)
      table::Apply(edit_->Of(view.properties, "View " + target.FullName()), view.properties);
    target.Save(context, view);
    return {"Altered view " + target.FullName()};
  }

  std::optional<ViewQuery> query_;
  std::optional<PropertyEdit> edit_;
};

class RenameView final : public CommandOn<UnresolvedView> {
 public:
  explicit RenameView(const Syntax& syntax)
      : CommandOn({.name = ParseTarget(syntax.Get("TarnTarget")), .for_table = "ALTER TABLE"}),
        name_(ParseName(syntax.Get("TarnName"))) {}

 private:
  Outcome Execute(ClientContext& context, const ResolvedView& target) const override {
    std::string renamed = name_.parts.back();
    if (target.is_temporary()) {
      const ResolvedIdentifier name =
          Resolve(context, UnresolvedIdentifier{.name = name_, .is_temporary = true});
      name.CheckFree();
      name.view.Save(context, target.Load(context));
      target.Drop(context);
    } else {
      renamed = Rename(context, *target.catalog, {target.name, catalog::EntryKind::kView}, name_);
    }
    return {Format("Renamed view {} to {}", target.FullName(), renamed)};
  }

  Name name_;
};

class DropView final : public WithEffect<Effect::kSession, CommandOn<UnresolvedView>> {
 public:
  explicit DropView(const Syntax& syntax)
      : WithEffect(UnresolvedView{.name = ParseName(syntax.Get("TarnName")),
                                  .if_exists = syntax.Has("TarnIfExists"),
                                  .for_table = "DROP TABLE"}) {}

 private:
  Outcome Execute(ClientContext& context, const ResolvedView& target) const override {
    if (!target.exists) return {"There is no view " + target.FullName()};
    target.Drop(context);
    return {target.is_temporary() ? "" : "Dropped view " + target.FullName()};
  }
};

}  // namespace

void AddViewCommands(Grammar& grammar) {
  grammar.Add("TarnTemporary <- 'TEMPORARY' / 'TEMP'");
  grammar.Add("TarnViewColumn <- Identifier TarnComment?");
  AddCommand<CreateView>(
      grammar,
      R"(TarnCreateView <- 'CREATE' OrReplace? TarnTemporary? 'VIEW' TarnIfNotExists? TarnName
          Parens(List(TarnViewColumn))? (TarnComment / ('TBLPROPERTIES' TarnProperties))*
          'AS' TarnQuery)");
  AddCommand<AlterView>(
      grammar,
      R"(TarnAlterView <- 'ALTER' 'VIEW' TarnTarget (('SET' 'TBLPROPERTIES' TarnProperties) /
          ('UNSET' 'TBLPROPERTIES' TarnUnset) / ('AS' TarnQuery)))");
  AddCommand<RenameView>(grammar,
                         "TarnRenameView <- 'ALTER' 'VIEW' TarnTarget 'RENAME' 'TO' TarnName");
  AddCommand<DropView>(
      grammar, "TarnDropView <- 'DROP' 'VIEW' TarnIfExists? TarnName ('CASCADE' / 'RESTRICT')?");
}

}  // namespace tarn::sql
