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

std::optional<table::ColumnPosition> ParsePlace(const Syntax& syntax) {
  const auto place = syntax.Find("TarnPlace");
  if (!place) return std::nullopt;
  return place->Words().empty() ? table::ColumnPosition() : table::ColumnPosition{place->Word()};
}

// The base of the commands that change columns. A subclass adds steps, which are applied in order
// and committed together.
class AlterColumns : public AlterTable {
 protected:
  explicit AlterColumns(const Syntax& syntax, bool removes_names = false)
      : AlterTable(syntax), removes_names_(removes_names) {}

  using Step = std::function<void(ClientContext&, SchemaEditor&)>;
  // The step's errors will point to `syntax`.
  void AddStep(const Syntax& syntax, Step step) {
    steps_.emplace_back(syntax.location(), std::move(step));
  }

 private:
  table::Change Plan(ClientContext& context, const table::TablePtr& table) const final {
    table::Change change = PlanColumns(*table, [&](SchemaEditor& editor) {
      for (const auto& [location, step] : steps_)
        duck::At(location, [&] { step(context, editor); });
    });
    if (!removes_names_ || !change.metadata.schema) return change;
    // Constraints, generated columns and flows must still find their columns. Constructing RowRules
    // fails if a constraint or a generated column does not.
    const engine::RowRules rules(context, *table, change.metadata.schema->fields);
    cdc::CheckKeysRemain(duck::StoreOf(context), *table, *change.metadata.schema);
    return change;
  }

  bool removes_names_;
  std::vector<std::pair<dd::QueryLocation, Step>> steps_;
};

class AddColumns final : public AlterColumns {
 public:
  explicit AddColumns(const Syntax& syntax) : AlterColumns(syntax) {
    const bool if_missing = syntax.Has("TarnIfNotExists");
    for (const Syntax& added : syntax.All("TarnNewColumn")) {
      AddStep(added,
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
  explicit DropColumns(const Syntax& syntax) : AlterColumns(syntax, /*removes_names=*/true) {
    const bool if_exists = syntax.Has("TarnIfExists");
    for (const Syntax& column : syntax.All("TarnColumnPath")) {
      AddStep(column, [if_exists, path = column.Words()](ClientContext&, SchemaEditor& editor) {
        if (!if_exists || editor.Has(path)) editor.Drop(path);
      });
    }
  }
};

class RenameColumn final : public AlterColumns {
 public:
  explicit RenameColumn(const Syntax& syntax) : AlterColumns(syntax, /*removes_names=*/true) {
    AddStep(syntax.Get("TarnColumnPath"),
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
      AddStep(name, [path, column = ColumnSyntax{Join(path, "."), type->Inner<LogicalType>()}](
                        ClientContext& context, SchemaEditor& editor) {
        editor.Widen(path, BindColumn(context, column).type);
      });
    }
    if (const auto comment = syntax.Find("TarnComment")) {
      AddStep(name, [path, text = comment->Word()](ClientContext&, SchemaEditor& editor) {
        editor.SetComment(path, text);
      });
    }
    if (const auto place = ParsePlace(syntax)) {
      AddStep(name,
              [path, place](ClientContext&, SchemaEditor& editor) { editor.Move(path, *place); });
    }
    if (syntax.Has("TarnDropNotNull")) {
      AddStep(name, [path](ClientContext&, SchemaEditor& editor) { editor.AllowNulls(path); });
    }
    if (syntax.Has("TarnNotNull")) {
      AddStep(name, [path](ClientContext&, SchemaEditor& editor) {
        if (editor.Get(path).required) return;
        Fail(sqlstate::kUnsupported, "Column '{}' cannot become NOT NULL: its files may hold nulls",
             Join(path, "."));
      });
    }
    if (syntax.Has("TarnColumnDefault") || syntax.Has("TarnDropDefault")) {
      AddStep(name,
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
  grammar.Add("TarnPlace <- 'FIRST' / ('AFTER' Identifier)");
  grammar.Add(R"(TarnNewColumn <- TarnColumnPath TarnType
          (TarnNotNull / TarnComment / TarnColumnDefault / TarnPlace)*)");
  grammar.Add("TarnDropNotNull <- 'DROP' 'NOT' 'NULL'");
  grammar.Add("TarnDropDefault <- 'DROP' 'DEFAULT'");
  AddAlterCommand<AddColumns>(grammar, "TarnAddColumns",
                              R"('ADD' ('COLUMNS' / 'COLUMN') TarnIfNotExists?
          (Parens(List(TarnNewColumn)) / List(TarnNewColumn)))");
  AddAlterCommand<DropColumns>(grammar, "TarnDropColumns",
                               R"('DROP' ('COLUMNS' / 'COLUMN') TarnIfExists?
          (Parens(List(TarnColumnPath)) / List(TarnColumnPath)))");
  AddAlterCommand<RenameColumn>(grammar, "TarnRenameColumn",
                                "'RENAME' 'COLUMN' TarnColumnPath 'TO' Identifier");
  AddAlterCommand<AlterColumn>(grammar, "TarnAlterColumn",
                               R"(('ALTER' / 'CHANGE') 'COLUMN'? TarnColumnPath
          ((('SET' 'DATA')? 'TYPE' TarnType) / TarnComment / TarnPlace / TarnDropNotNull /
          TarnDropDefault / ('SET' (TarnNotNull / TarnColumnDefault))))");
}

}  // namespace tarn::sql
