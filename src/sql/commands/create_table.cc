#include <numeric>

#include "base/error.h"
#include "base/text.h"
#include "engine/commit/commit.h"
#include "engine/dml/insert.h"
#include "engine/duck/environment.h"
#include "engine/duck/types/types.h"
#include "engine/session/tables.h"
#include "sql/commands/creating.h"
#include "sql/commands/registry.h"
#include "sql/commands/row_commits.h"
#include "sql/parser/table_syntax.h"

namespace tarn::sql {
namespace {

class CreateTable final : public WithEffect<Effect::kRows, CommandOn<UnresolvedIdentifier>> {
 public:
  explicit CreateTable(const Syntax& syntax)
      : WithEffect(UnresolvedIdentifier{ParseTarget(syntax.Get("TarnTarget"))}),
        create_mode_(syntax),
        spec_(syntax.Get("TarnTableSpec")) {
    if (syntax.Has("TarnQuery")) query_ = syntax.Query();
    if (const auto expectation = syntax.Get("TarnTableSpec").Find("TarnExpectation"))
      expectation->Fail(sqlstate::kUnsupported,
                        "EXPECT is for a pipeline's streaming tables and materialized views");
  }

 private:
  QueryNodePtr Explain(ClientContext&) const override { return query_ ? query_->Copy() : nullptr; }

  Outcome Execute(ClientContext& context, const ResolvedIdentifier& name) const override {
    if (auto skipped = create_mode_.Check(name, catalog::EntryKind::kTable))
      return std::move(*skipped);
    const ResolvedTable& target = name.table;
    if (spec_.location()) CheckMayReach(context, *spec_.location());
    if (spec_.is_files()) return CreateOverFiles(context, target);
    const bool takes_ownership = spec_.TakesOwnership(context);
    const std::vector<table::Field> columns = spec_.BindColumns(context);
    if (const auto& location = spec_.location()) {
      if (target.path)
        Fail(sqlstate::kSyntax, "{} is a path, and takes no LOCATION", target.FullName());
      if (target.exists) {
        CheckSameLocation(*target.Load(context), catalog::ToLocation(*location));
      } else if (!query_) {
        if (auto registered = Register(context, target, columns, takes_ownership))
          return std::move(*registered);
      }
    }

    const std::string summary =
        Format("{} table {}", target.exists ? "Replaced" : "Created", target.FullName());
    table::PendingFiles pending(duck::StoreOf(context));
    table::Change change{.operation = target.exists ? "REPLACE TABLE" : "CREATE TABLE"};
    if (!query_) {
      engine::Commit(context, Stage(context, target, columns), change, pending);
      return {summary};
    }
    table::TablePtr table;
    const auto choose = [&](const std::vector<std::string>& names, const Types& types) {
      std::vector<size_t> positions(names.size());
      std::iota(positions.begin(), positions.end(), 0);
      table = Stage(context, target, ColumnsFor(columns, names, types));
      return engine::Destination{table, std::move(positions)};
    };
    change.files.added = engine::WriteQuery(context, query_->Copy(), choose, pending);
    const int64_t rows = engine::CountRows(change.files.added);
    return WithVersion({summary + " with " + Count(rows, "row"), {{"inserted", rows}}},
                       engine::Commit(context, table, change, pending));
  }

  Outcome CreateOverFiles(ClientContext& context, const ResolvedTable& target) const {
    if (query_)
      Fail(sqlstate::kUnsupported,
           "A table USING {} cannot be written. COPY writes a query's rows to a file.",
           spec_.format());
    const catalog::Entry entry = target.entry();
    if (target.exists && !entry.is_files)
      Fail(sqlstate::kWrongKind,
           "{} is an Iceberg or Delta table, which a table of files cannot replace. Drop it first.",
           target.FullName());
    CheckMayChangeCatalog(context);
    table::FileTable files = spec_.DefineFiles(context);
    files.owner = CurrentUser();
    if (target.exists) files.revision = target.LoadFiles().revision;
    target.catalog->SaveFileTable(target.name, files);
    return {Format("{} table {} on '{}'", target.exists ? "Replaced" : "Created", target.FullName(),
                   files.location)};
  }

  static void CheckSameLocation(const table::Table& table, const std::string& location) {
    if (catalog::ToLocation(table.location()) == location) return;
    Fail(sqlstate::kUnsupported, "{} is in '{}', and its replacement must be too. Drop it first.",
         table.name(), table.location());
  }

  static std::vector<table::Field> ColumnsFor(std::vector<table::Field> declared,
                                              const std::vector<std::string>& names,
                                              const Types& types) {
    if (declared.empty()) {
      for (size_t i = 0; i < names.size(); ++i)
        declared.push_back(duck::ToField(names[i], types[i]));
    } else if (names.size() != declared.size()) {
      Fail(sqlstate::kBadStatement, "The table has {}, but the query gives {}",
           Count(declared.size(), "column"), names.size());
    }
    return declared;
  }

  table::TablePtr Stage(ClientContext& context, const ResolvedTable& target,
                        std::vector<table::Field> fields) const {
    table::NewTable definition = spec_.Define(context, std::move(fields), target.FullName());
    definition.owner = CurrentUser();
    return target.Stage(context, std::move(definition));
  }

  // Registers the table that is already at LOCATION. Returns nullopt if there is no table there,
  // and the statement has the columns to create one.
  std::optional<Outcome> Register(ClientContext& context, const ResolvedTable& target,
                                  const std::vector<table::Field>& columns,
                                  bool takes_ownership) const {
    const table::NewTable definition = spec_.Define(context, columns, target.FullName());
    const std::string& location = definition.location.value();
    engine::Tables& tables = engine::TablesOf(context);
    table::TablePtr table = tables.Load({spec_.format(), location});
    if (!table) table = tables.Load({"", location});
    if (!table && !columns.empty()) return std::nullopt;
    if (!table)
      Fail(sqlstate::kNoTable,
           "There is no table at '{}' to register. To make one, give its columns.", location);
    if (const char* clause = FindMismatchedClause(definition, *table)) {
      Fail(sqlstate::kTableExists,
           "There is a table at '{}', and the {} given does not match it. LOCATION alone registers "
           "it as it is.",
           location, clause);
    }
    CheckMayChangeCatalog(context);
    target.catalog->RegisterTable(target.name, *table, location, takes_ownership);
    return Outcome{Format("{} table {} at '{}'", takes_ownership ? "Adopted" : "Registered",
                          target.FullName(), location)};
  }

  CreateMode create_mode_;
  TableSpec spec_;
  QueryNodePtr query_;
};

}  // namespace

void AddCreateTableCommand(Grammar& grammar) {
  AddTableSyntax(grammar);
  AddCommand<CreateTable>(
      grammar,
      R"(TarnCreateTable <- 'CREATE' OrReplace? 'EXTERNAL'? 'TABLE' TarnIfNotExists? TarnTarget
          TarnTableSpec ('AS' TarnQuery)?)");
}

}  // namespace tarn::sql
