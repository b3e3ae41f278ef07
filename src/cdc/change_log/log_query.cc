#include "cdc/change_log/log_query.h"

#include "base/text.h"
#include "engine/duck/query/query.h"

namespace tarn::cdc {
namespace {

// Whether the clause, which may be null, refers to the column.
bool Names(const ParsedExpr& clause, const std::string& column) {
  bool names = false;
  if (clause) {
    dd::ParsedExpressionIterator::VisitExpression<dd::ColumnRefExpression>(
        *clause, [&](const dd::ColumnRefExpression& ref) {
          for (const Identifier& part : ref.ColumnNames()) names |= part == column;
        });
  }
  return names;
}

bool IsFalse(const ParsedExpr& clause) {
  return clause && clause->Equals(*duck::Constant(Value(false)));
}

}  // namespace

LogQuery::LogQuery(const AutoCdcClauses& clauses, const Sources& sources,
                   std::span<const std::string> names, size_t first, size_t list)
    : clauses_(clauses), sources_(sources) {
  for (size_t i = 0; i < names.size(); ++i) {
    if (!clauses.Stores(names[i])) continue;
    const ColumnLineage::Column& column = sources.lineage.At(first + i);
    outputs_.push_back({.name = names[i], .inputs = column.inputs, .is_copy = column.is_copy});
  }
  const ColumnLineage::Column& listed = sources.lineage.At(list);
  takes_logs_list_ = listed.is_copy && (listed.inputs.contains(files::kLogColumns) ||
                                        listed.inputs.contains("_columns"));
}

const LogQuery::Output* LogQuery::Find(const std::string& name) const {
  const auto found = std::ranges::find_if(
      outputs_, [&](const Output& output) { return EqualsFolded(output.name, name); });
  return found != outputs_.end() ? &*found : nullptr;
}

void LogQuery::Begin(ClientContext& context, std::string target, std::vector<table::Field> columns,
                     const State& stored) const {
  std::set<std::string> inputs;
  for (const Output& output : outputs_) inputs.insert(output.inputs.begin(), output.inputs.end());
  std::set<std::string> filled;
  for (const table::Field& column : columns) {
    const std::string name = Lower(column.name);
    if (clauses_.columns.Has(name) && Find(name) == nullptr) inputs.insert(name);
    const auto source = stored.source_names.find(name);
    if (source != stored.source_names.end() && source->second == column.id) filled.insert(name);
  }
  // A query that stores _op keeps each delete as a row, and so does not skip deletes.
  const bool keeps_deleted = IsFalse(clauses_.delete_when) && !inputs.contains("_op");
  const AutoCdcClauses& clauses = clauses_;
  files::ChangeLog::Replica replica{
      .name = std::move(target),
      .columns = std::move(columns),
      .outputs = outputs_,
      .stores = [inputs](const auto& name) { return inputs.contains(Lower(name)); },
      .keeps_unsent =
          [&clauses](const auto& name) {
            return clauses.list_column || (clauses.ignore_null && clauses.ignore_null->Has(name));
          },
      .names =
          [&clauses](const auto& name) {
            return !clauses.reads_log || Names(clauses.sequence, name) ||
                   Names(clauses.delete_when, name) || Names(clauses.truncate_when, name) ||
                   EqualsFolded(clauses.list_column.value_or(""), name);
          },
      .filled = std::move(filled),
      .skips_deletes = keeps_deleted,
      .skips_truncates = clauses.truncate_when ? IsFalse(clauses.truncate_when) : keeps_deleted,
      .has_events = stored.has_keys(),
      .memory = stored.logs};
  sources_.BeginLogs(context, std::move(replica));
}

std::set<std::string> LogQuery::InputsOf(const std::string& column) const {
  const Output* output = Find(column);
  return output != nullptr ? output->inputs : std::set{Lower(column)};
}

table::Literal LogQuery::DefaultOf(table::Field column) const {
  const Output* output = Find(column.name);
  if (output == nullptr || !output->is_copy) return {};
  column.name = *output->inputs.begin();
  return sources_.logs.front()->DefaultOf(column);
}

void LogQuery::TranslateLists(EventLayout& layout) const {
  if (!takes_logs_list_) return;
  std::map<std::string, std::vector<int>> listable;
  for (const auto& log : sources_.logs) {
    for (const std::string& name : log->columns()) listable[name];
  }
  for (const Output& output : outputs_) {
    const std::vector<int>& ids = layout.listable.at(Lower(output.name));
    bool is_listed = false;
    for (const std::string& input : output.inputs) {
      const auto found = listable.find(input);
      if (found == listable.end()) continue;
      found->second.insert(found->second.end(), ids.begin(), ids.end());
      is_listed = true;
    }
    if (!is_listed) layout.always_listed.insert(layout.always_listed.end(), ids.begin(), ids.end());
  }
  layout.listable = std::move(listable);
}

}  // namespace tarn::cdc
