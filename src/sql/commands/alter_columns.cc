#include "base/error.h"
#include "base/text.h"
#include "cdc/state/guards.h"
#include "engine/duck/environment.h"
#include "engine/scan/columns.h"
#include "engine/write/row_rules.h"
#include "format/table/schema/alter.h"
#include "sql/commands/alter_table.h"
#include "sql/parser/type_syntax.h"

namespace tarn::sql {
namespace {

using table::ColumnPath;
using table::SchemaEditor;

std::optional<table::Place> ParsePlace(const Syntax& syntax) {
  const auto place = syntax.Find("TarnPlace");
  if (!place) return std::nullopt;
  return place->Words().empty() ? table::Place() : table::Place{place->Word()};
}

// Its edits are made in order, and committed together.
class AlterColumns : public AlterTable {
 protected:
  explicit AlterColumns(const Syntax& syntax, bool loses_names = false)
      : AlterTable(syntax), loses_names_(loses_names) {}

  using Step = std::function<void(ClientContext&, SchemaEditor&)>;
  // Its errors point to `syntax`.
  void Then(const Syntax& syntax, Step step) {
    steps_.emplace_back(syntax.location(), std::move(step));
  }

 private:
  table::Change Plan(ClientContext& context, const table::TablePtr& table) const final {
    table::Change change = PlanColumns(*table, [&](SchemaEditor& editor) {
      for (const auto& [location, step] : steps_)
        duck::At(location, [&] { step(context, editor); });
    });
    if (!loses_names_ || !change.metadata.schema) return change;
    // A constraint, a generated column or a flow must still find the columns that it names.
    const engine::RowRules still_bind(context, *table, change.metadata.schema->fields);
    cdc::CheckKeysRemain(duck::StoreOf(context), *table, *change.metadata.schema);
    return change;
  }

  bool loses_names_;
  std::vector<std::pair<dd::QueryLocation, Step>> steps_;
};

class AddColumns final : public AlterColumns {
 public:
  explicit AddColumns(const Syntax& syntax) : AlterColumns(syntax) {
    const bool if_missing = syntax.Has("TarnIfNotExists");
    for (const Syntax& added : syntax.All("TarnNewColumn")) {
      Then(added,
           [if_missing, path = added.Get("TarnColumnPath").Words(), column = ParseColumn(added),
            place = ParsePlace(added)](ClientContext& context, SchemaEditor& editor) {
             if (if_missing && editor.Has(path)) return;
             table::Field field = BindColumn(context, column);
             field.initial_default = field.write_default;
             editor.Add(path, std::move(field));
             if (place) editor.Move(path, *place);
           });
    }
  }
};

class DropColumns final : public AlterColumns {
 public:
  explicit DropColumns(const Syntax& syntax) : AlterColumns(syntax, true) {
    const bool if_exists = syntax.Has("TarnIfExists");
    for (const Syntax& column : syntax.All("TarnColumnPath")) {
      Then(column, [if_exists, path = column.Words()](ClientContext&, SchemaEditor& editor) {
        if (!if_exists || editor.Has(path)) editor.Drop(path);
      });
    }
  }
};

class RenameColumn final : public AlterColumns {
 public:
  explicit RenameColumn(const Syntax& syntax) : AlterColumns(syntax, true) {
    Then(syntax.Get("TarnColumnPath"),
         [path = syntax.Get("TarnColumnPath").Words(), name = syntax.Words().back()](
             ClientContext&, SchemaEditor& editor) { editor.Rename(path, name); });
  }
};

class AlterColumn final : public AlterColumns {
 public:
  explicit AlterColumn(const Syntax& syntax) : AlterColumns(syntax) {
    const Syntax name = syntax.Get("TarnColumnPath");
    const ColumnPath path = name.Words();
    if (const auto type = syntax.Find("TarnType")) {
      Then(name, [path, column = ColumnSyntax{Join(path, "."), type->Inner<LogicalType>()}](
                     ClientContext& context, SchemaEditor& editor) {
        editor.Widen(path, BindColumn(context, column).type);
      });
    }
    if (const auto comment = syntax.Find("TarnComment")) {
      Then(name, [path, text = comment->Word()](ClientContext&, SchemaEditor& editor) {
        editor.SetComment(path, text);
      });
    }
    if (const auto place = ParsePlace(syntax)) {
      Then(name,
           [path, place](ClientContext&, SchemaEditor& editor) { editor.Move(path, *place); });
    }
    if (syntax.Has("TarnDropNotNull")) {
      Then(name, [path](ClientContext&, SchemaEditor& editor) { editor.AllowNulls(path); });
    }
    if (syntax.Has("TarnNotNull")) {
      Then(name, [path](ClientContext&, SchemaEditor& editor) {
        if (editor.Get(path).required) return;
        Fail(sqlstate::kUnsupported, "Column '{}' cannot become NOT NULL: its files may hold nulls",
             Join(path, "."));
      });
    }
    if (syntax.Has("TarnColumnDefault") || syntax.Has("TarnDropDefault")) {
      Then(name,
           [path, value = ParseDefault(syntax)](ClientContext& context, SchemaEditor& editor) {
             editor.SetDefault(path, BindDefault(context, value.get(), editor.Get(path)));
           });
    }
  }
};

}  // namespace

table::Change PlanColumns(const table::Table& table,
                          const std::function<void(table::SchemaEditor&)>& edit) {
  const engine::Columns columns = engine::SplitColumns(table, table.schema());
  SchemaEditor editor(table, {columns.visible, table.schema().key_ids});
  edit(editor);
  table::Schema schema = editor.schema();
  if (columns.versions) schema.fields.push_back(*columns.versions);
  if (schema == table.schema()) return {};
  table.committer().AssignFieldIds(schema.fields);
  table::CheckSchema(schema);
  return {.metadata = {.schema = std::move(schema)}};
}

void AddAlterColumnCommands(Grammar& grammar) {
  grammar.Add(
      "TarnPlace <- 'FIRST' / ('AFTER' Identifier)",
      "TarnNewColumn <- TarnColumnPath TarnType (TarnNotNull / TarnComment / TarnColumnDefault / "
      "TarnPlace)*",
      "TarnDropNotNull <- 'DROP' 'NOT' 'NULL'", "TarnDropDefault <- 'DROP' 'DEFAULT'");
  AddAlterCommand<AddColumns>(grammar, "TarnAddColumns",
                              "'ADD' ('COLUMNS' / 'COLUMN') TarnIfNotExists? "
                              "(Parens(List(TarnNewColumn)) / List(TarnNewColumn))");
  AddAlterCommand<DropColumns>(grammar, "TarnDropColumns",
                               "'DROP' ('COLUMNS' / 'COLUMN') TarnIfExists? "
                               "(Parens(List(TarnColumnPath)) / List(TarnColumnPath))");
  AddAlterCommand<RenameColumn>(grammar, "TarnRenameColumn",
                                "'RENAME' 'COLUMN' TarnColumnPath 'TO' Identifier");
  AddAlterCommand<AlterColumn>(
      grammar, "TarnAlterColumn",
      "('ALTER' / 'CHANGE') 'COLUMN'? TarnColumnPath ((('SET' 'DATA')? 'TYPE' TarnType) / "
      "TarnComment / "
      "TarnPlace / TarnDropNotNull / TarnDropDefault / ('SET' (TarnNotNull / TarnColumnDefault)))");
}

}  // namespace tarn::sql
