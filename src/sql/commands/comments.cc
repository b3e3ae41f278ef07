// COMMENT ON. A comment is kept where other engines look for it.

#include "base/text.h"
#include "engine/duck/environment.h"
#include "format/table/properties.h"
#include "sql/commands/alter_table.h"
#include "sql/commands/registry.h"

namespace tarn::sql {
namespace {

// Returns nullopt for IS NULL, which removes the comment.
std::optional<std::string> ParseComment(const Syntax& syntax) {
  const auto text = syntax.Get("TarnIs").Find("TarnText");
  return text ? std::optional(text->Word()) : std::nullopt;
}

template <typename Unresolved>
class CommentOn final : public CommandOn<Unresolved> {
 public:
  explicit CommentOn(const Syntax& syntax)
      : CommandOn<Unresolved>(Target(syntax)), comment_(ParseComment(syntax)) {}

 private:
  static Unresolved Target(const Syntax& syntax) {
    const auto target = syntax.Find("TarnTarget");
    Unresolved node{target ? ParseTarget(*target) : ParseName(syntax.Get("TarnName"))};
    if constexpr (requires { node.for_view; }) node.for_view = "COMMENT ON VIEW";
    if constexpr (requires { node.for_table; }) node.for_table = "COMMENT ON TABLE";
    return node;
  }

  Outcome Execute(ClientContext& context,
                  const CommandOn<Unresolved>::Resolved& target) const override {
    return {Format("{} the comment on {}", comment_ ? "Set" : "Removed", Set(context, target))};
  }

  table::PropertyChanges Changes() const { return {{table::kCommentKey, comment_}}; }

  // Each overload returns the full name of the object that it changed.
  std::string Set(ClientContext&, const ResolvedNamespace& target) const {
    target.catalog->AlterNamespace(target.GetToChange(), Changes());
    return target.FullName();
  }

  std::string Set(ClientContext& context, const ResolvedTable& target) const {
    if (target.is_files) {
      table::FileTable files = target.LoadFiles();
      files.comment = comment_;
      target.catalog->SaveFileTable(target.name, files);
      return target.FullName();
    }
    const table::TablePtr table = target.Load(context);
    if (table->description().comment != comment_)
      CommitAlteration(duck::StoreOf(context), *table, {.metadata = {.properties = Changes()}});
    return target.FullName();
  }

  std::string Set(ClientContext& context, const ResolvedView& target) const {
    table::View view = target.Load(context);
    table::Apply(Changes(), view.properties);
    target.Save(context, view);
    return target.FullName();
  }

  std::string Set(ClientContext& context, const ResolvedColumn& target) const {
    const auto& [relation, path] = target;
    if (relation.files) relation.owner.value().Load(context);
    const std::string owner = relation.view ? relation.view->FullName() : relation.table->name();
    const std::string text = comment_.value_or("");
    duck::At(this->target().name.location, [&] {
      if (!relation.view) {
        const auto edit = [&](table::SchemaEditor& editor) { editor.SetComment(path, text); };
        CommitAlteration(duck::StoreOf(context), *relation.table,
                         PlanColumns(*relation.table, edit));
        return;
      }
      table::View view = relation.view->Load(context);
      view.columns[table::GetField(view.columns, Join(path, "."), owner)].comment = text;
      relation.view->Save(context, view);
    });
    return owner + "." + Join(path, ".");
  }

  std::optional<std::string> comment_;
};

}  // namespace

void AddCommentCommands(Grammar& grammar) {
  grammar.Add("TarnIs <- 'IS' (TarnText / 'NULL')");
  AddCommand<CommentOn<UnresolvedNamespace>>(
      grammar, "TarnCommentOnNamespace <- 'COMMENT' 'ON' TarnNamespaceWord TarnName TarnIs");
  AddCommand<CommentOn<UnresolvedTable>>(
      grammar, "TarnCommentOnTable <- 'COMMENT' 'ON' 'TABLE' TarnTarget TarnIs");
  AddCommand<CommentOn<UnresolvedView>>(
      grammar, "TarnCommentOnView <- 'COMMENT' 'ON' 'VIEW' TarnTarget TarnIs");
  AddCommand<CommentOn<UnresolvedColumn>>(
      grammar, "TarnCommentOnColumn <- 'COMMENT' 'ON' 'COLUMN' TarnName TarnIs");
}

}  // namespace tarn::sql
