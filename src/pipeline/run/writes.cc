#include "pipeline/run/writes.h"

#include <duckdb/parser/query_node/set_operation_node.hpp>

#include "base/text.h"
#include "cdc/events/events.h"
#include "engine/dml/insert.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/types.h"
#include "engine/files/scan/file_columns.h"
#include "engine/scan/columns.h"
#include "engine/session/tables.h"

namespace tarn::pipeline {
namespace {

using table::Field;

duck::Drainer DrainerOf(const WriteContext& write, ExpectationFilter::Rules rules) {
  rules.quarantines = write.quarantines;
  return write.filter.Drainer(std::move(rules));
}

std::vector<Field> ToFields(const std::vector<std::string>& names, const Types& types) {
  std::vector<Field> fields;
  fields.reserve(names.size());
  for (size_t i = 0; i < names.size(); ++i) fields.push_back(duck::ToField(names[i], types[i]));
  return fields;
}

// If the query selects * from a stream, has untyped files read with the types of the table's
// `columns`.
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

// Whether the query selects *. The order of a file's columns is arbitrary, so the columns of such a
// query cannot be matched by position.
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
  // concat makes plain text, since a feed's own change type can be compared only with a feed's
  // words.
  ParsedExpr text = duck::Call("concat", duck::ListOf(duck::Column(change_type)));
  return duck::Call("list_contains",
                    duck::ListOf(duck::Constant(Value::LIST(LogicalType::VARCHAR, words)),
                                 duck::Call("lower", duck::ListOf(std::move(text)))));
}

// Matches an INSERT's columns to the table's: by name, by the INSERT's column list, or by position.
class Placement final : public cdc::MirrorTarget {
 public:
  explicit Placement(const WriteContext& write) : target_(write.target) {
    const auto& insert = write.flow.declaration->insert;
    if (insert && !insert->columns.empty()) renamed_ = &insert->columns;
    if (insert && !insert->by_name && (renamed_ != nullptr || !HasStar(*insert->query)) &&
        !write.target.DeclaredColumns().empty())
      by_position_ = &*insert;
  }

  const table::TablePtr& table() const override { return target_.table(); }
  // Gives the primary key of a table that Evolve creates.
  void SetKeys(std::vector<std::string> keys) { keys_ = std::move(keys); }

  bool keeps_names() const { return renamed_ == nullptr && by_position_ == nullptr; }

  // Returns the names that the query's columns get, in order. Empty if the columns keep their
  // names.
  std::vector<std::string> NewNames() const {
    if (renamed_ != nullptr) return *renamed_;
    return by_position_ != nullptr ? table::Names(engine::VisibleColumns(*target_.table()))
                                   : std::vector<std::string>();
  }

  table::Schema Evolve(const std::vector<std::string>& names, const Types& types) override {
    std::vector<Field> incoming = ToFields(names, types);
    if (by_position_ != nullptr) return schema_ = target_.table()->schema();
    if (renamed_ != nullptr && renamed_->size() != incoming.size())
      Fail(sqlstate::kBadStatement, "INSERT names {}, but gets {}",
           Count(renamed_->size(), "column"), incoming.size());
    for (size_t i = 0; renamed_ != nullptr && i < incoming.size(); ++i)
      incoming[i].name = (*renamed_)[i];
    return schema_ = target_.MergeSchema(incoming, keys_);
  }

  std::vector<size_t> Place(const std::vector<std::string>& names) const override {
    const table::Table& table = *target_.table();
    if (by_position_ != nullptr)
      return by_position_->Place(table, engine::VisibleColumns(table), names, {});
    return PlaceByName(table, schema_, renamed_ != nullptr ? *renamed_ : names);
  }

 private:
  FlowTarget& target_;
  const std::vector<std::string>* renamed_ = nullptr;
  const sql::InsertSyntax* by_position_ = nullptr;
  std::vector<std::string> keys_;
  table::Schema schema_;
};

cdc::UncommittedWrite WriteMirror(const WriteContext& write, cdc::Mirror mirror,
                                  Placement& placement, QueryNodePtr query) {
  if (mirror.equality_columns) placement.SetKeys(*mirror.equality_columns);
  sql::SelectFeedColumns(*query, mirror);
  std::optional<std::string> change_type = mirror.change_type_column;
  if (!change_type && mirror.has_feed_columns) change_type = cdc::kMirrorColumns[0];
  return cdc::RunMirror(
      write.context, mirror, placement, std::move(query), write.pending,
      DrainerOf(write, {.exempt = change_type ? IsDelete(*change_type) : nullptr}));
}

// The source of an AUTO CDC flow. The source's events pass through the dataset's expectations.
class StreamedEvents final : public sql::ParsedEventSource {
 public:
  // `snapshot` is the file that the stream gives, if the flow takes snapshots and has one.
  StreamedEvents(const WriteContext& write, const cdc::AutoCdcClauses& clauses,
                 const files::File* snapshot)
      : ParsedEventSource(write.context, write.flow.declaration->cdc.value()),
        declared_(write.flow),
        snapshot_(snapshot) {
    const auto copy = [](const ParsedExpr& expr) { return expr ? expr->Copy() : nullptr; };
    drain_ = DrainerOf(write,
                       {.is_stream = !clauses.is_snapshot,
                        .exempt = duck::Or(copy(clauses.delete_when), copy(clauses.truncate_when)),
                        .reads_log = clauses.reads_log});
  }

  void Drain(ClientContext& context, QueryNodePtr query, duck::Sink& sink) const override {
    drain_(context, std::move(query), sink);
  }
  bool has_own_offsets() const override { return true; }
  bool has_snapshot() const override { return snapshot_ != nullptr; }
  std::optional<Value> SequenceOfEmptySnapshot(ClientContext& context,
                                               const cdc::AutoCdcClauses&) const override {
    return SnapshotSequence(context, declared_, *snapshot_);
  }

 private:
  const Flow& declared_;
  const files::File* snapshot_;
  duck::Drainer drain_;
};

cdc::UncommittedWrite WriteAutoCdc(const WriteContext& write, const files::File* snapshot) {
  const cdc::AutoCdcClauses clauses = write.flow.declaration->cdc.value().Completed(write.context);
  return cdc::RunAutoCdc(write.context, clauses, StreamedEvents(write, clauses, snapshot),
                         write.target, write.pending);
}

// Runs an append or a mirror.
cdc::UncommittedWrite WriteInsert(const WriteContext& write) {
  Placement placement(write);
  QueryNodePtr query = write.flow.query()->Copy();
  if (write.target.table() && placement.keeps_names())
    ExpectPassedColumns(*query, engine::VisibleColumns(*write.target.table()));
  const auto& insert = write.flow.declaration->insert;
  // A mirror's control columns may stand anywhere among the table's, so its columns get no new
  // names.
  if (auto mirror = insert ? insert->MirrorOf(insert->Evaluate(write.context)) : std::nullopt)
    return WriteMirror(write, std::move(*mirror), placement, Wrapped(write, std::move(query), {}));
  query = Wrapped(write, std::move(query), placement.NewNames());

  table::Change change{.operation = "INSERT"};
  const auto choose = [&](const std::vector<std::string>& names, const Types& types) {
    const table::Schema schema = placement.Evolve(names, types);
    if (schema != write.target.table()->schema()) change.metadata.schema = schema;
    return engine::Destination{write.target.table(), placement.Place(names), {}, schema};
  };
  change.files.added = engine::WriteQuery(write.context, std::move(query), choose, write.pending,
                                          DrainerOf(write, {}));
  change.read = engine::TablesOf(write.context).reads()->Of(*write.target.table());
  const cdc::Counts counts{.inserted = engine::CountRows(change.files.added)};
  const bool has_effect = !change.files.empty();
  return {.table = write.target.table(),
          .change = std::move(change),
          .counts = counts,
          .has_effect = has_effect};
}

}  // namespace

QueryNodePtr Wrapped(const WriteContext& write, QueryNodePtr query,
                     const std::vector<std::string>& names) {
  TableRefPtr rows = duck::Subquery(std::move(query), "source");
  if (write.dataset.declaration && !write.dataset.declaration->expectations.empty())
    rows->column_name_alias = dd::StringsToIdentifiers({names.begin(), names.end()});
  return duck::Select(duck::ListOf(duck::Star()), std::move(rows));
}

std::optional<cdc::UncommittedWrite> WriteStreams(const WriteContext& write, FlowInputs& inputs) {
  const FileInput& files = inputs.files();
  const auto& cdc = write.flow.declaration->cdc;
  const bool is_snapshot = write.flow.takes_snapshots();
  const files::File* snapshot = is_snapshot ? files.first() : nullptr;
  try {
    return cdc ? WriteAutoCdc(write, files.withholds_rows() ? nullptr : snapshot)
               : WriteInsert(write);
  } catch (const std::exception& exception) {
    const Error error = duck::Translate(exception);
    if (snapshot != nullptr && error.sqlstate().starts_with("2"))
      duck::BlameFile(error, snapshot->path);
    if (is_snapshot || !inputs.WaitForColumns()) throw;
    return std::nullopt;
  }
}

std::optional<Value> SnapshotSequence(ClientContext& context, const Flow& flow,
                                      const files::File& file) {
  const sql::AutoCdcSyntax& syntax = flow.declaration->cdc.value();
  const auto first_of = [&](TableRefPtr rows) -> std::optional<Value> {
    QueryNodePtr query =
        duck::Select(duck::ListOf(syntax.clauses.sequence->Copy()), std::move(rows));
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
  for (const files::FileColumn& column : files::ImplicitColumns({&file, 1}))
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
