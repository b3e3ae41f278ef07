// Renaming and dropping tables.

#include "base/text.h"
#include "engine/cache/table_cache.h"
#include "engine/duck/environment.h"
#include "engine/maintenance/vacuum.h"
#include "sql/commands/creating.h"
#include "sql/commands/materialized_views.h"
#include "sql/commands/registry.h"

namespace tarn::sql {
namespace {

class RenameTable final : public CommandOn<UnresolvedTable> {
 public:
  explicit RenameTable(const Syntax& syntax)
      : CommandOn({.name = ParseTarget(syntax.Get("TarnTarget")), .for_view = "ALTER VIEW"}),
        name_(ParseName(syntax.Get("TarnName"))) {}

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& target) const override {
    const catalog::Entry entry = target.entry();
    return {Format("Renamed table {} to {}", target.FullName(),
                   Rename(context, *target.catalog, entry, name_))};
  }

  Name name_;
};

class DropTable final : public CommandOn<UnresolvedTable> {
 public:
  explicit DropTable(const Syntax& syntax)
      : CommandOn({.name = ParseTarget(syntax.Get("TarnTarget")),
                   .if_exists = syntax.Has("TarnIfExists"),
                   .for_view = "DROP VIEW"}),
        purge_(syntax.Has("TarnPurge")),
        must_be_view_(syntax.Has("TarnMaterialized")) {}

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& target) const override {
    const catalog::Entry entry = target.entry();
    if (!target.exists) return {"There is no table " + target.FullName()};
    if (must_be_view_) MaterializedViews::Of(context).CheckIsView(context, target);
    const auto drop = [&] { target.catalog->Drop(entry); };
    if (!purge_) {
      drop();
      return {Format("Dropped {} {}", must_be_view_ ? "materialized view" : "table",
                     target.FullName())};
    }
    if (entry.is_followed) {
      Fail(sqlstate::kReadOnly, "The files of {} are someone else's. Drop it without PURGE.",
           target.FullName());
    }
    storage::ObjectStore& store = duck::StoreOf(context);
    const table::TablePtr table = target.Load(context);
    engine::CheckMayRemoveFiles(*table);
    engine::ClearCache(context, *table);
    if (!store.MayRemove(table->location())) {
      target.catalog->Purge(entry);
      return {Format("Dropped table {}, whose catalog removes its files", target.FullName())};
    }
    const size_t files = engine::Purge(store, *table, drop);
    return {Format("Dropped table {} and removed {}", target.FullName(), Count(files, "file"))};
  }

  bool purge_;
  bool must_be_view_;
};

}  // namespace

void AddTableCommands(Grammar& grammar) {
  grammar.Add("TarnPurge <- 'PURGE'");
  AddCommand<RenameTable>(grammar,
                          "TarnRenameTable <- 'ALTER' 'TABLE' TarnTarget 'RENAME' 'TO' TarnName");
  AddCommand<DropTable>(grammar,
                        R"(TarnDropTable <- 'DROP' ('TABLE' / TarnMaterialized) TarnIfExists?
          TarnTarget TarnPurge?)");
}

}  // namespace tarn::sql
