#include "pipeline/views/signature.h"

#include "base/text.h"
#include "engine/scan/file_list.h"
#include "pipeline/plan/reads.h"
#include "pipeline/views/determinism.h"
#include "pipeline/views/view_inputs.h"

namespace tarn::pipeline {
namespace {

std::string SignatureOfScan(const dd::LogicalGet& get) {
  const engine::FileList* files = engine::FileListOf(get);
  if (files == nullptr || !files->spec()->source) {
    if (!IsPureTableFunction(Lower(get.function.GetName().GetIdentifierName())))
      throw NotIncremental("The query reads files, a change feed or a table function.");
    std::string text;
    for (const Value& argument : get.parameters) text += argument.ToSQLString() + " ";
    return text;
  }
  const engine::ScanSpec& spec = *files->spec();
  const auto& source = spec.source.value();
  std::string text = source.table->uuid();
  if (!ChangingScan(get) && source.version != nullptr) text += Format(" {}", source.version->id);
  for (const dd::ColumnIndex& column : get.GetColumnIds()) {
    const idx_t index = column.GetPrimaryIndex();
    if (index == dd::COLUMN_IDENTIFIER_EMPTY) continue;
    if (index >= spec.columns.size())
      throw NotIncremental(Format("The query reads the metadata column {}.",
                                  get.GetColumnName(column).GetIdentifierName()));
    text += DescribeColumns({&spec.columns[index], 1});
  }
  return text;
}

}  // namespace

std::string SignatureOf(const dd::LogicalOperator& plan) {
  std::string text;
  VisitOperators(plan, [&](const dd::LogicalOperator& op) {
    if (op.type == dd::LogicalOperatorType::LOGICAL_SAMPLE)
      throw NotIncremental("The query takes a sample.");
    text += Format("\n{} ", static_cast<int>(op.type));
    if (op.type == dd::LogicalOperatorType::LOGICAL_GET)
      text += SignatureOfScan(op.Cast<dd::LogicalGet>());
    VisitExpressions(op, [&](const dd::Expression& expr) {
      if (expr.HasSubquery())
        throw NotIncremental("The query has a subquery in a subquery, or in an outer join's ON.");
      if (MakesZonedTime(expr))
        throw NotIncremental("The query uses a TIME WITH TIME ZONE, whose offset can change.");
      text += Format(" {} {}", expr.ToString(), expr.GetReturnType().ToString());
    });
  });
  return text;
}

}  // namespace tarn::pipeline
