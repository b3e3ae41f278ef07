// ANALYZE and SHOW COLUMN STATS.

#include "format/table/files/statistics.h"

#include "base/text.h"
#include "engine/commit/commit.h"
#include "engine/duck/environment.h"
#include "engine/duck/types/types.h"
#include "engine/maintenance/analyze.h"
#include "engine/scan/columns.h"
#include "sql/command.h"
#include "sql/commands/listing.h"
#include "sql/commands/registry.h"
#include "sql/commands/statistics.h"

namespace tarn::sql {
namespace {

class Analyze final : public CommandOn<UnresolvedTable> {
 public:
  explicit Analyze(const Syntax& syntax) : CommandOn({ParseTarget(syntax.Get("TarnTarget"))}) {
    if (const auto columns = syntax.Find("TarnForColumns")) columns_ = columns->Words();
  }

 private:
  // One pass measures every column, so FOR COLUMNS only checks that the named columns exist.
  Outcome Execute(ClientContext& context, const ResolvedTable& target) const override {
    const table::TablePtr table = target.Load(context);
    table->CheckWritable();
    for (const std::string& column : columns_)
      table::GetField(table->schema().fields, column, table->name());
    const table::Statistics statistics = engine::Analyze(context, table);
    table::PendingFiles none(duck::StoreOf(context));
    engine::Commit(context, table, statistics.ToChange(), none);
    return {Format("Analysed {} and {} of {}", Count(statistics.rows, "row"),
                   Count(statistics.columns.size(), "column"), table->name())};
  }

  std::vector<std::string> columns_;
};

class ShowColumnStats final : public WithEffect<Effect::kNone, CommandOn<UnresolvedTable>> {
 public:
  explicit ShowColumnStats(const Syntax& syntax)
      : WithEffect(UnresolvedTable{ParseTarget(syntax.Get("TarnTarget"))}) {}

 private:
  Outcome Execute(ClientContext& context, const ResolvedTable& target) const override {
    const table::TablePtr table = target.Load(context);
    const std::optional<table::Statistics> statistics = table::Statistics::Of(*table);
    std::vector<Row> rows;
    for (const table::Field& column : engine::VisibleColumns(*table)) {
      Row& row = rows.emplace_back(ColumnStatisticValues(statistics, column));
      row.insert(row.begin(), {Value(column.name), Value(duck::TypeName(column.type))});
    }
    std::vector<std::string> names = {"col_name", "data_type"};
    Types types(2, LogicalType::VARCHAR);
    names.insert(names.end(), kColumnStatisticNames.begin(), kColumnStatisticNames.end());
    types.resize(names.size(), LogicalType::BIGINT);
    return Listing(names, rows, types);
  }
};

}  // namespace

Row ColumnStatisticValues(const std::optional<table::Statistics>& statistics,
                          const table::Field& column) {
  const table::Statistics::Column* known = statistics ? statistics->Find(column) : nullptr;
  if (known == nullptr) return Row(kColumnStatisticNames.size());
  const int64_t values = std::max<int64_t>(statistics->rows - known->nulls, 1);
  return {Value::BIGINT(known->nulls), Value::BIGINT(known->distinct),
          Value::BIGINT((known->total_bytes + values - 1) / values),
          Value::BIGINT(known->max_bytes)};
}

void AddStatisticsCommands(Grammar& grammar) {
  grammar.Add("TarnForColumns <- 'FOR' (('ALL' 'COLUMNS') / ('COLUMNS' List(Identifier)))");
  AddCommand<Analyze>(grammar,
                      R"(TarnAnalyze <- (('ANALYZE' 'TABLE'?) / ('COMPUTE' 'STATS')) TarnTarget
          ('COMPUTE' 'STATISTICS' TarnForColumns?)?)");
  AddCommand<ShowColumnStats>(grammar, "TarnShowColumnStats <- 'SHOW' 'COLUMN' 'STATS' TarnTarget");
}

}  // namespace tarn::sql
