#include "pipeline/run/writes.h"

#include <duckdb/parser/query_node/set_operation_node.hpp>
#include <numeric>

#include "base/text.h"
#include "cdc/events/events.h"
#include "engine/dml/overwrite.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/files/scan/file_columns.h"
#include "engine/scan/columns.h"

namespace tarn::pipeline {
namespace {

using table::Field;

cdc::Hooks HooksOf(const Write& write, ExpectationFilter::Rules rules) {
  rules.quarantines = write.quarantines;
  return {write.filter.Drainer(std::move(rules)), write.commit};
}

std::vector<Field> ToFields(const std::vector<std::string>& names, const Types& types) {
  std::vector<Field> fields;
  fields.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) fields.push_back(duck::ToField(names[i], types[i]));
  return fields;
}

std::vector<Field> VisibleColumns(const table::Table& table) {
  return engine::SplitColumns(table, table.schema()).visible;
}

std::vector<Field> DeclaredColumns(const Write& write) {
  const auto& declared = write.dataset.declaration;
  return declared ? declared->spec.value().BindColumns(write.context) : std::vector<Field>();
}

// Where a query takes * from a stream, untyped files are read as the table's types.
void ExpectPassedColumns(dd::QueryNode& query, std::vector<Field> columns) {
  if (query.type != dd::QueryNodeType::SELECT_NODE) return;
  auto& select = query.Cast<dd::SelectNode>();
  bool has_star = false;
  for (const ParsedExpr& item : select.select_list) {
    if (item->GetExpressionClass() != dd::ExpressionClass::STAR) {
      std::erase_if(columns, [&](const Field& column) { return item->GetName() == column.name; });
      continue;
    }
    const auto& star = item->Cast<dd::StarExpression>();
    if (star.IsColumns() || !star.RenameList().empty()) return;
    std::erase_if(columns, [&](const Field& column) {
      return star.ReplaceList().contains(Identifier(column.name));
    });
    has_star = true;
  }
  if (has_star && select.from_table && sql::StreamOf(*select.from_table) != nullptr)
    sql::ExpectColumns(*select.from_table, std::move(columns));
}

// The query as a plain SELECT, in which expectations see its columns under the table's `names`.
QueryNodePtr Wrapped(const Write& write, QueryNodePtr query,
                     const std::vector<std::string>& names) {
  TableRefPtr rows = duck::Subquery(std::move(query), "source");
  if (write.dataset.declaration && !write.dataset.declaration->expectations.empty())
    rows->column_name_alias = dd::StringsToIdentifiers({names.begin(), names.end()});
  return duck::Select(duck::ListOf(duck::Star()), std::move(rows));
}

// The order of a file's columns is chance, so what * gives cannot go by position.
bool HasStar(const dd::QueryNode& query) {
  if (query.type == dd::QueryNodeType::SET_OPERATION_NODE)
    return HasStar(*query.Cast<dd::SetOperationNode>().children.front());
  return query.type == dd::QueryNodeType::SELECT_NODE &&
         std::ranges::any_of(query.Cast<dd::SelectNode>().select_list, [](const ParsedExpr& item) {
           return item->GetExpressionClass() == dd::ExpressionClass::STAR;
         });
}

ParsedExpr IsDelete(const std::string& change_type) {
  dd::vector<Value> words;
  for (const std::string& word : cdc::DeleteWords()) words.emplace_back(word);
  // As text of any kind, since a feed's own change type may be compared only with a feed's words.
  ParsedExpr text = duck::Call("concat", duck::ListOf(duck::Column(change_type)));
  return duck::Call("list_contains",
                    duck::ListOf(duck::Constant(Value::LIST(LogicalType::VARCHAR, words)),
                                 duck::Call("lower", duck::ListOf(std::move(text)))));
}

// Matches an INSERT's columns to its table's.
class Placement {
 public:
  explicit Placement(const Write& write) : target_(write.target) {
    const auto& insert = write.flow.declaration->insert;
    if (insert && !insert->columns.empty()) renamed_ = &insert->columns;
    if (insert && !insert->by_name && (renamed_ != nullptr || !HasStar(*insert->query)) &&
        !DeclaredColumns(write).empty())
      by_position_ = &*insert;
  }

  bool keeps_names() const { return renamed_ == nullptr && by_position_ == nullptr; }

  // Those that the query's columns get in their turn, unless they keep their own.
  std::vector<std::string> NewNames() const {
    if (renamed_ != nullptr) return *renamed_;
    return by_position_ != nullptr ? table::Names(VisibleColumns(*target_.table()))
                                   : std::vector<std::string>();
  }

  const table::Schema& Shape(std::vector<Field> incoming, const std::vector<std::string>& keys) {
    if (by_position_ != nullptr) return schema_ = target_.table()->schema();
    if (renamed_ != nullptr && renamed_->size() != incoming.size())
      Fail(sqlstate::kBadStatement, "INSERT names {}, but gets {}",
           Count(renamed_->size(), "column"), incoming.size());
    for (size_t i = 0; renamed_ != nullptr && i < incoming.size(); ++i)
      incoming[i].name = (*renamed_)[i];
    return schema_ = target_.MergeSchema(incoming, keys);
  }

  std::vector<size_t> Place(const std::vector<std::string>& names) const {
    const table::Table& table = *target_.table();
    if (by_position_ != nullptr)
      return by_position_->Place(table, VisibleColumns(table), names, {});
    return PlaceByName(table, schema_, renamed_ != nullptr ? *renamed_ : names);
  }

 private:
  Target& target_;
  const std::vector<std::string>* renamed_ = nullptr;
  const sql::InsertSyntax* by_position_ = nullptr;
  table::Schema schema_;
};

void WriteMirror(const Write& write, cdc::Mirror mirror, Placement& placement, QueryNodePtr query) {
  const std::vector<std::string> keys =
      mirror.equality_columns.value_or(std::vector<std::string>());
  mirror.shape = [&](const std::vector<Field>& incoming) {
    const table::Schema& schema = placement.Shape(incoming, keys);
    return std::pair(write.target.table(), schema);
  };
  mirror.place = [&](const std::vector<std::string>& names) { return placement.Place(names); };
  sql::SelectFeedColumns(*query, mirror);
  std::optional<std::string> change_type = mirror.change_type_column;
  if (!change_type && mirror.has_feed_columns) change_type = cdc::kMirrorColumns[0];
  mirror.hooks = HooksOf(write, {.exempt = change_type ? IsDelete(*change_type) : nullptr});
  cdc::RunMirror(write.context, mirror, write.target.table(), std::move(query));
}

// A view's table is replaced if its columns or its declaration have changed, and else overwritten.
bool Fits(const table::NewTable& definition, const table::Table& table) {
  const auto has_same_name = [](const Field& a, const Field& b) { return a.name == b.name; };
  table::NewTable stored = definition;
  table.AssignFieldIds(stored.fields);
  return sql::Mismatch(stored, table) == nullptr &&
         std::ranges::equal(stored.fields, VisibleColumns(table), has_same_name);
}

}  // namespace

void WriteAutoCdc(const Write& write, const files::File* file) {
  const sql::AutoCdcSyntax& syntax = write.flow.declaration->cdc.value();
  const auto copy = [](const ParsedExpr& expr) { return expr ? expr->Copy() : nullptr; };
  const cdc::Flow flow = syntax.Completed(write.context);
  cdc::Endpoints endpoints{
      .table = write.target.table(),
      .create = [&](const table::NewTable& definition) { return write.target.Create(definition); },
      .declared = DeclaredColumns(write),
      .source = syntax.Source(),
      .origin = syntax.Origin(write.context),
      .hooks = HooksOf(write, {.is_stream = !flow.is_snapshot,
                               .exempt = duck::Or(copy(flow.delete_when), copy(flow.truncate_when)),
                               .reads_log = flow.reads_log})};
  endpoints.hooks.is_rehearsal = write.is_rehearsal || (flow.is_snapshot && file == nullptr);
  if (file != nullptr)
    endpoints.empty_sequence = [&] { return SnapshotSequence(write.context, write.flow, *file); };
  cdc::RunAutoCdc(write.context, flow, endpoints);
}

void WriteInsert(const Write& write) {
  Placement placement(write);
  QueryNodePtr query = write.flow.query()->Copy();
  if (write.target.table() && placement.keeps_names())
    ExpectPassedColumns(*query, VisibleColumns(*write.target.table()));
  const auto& insert = write.flow.declaration->insert;
  // A mirror's own columns may stand anywhere among the table's.
  if (auto mirror = insert ? insert->MirrorOf(insert->Evaluate(write.context)) : std::nullopt)
    return WriteMirror(write, std::move(*mirror), placement, Wrapped(write, std::move(query), {}));
  query = Wrapped(write, std::move(query), placement.NewNames());

  table::Change change{.operation = "INSERT"};
  const auto choose = [&](const std::vector<std::string>& names, const Types& types) {
    const table::Schema& schema = placement.Shape(ToFields(names, types), {});
    if (schema != write.target.table()->schema()) change.schema = schema;
    return engine::Destination{write.target.table(), placement.Place(names), {}, schema};
  };
  table::PendingFiles pending(*duck::EnvironmentOf(write.context).io.store);
  change.added = engine::WriteQuery(write.context, std::move(query), choose, pending,
                                    HooksOf(write, {}).drain);
  write.commit(nullptr, {.inserted = engine::CountRows(change.added)}, change, pending);
}

void WriteView(const Write& write) {
  Target& target = write.target;
  const table::TablePtr old = target.table();
  const auto choose = [&](const std::vector<std::string>& names, const Types& types) {
    std::vector<Field> fields = DeclaredColumns(write);
    if (fields.empty()) fields = ToFields(names, types);
    if (fields.size() != names.size())
      Fail(sqlstate::kBadStatement, "The view has {}, but the query gives {}",
           Count(fields.size(), "column"), names.size());
    if (!old || !Fits(target.Declared(fields), *old)) target.Create({fields});
    std::vector<size_t> positions(names.size());
    std::iota(positions.begin(), positions.end(), 0);
    return engine::Destination{target.table(), std::move(positions)};
  };
  QueryNodePtr query =
      Wrapped(write, write.flow.query()->Copy(), table::Names(DeclaredColumns(write)));
  if (write.is_rehearsal) query->Cast<dd::SelectNode>().where_clause = duck::Constant(Value(false));
  table::PendingFiles pending(*duck::EnvironmentOf(write.context).io.store);
  std::vector<table::DataFile> added = engine::WriteQuery(
      write.context, std::move(query), choose, pending, HooksOf(write, {.is_stream = false}).drain);
  engine::Edited edited;
  if (target.table() == old && !write.is_rehearsal)
    edited = engine::ClearRows(write.context, old, {}, pending);
  const cdc::Counts counts{.inserted = engine::CountRows(added), .deleted = edited.deleted};
  std::ranges::move(added, std::back_inserter(edited.change.added));
  edited.change.operation = "INSERT OVERWRITE";
  write.commit(nullptr, counts, edited.change, pending);
}

std::optional<Value> SnapshotSequence(ClientContext& context, const Flow& flow,
                                      const files::File& file) {
  const sql::AutoCdcSyntax& syntax = flow.declaration->cdc.value();
  const auto first_of = [&](TableRefPtr rows) -> std::optional<Value> {
    QueryNodePtr query = duck::Select(duck::ListOf(syntax.flow.sequence->Copy()), std::move(rows));
    auto limit = dd::make_uniq<dd::LimitModifier>();
    limit->limit = duck::Constant(Value::BIGINT(1));
    query->modifiers.push_back(std::move(limit));
    const auto chunk = duck::Run(context, duck::Statement(std::move(query)))->Fetch();
    return chunk && chunk->size() > 0 ? std::optional(chunk->GetValue(0, 0)) : std::nullopt;
  };
  if (file.size_bytes > 0) {
    if (auto sequence = first_of(syntax.source->Copy())) return sequence;
  }
  duck::ParsedExprs of_path;
  for (const files::FileColumn& column : files::ImplicitColumns({&file, 1}, ""))
    of_path.push_back(duck::Named(duck::Constant(column.value(file)), column.name));
  try {
    return first_of(
        duck::Subquery(duck::Select(std::move(of_path), nullptr), sql::AliasOf(*syntax.source)));
  } catch (const std::exception& exception) {
    if (duck::Translate(exception).sqlstate() != sqlstate::kNoColumn) throw;
    return std::nullopt;
  }
}

}  // namespace tarn::pipeline
