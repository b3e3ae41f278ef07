#include "sql/parser/write_syntax.h"

#include <numeric>

#include "base/numbers.h"
#include "base/text.h"
#include "engine/changes/change_types.h"
#include "engine/duck/query/query.h"
#include "engine/files/change_log.h"
#include "engine/files/source.h"
#include "sql/command.h"
#include "sql/parser/hidden_columns.h"
#include "sql/parser/provided_schema.h"
#include "sql/parser/relation_syntax.h"
#include "sql/resolver/relations.h"
#include "sql/resolver/resolver.h"

namespace tarn::sql {
namespace {

constexpr const char* kAllowEmpty = "allow_empty";

[[noreturn]] void FailNoSequence() {
  Fail(sqlstate::kSyntax,
       "AUTO CDC needs SEQUENCE BY, to put events in order. Only Debezium's files and CHANGES(...) "
       "have a default order, and only when FROM names them directly.");
}

cdc::Selection ParseSelection(const Syntax& clause) {
  const auto selection = clause.Find("TarnSelection");
  if (!selection) return {};
  return {.except = selection->Has("TarnStar"), .names = selection->Words()};
}

// Spark writes a sequence of several parts as STRUCT(a, b), which DuckDB calls row(a, b).
ParsedExpr ParseSequence(const Syntax& clause) {
  if (!clause.Has("TarnStructWord")) return clause.Expression();
  duck::ParsedExprs fields;
  for (const Syntax& field : clause.All("TarnExpression"))
    fields.push_back(field.Inner<ParsedExpr>());
  return duck::Call("row", std::move(fields));
}

TableRefPtr ParseEventSource(const Syntax& syntax) {
  const char* command_option = syntax.result().Name() == "TarnFromSnapshot" ? kAllowEmpty : "";
  TableRefPtr source;
  if (syntax.Has("TarnQuery")) {
    source = duck::Subquery(syntax.Query(), "source");
  } else if (const auto function = syntax.Find("TarnSourceFunction")) {
    source = function->Inner<TableRefPtr>();
  } else {
    source = syntax.Has("TarnStream")
                 ? ParseStream(syntax.Get("TarnStream"), command_option)
                 : ParseSource(syntax.Get(syntax.Has("TarnChanges") ? "TarnChanges" : "TarnTable"),
                               command_option);
  }
  if (const auto alias = syntax.Find("TarnAlias")) source->alias = Identifier(alias->Word());
  if (const auto names = syntax.Find("TarnSourceColumns")) {
    for (const std::string& name : names->Words()) source->column_name_alias.emplace_back(name);
  }
  return source;
}

void CheckClauses(const cdc::AutoCdcClauses& clauses) {
  const auto refuse = [](bool both, const char* one, const char* other) {
    if (both) Fail(sqlstate::kBadStatement, "{} does not go with {}", one, other);
  };
  refuse(clauses.truncate_when && clauses.tracked, "APPLY AS TRUNCATE", "SCD TYPE 2");
  refuse(clauses.list_column && clauses.ignore_null, "COLUMNS TO UPDATE", "IGNORE NULL UPDATES");
  refuse(clauses.is_snapshot && clauses.ignore_null, "FROM SNAPSHOT", "IGNORE NULL UPDATES");
  refuse(clauses.is_snapshot && clauses.list_column, "FROM SNAPSHOT", "COLUMNS TO UPDATE");
  refuse(clauses.is_snapshot && (clauses.delete_when || clauses.truncate_when), "FROM SNAPSHOT",
         "APPLY AS DELETE or TRUNCATE");
}

std::optional<cdc::Selection> ParseHistory(const Syntax& syntax) {
  const auto type = OnlyClause(syntax, "TarnScdType", "STORED AS");
  const auto tracked = OnlyClause(syntax, "TarnTrackHistory", "TRACK HISTORY");
  if (type && type->Integer(1, 2, "SCD TYPE") == 2)
    return tracked ? ParseSelection(*tracked) : cdc::Selection();
  if (tracked) tracked->Fail(sqlstate::kBadStatement, "TRACK HISTORY needs STORED AS SCD TYPE 2");
  return std::nullopt;
}

bool AllowsEmpty(const Syntax& snapshot) {
  const auto table = snapshot.Find(snapshot.Has("TarnStream") ? "TarnStream" : "TarnTable");
  const auto options = (table ? *table : snapshot).Find("TarnOptions");
  bool allows = false;
  for (const Syntax& option : options ? options->All("TarnOption") : std::vector<Syntax>()) {
    const bool is_ours = EqualsFolded(option.Get("TarnKey").Word(), kAllowEmpty);
    if (!is_ours && !table)
      option.Fail(sqlstate::kBadParameter, "The only option of a snapshot's query is '{}'",
                  kAllowEmpty);
    if (!is_ours) continue;
    std::string text = option.Expression()->ToString();
    std::erase(text, '\'');
    const std::optional<bool> flag = ParseBoolean(text);
    if (!flag) option.Fail(sqlstate::kBadParameter, "'{}' is true or false", kAllowEmpty);
    allows = *flag;
  }
  return allows;
}

bool ReadsChangeLog(ClientContext& context, const RelationCall& call) {
  if (!ReadsFiles(context, call.name)) return false;
  const Value options = call.options ? duck::Evaluate(context, call.options->Copy()) : Value();
  return duck::At(call.name.location, [&] {
    const auto table = Resolve(context, UnresolvedRelation{call.name}).files;
    return table && files::IsChangeLog(SourceOf(context, *table, EvaluatedOptions::Texts(options)));
  });
}

ParsedExpr Is(const char* column, std::string_view value) {
  return dd::make_uniq<dd::ComparisonExpression>(dd::ExpressionType::COMPARE_EQUAL,
                                                 duck::Column(column),
                                                 duck::Constant(Value(std::string(value))));
}

void AddFeedDefaults(cdc::AutoCdcClauses& clauses) {
  if (!clauses.sequence) clauses.sequence = duck::Column(engine::kFeedVersion);
  const bool has_clause = clauses.delete_when != nullptr;
  // An update's old image is never a row to store, whatever APPLY AS DELETE says.
  for (const engine::ChangeType& type : engine::kChangeTypes) {
    if (has_clause ? type.is_old_image : type.removes_row)
      clauses.delete_when =
          duck::Or(std::move(clauses.delete_when), Is(engine::kFeedChangeType, type.words[0]));
  }
}

void AddChangeLogDefaults(cdc::AutoCdcClauses& clauses) {
  clauses.reads_log = true;
  if (!clauses.sequence) clauses.sequence = duck::Column(files::kLogSequence);
  if (!clauses.list_column && !clauses.ignore_null) clauses.list_column = files::kLogColumns;
  if (!clauses.delete_when) clauses.delete_when = Is(files::kLogOp, "d");
  clauses.truncates_by_default = !clauses.truncate_when && cdc::AppliesDeletes(clauses);
  if (clauses.truncates_by_default) clauses.truncate_when = Is(files::kLogOp, "t");
}

}  // namespace

AutoCdcSyntax::AutoCdcSyntax(const Syntax& syntax) : target(ParseTarget(syntax.Get("TarnTarget"))) {
  const auto snapshot = syntax.Find("TarnFromSnapshot");
  clauses.is_snapshot = snapshot.has_value();
  clauses.allows_empty = snapshot && AllowsEmpty(*snapshot);
  source = ParseEventSource(snapshot.value_or(syntax));
  clauses.keys = syntax.Get("TarnKeys").Words();
  if (const auto sequence = OnlyClause(syntax, "TarnSequenceBy", "SEQUENCE BY"))
    clauses.sequence = ParseSequence(*sequence);
  if (!clauses.sequence && (clauses.is_snapshot || CallOf(*source) == nullptr)) FailNoSequence();
  if (const auto when = OnlyClause(syntax, "TarnDeleteWhen", "APPLY AS DELETE")) {
    clauses.delete_when = when->Expression();
  }
  if (const auto columns = OnlyClause(syntax, "TarnColumns", "COLUMNS")) {
    clauses.columns = ParseSelection(*columns);
  }
  if (const auto ignore = OnlyClause(syntax, "TarnIgnoreNull", "IGNORE NULL UPDATES")) {
    clauses.ignore_null = ParseSelection(*ignore);
  }
  if (const auto when = OnlyClause(syntax, "TarnTruncateWhen", "APPLY AS TRUNCATE"))
    clauses.truncate_when = when->Expression();
  if (const auto list = OnlyClause(syntax, "TarnColumnsToUpdate", "COLUMNS TO UPDATE"))
    clauses.list_column = list->Word();
  clauses.tracked = ParseHistory(syntax);
  CheckClauses(clauses);
}

cdc::AutoCdcClauses AutoCdcSyntax::Completed(ClientContext& context) const {
  cdc::AutoCdcClauses whole = clauses.Copy();
  const RelationCall* call = clauses.is_snapshot ? nullptr : CallOf(*source);
  if (call != nullptr && call->is_feed) {
    AddFeedDefaults(whole);
  } else if (call != nullptr && ReadsChangeLog(context, *call)) {
    AddChangeLogDefaults(whole);
  }
  if (!whole.sequence) FailNoSequence();
  return whole;
}

void SelectFeedColumns(dd::QueryNode& query, cdc::Mirror& mirror) {
  static constexpr std::array kNames = {engine::kFeedChangeType, engine::kFeedOrdinal};
  const auto is_feed = [](const dd::TableRef& ref) {
    const RelationCall* call = CallOf(ref);
    return call != nullptr && call->is_feed;
  };
  mirror.has_feed_columns =
      query.type == dd::QueryNodeType::SELECT_NODE &&
      SelectHidden(query.Cast<dd::SelectNode>(), {.names = kNames,
                                                  .aliases = cdc::kMirrorColumns,
                                                  .is_source = is_feed,
                                                  .may_be_joined = false});
}

ParsedEventSource::ParsedEventSource(ClientContext& context, const AutoCdcSyntax& syntax)
    : source_(*syntax.source) {
  const RelationCall* call = CallOf(source_);
  reads_files_ = call != nullptr && !call->is_feed && ReadsFiles(context, call->name);
}

TableRefPtr ParsedEventSource::Rows(std::vector<table::Field> expected) const {
  TableRefPtr copy = source_.Copy();
  ExpectColumns(*copy, std::move(expected));
  return copy;
}

std::optional<std::pair<std::string, std::string>> ParsedEventSource::origin() const {
  if (!reads_files_) return std::nullopt;
  return std::pair(files::kOriginFile, files::kOriginNumber);
}

InsertSyntax::InsertSyntax(const Syntax& syntax)
    : target(ParseTarget(syntax.Get("TarnTarget"))),
      by_name(syntax.Has("TarnByName")),
      overwrite(syntax.Has("TarnOverwrite")) {
  if (const auto clause = syntax.Find("TarnPartitionClause")) {
    for (const Syntax& part : clause->All("TarnPartitionValue")) {
      partition.push_back(
          {{part.Word()}, part.Has("TarnExpression") ? part.Expression() : nullptr});
    }
  }
  if (syntax.All("TarnOptions").size() > 1) Fail(sqlstate::kSyntax, "WITH (...) is given twice");
  if (const auto names = syntax.Find("TarnColumnNames")) {
    columns = names->Words();
    columns_location = names->location();
  }
  if (const auto given = syntax.Find("TarnOptions")) options = ParseOptions(*given);
  query = syntax.Query();
  if (const auto with = syntax.Find("WithClause")) {
    query = duck::Select(duck::ListOf(duck::Star()), duck::Subquery(std::move(query), "q"));
    query->cte_map = with->As<dd::CommonTableExpressionMap>();
  }
}

InsertSyntax::InsertSyntax(const InsertSyntax& like, QueryNodePtr query)
    : target(like.target),
      by_name(like.by_name),
      overwrite(like.overwrite),
      columns(like.columns),
      columns_location(like.columns_location),
      query(std::move(query)) {}

std::optional<InsertSyntax> InsertSyntax::Repeated(size_t count) const {
  dd::InsertQueryNode insert;
  insert.select_statement = duck::Statement(query->Copy());
  auto list = insert.GetValuesList();
  if (!list || overwrite || options || !partition.empty()) return std::nullopt;
  const auto once = std::exchange(list->values, {});
  for (size_t run = 0; run < count; ++run) {
    const auto rename = [&](dd::ParameterExpression& parameter) {
      parameter.IdentifierMutable() =
          Identifier(RepeatedParameter(parameter.Identifier().GetIdentifierName(), run));
    };
    for (const auto& row : once) {
      auto& copy = list->values.emplace_back();
      for (const ParsedExpr& cell : row) {
        // A subquery may read the rows that earlier runs wrote.
        if (cell->HasSubquery()) return std::nullopt;
        dd::ParsedExpressionIterator::VisitExpressionMutable<dd::ParameterExpression>(
            *copy.emplace_back(cell->Copy()), rename);
      }
    }
  }
  return InsertSyntax(*this, std::move(insert.select_statement->node));
}

EvaluatedOptions InsertSyntax::Evaluate(ClientContext& context) const {
  std::vector<std::string> known = {"mode", "change_type_column", "sequence_number_column",
                                    "equality_columns"};
  if (overwrite) known = {"overwrite-mode"};
  return {options ? duck::Evaluate(context, options->Copy()) : Value(), known,
          overwrite ? "INSERT OVERWRITE" : "INSERT"};
}

std::optional<cdc::Mirror> InsertSyntax::MirrorOf(const EvaluatedOptions& given) const {
  cdc::Mirror mirror{given.Text("change_type_column"), given.Text("sequence_number_column"),
                     given.Names("equality_columns")};
  if (given.Text("mode") &&
      FindWord(given.texts(), "mode", {"append", "merge-on-read"}) == "merge-on-read") {
    if (!partition.empty()) Fail(sqlstate::kSyntax, "A mirror takes no PARTITION clause");
    return mirror;
  }
  if (mirror.change_type_column || mirror.sequence_column || mirror.equality_columns)
    Fail(sqlstate::kBadParameter,
         "The options 'change_type_column', 'sequence_number_column' and 'equality_columns' need "
         "'mode' = 'merge-on-read'");
  return std::nullopt;
}

std::vector<size_t> InsertSyntax::Place(const table::Table& table,
                                        const std::vector<table::Field>& fields,
                                        const std::vector<std::string>& names,
                                        const engine::FixedValues& fixed) const {
  std::vector<size_t> positions;
  for (const std::string& name : by_name ? names : columns) {
    const size_t position =
        duck::At(columns_location, [&] { return table::GetField(fields, name, table.name()); });
    if (std::ranges::count(positions, position) > 0 || fixed.contains(position)) {
      Fail(sqlstate::kDuplicateColumn, "Column '{}' is given twice", name);
    }
    positions.push_back(position);
  }
  if (positions.empty()) {
    positions.resize(fields.size());
    std::iota(positions.begin(), positions.end(), 0);
    std::erase_if(positions, [&](size_t position) { return fixed.contains(position); });
  }
  if (positions.size() != names.size()) {
    Fail(sqlstate::kBadStatement, "INSERT into {} needs {}, but gets {}", table.name(),
         Count(positions.size(), "column"), names.size());
  }
  return positions;
}

}  // namespace tarn::sql
