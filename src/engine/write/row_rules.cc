#include "engine/write/row_rules.h"

#include <duckdb/planner/expression_iterator.hpp>

#include "base/error.h"
#include "engine/duck/errors.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/duck/types/chunks.h"
#include "engine/duck/types/types.h"
#include "engine/scan/scan.h"
#include "engine/spark/function_table.h"
#include "engine/write/spark_sql.h"

namespace tarn::engine {
namespace {

ParsedExpr Differs(ParsedExpr left, ParsedExpr right) {
  return dd::make_uniq<dd::ComparisonExpression>(dd::ExpressionType::COMPARE_DISTINCT_FROM,
                                                 std::move(left), std::move(right));
}

// True of a row that breaks one of table::Settings::checks.
ParsedExpr IsNotTrue(ParsedExpr condition) {
  return Differs(std::move(condition), duck::Constant(Value(true)));
}

[[noreturn]] void FailBroken(const std::string& what, const std::string& table_name,
                             std::span<const table::Field> columns, const DataChunk& rows,
                             idx_t row) {
  Fail(sqlstate::kCheckViolation, "A row of {} breaks {}: {}", table_name, what,
       duck::DescribeValues(table::Names(columns), duck::FirstColumns(rows, columns.size()), row));
}

BoundExpr BindToRow(ClientContext& context, std::span<const table::Field> columns,
                    ParsedExpr expr) {
  BoundExpr bound;
  duck::InTransaction(context, [&] {
    const auto binder = dd::Binder::CreateBinder(context);
    const std::vector<std::string> names = table::Names(columns);
    binder->bind_context.AddGenericBinding(binder->GenerateTableIndex(), "__tarn_row",
                                           dd::StringsToIdentifiers({names.begin(), names.end()}),
                                           duck::ToDuck(columns));
    bound = dd::ExpressionBinder(*binder, context).Bind(expr);
  });
  dd::ExpressionIterator::VisitExpressionMutable<dd::BoundColumnRefExpression>(
      bound, [](auto& column, BoundExpr& slot) {
        slot = dd::make_uniq<dd::BoundReferenceExpression>(column.GetReturnType(),
                                                           column.Binding().column_index);
      });
  return bound;
}

ParsedExpr ParseCondition(ClientContext& context, const std::string& sql) {
  return spark::Deferred("boolean_only", ParseSparkSql(context, sql));
}

}  // namespace

RowRules::RowRules(ClientContext& context, const table::TableDefinition& table,
                   const std::vector<table::Field>& columns)
    : context_(context), table_name_(table.name()), columns_(columns) {
  const table::Settings& settings = table.settings();
  const auto bind = std::bind_front(BindToRow, std::ref(context), std::span(columns));
  std::string what;
  try {
    for (size_t i = 0; i < columns.size(); ++i) {
      const auto sql = settings.generated.find(columns[i].id);
      if (sql == settings.generated.end()) continue;
      what = Format("the generated column '{}', which is {}", columns[i].name, sql->second);
      ParsedExpr value = spark::Deferred("cast", ParseSparkSql(context, sql->second),
                                         duck::Constant(Value(duck::ToDuck(columns[i].type))));
      checks_.push_back({what, bind(Differs(duck::Column(columns[i].name), value->Copy()))});
      generated_.emplace_back(i, bind(dd::make_uniq<dd::OperatorExpression>(
                                     dd::ExpressionType::OPERATOR_COALESCE,
                                     duck::Column(columns[i].name), std::move(value))));
    }
    for (const auto& [name, sql] : settings.checks) {
      what = Format("the constraint '{}', {}", name, sql);
      checks_.push_back({what, bind(IsNotTrue(ParseCondition(context, sql)))});
    }
  } catch (const std::exception& exception) {
    const Error error = duck::Translate(exception);
    // To the writer, a function that the dialect lacks is a feature of the table that Tarn lacks.
    Fail(error.sqlstate().starts_with("42") ? sqlstate::kUnsupported : error.sqlstate(),
         "Table {} has {}. {}", table.name(), what, error.message());
  }
}

void RowRules::Enforce(DataChunk& rows) const {
  for (const auto& [column, value] : generated_) {
    Vector filled(value->GetReturnType(), rows.size());
    dd::ExpressionExecutor(context_, *value).ExecuteExpression(rows, filled);
    rows.data[column].Reference(filled);
  }
  for (const Check& check : checks_) {
    SelectionVector broken(rows.size());
    if (dd::ExpressionExecutor(context_, *check.is_broken).SelectExpression(rows, broken) > 0) {
      FailBroken(check.what, table_name_, columns_, rows, broken.get_index(0));
    }
  }
}

void CheckCondition(ClientContext& context, std::span<const table::Field> columns,
                    const std::string& condition) {
  BindToRow(context, columns, ParseCondition(context, condition));
}

void CheckStoredRows(ClientContext& context, const table::TablePtr& table, const std::string& name,
                     const std::string& condition) {
  const ScanSpecPtr scan = ScanVersion(context, table, table->current(), table->schema());
  duck::Drain(context,
              duck::Select(duck::ListOf(duck::Star()), ScanRef(scan, "__tarn_row"),
                           IsNotTrue(ParseCondition(context, condition))),
              [&](DataChunk& rows) {
                FailBroken(Format("the constraint '{}', {}", name, condition), table->name(),
                           scan->columns, rows, 0);
              });
}

}  // namespace tarn::engine
