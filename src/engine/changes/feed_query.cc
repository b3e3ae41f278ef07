#include "engine/changes/feed_query.h"

#include "base/error.h"
#include "base/text.h"
#include "engine/changes/file_parts.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/exact_values.h"
#include "engine/duck/types/types.h"
#include "engine/scan/columns.h"
#include "engine/scan/scan.h"
#include "engine/write/change_writer.h"

namespace tarn::engine {
namespace {

using duck::Column;
using duck::ListOf;
using Fact = table::FeedDialect::Fact;

// The rows that some commits removed and added, tagged with their commits' ordinals.
struct Sides {
  void Add(const table::CommitRows& commit) {
    for (const table::FileRows& rows : commit.removed) removed.push_back({rows, commit.ordinal});
    for (const table::FileRows& rows : commit.added) added.push_back({rows, commit.ordinal});
  }

  std::vector<ScanFile> removed;
  std::vector<ScanFile> added;
};

bool HasRowIds(const table::CommitRows& commit) {
  const auto has_ids = [](const table::FileRows& rows) {
    return rows.file->first_row_id.has_value();
  };
  return std::ranges::all_of(commit.removed, has_ids) && std::ranges::all_of(commit.added, has_ids);
}

// Builds a FeedQuery in steps. In every step a row has the columns c0, c1, ..., then _row, _updated
// and _tag, which is the commit's ordinal. Intermediate steps add is_new, and the last step adds
// the change type as `kind`. Every step groups by _tag, since rows of different commits never
// cancel or pair.
class FeedBuilder {
 public:
  FeedBuilder(ClientContext& context, const table::TableDefinition& table,
              const std::vector<table::Field>& columns, std::span<const int> key_ids)
      : context_(context), table_(table), dialect_(table.feed_dialect()), columns_(columns) {
    std::vector<std::string> grouped;
    for (const table::Field& column : columns) {
      const std::string& name = names_.emplace_back(Format("c{}", names_.size()));
      const LogicalType type = duck::ToDuck(column.type);
      grouped.push_back(duck::NeedsExactFunction(context, type)
                            ? Format("any_value(rows.{0}) AS {0}", name)
                            : name);
      has_nested_floats_ |= column.type.is_nested() && duck::HasFloat(type);
    }
    grouped_ = Join(grouped, ", ");
    values_ = Join(names_, ", ");
    row_ = values_ + ", _row, _updated, _tag";
    for (const int id : key_ids) {
      const std::vector<size_t> path = table::PathTo(columns, id);
      if (path.empty()) continue;
      std::string key = names_[path[0]];
      for (const size_t child : std::span(path).subspan(1))
        key = Format("struct_extract_at({}, {})", key, child + 1);
      keys_ += ", " + Exact(key, table::FindById(columns, id)->type);
    }
  }

  QueryNodePtr Build(const table::ChangePlan& plan) const {
    Sides streamed;  // commits that only add or only remove, and so have nothing to compare
    Sides with_ids;
    Sides without_ids;
    // No row of these commits cancels another, so only the columns that the query uses are read.
    Sides differing_with_ids;
    Sides differing_without_ids;
    std::vector<ScanFile> recorded;
    std::vector<ScanFile> to_compare;
    // AUTO CDC records an update in change files even if only the row's version map changed.
    const bool has_versions = plan.schema.fields.size() > columns_.size();
    for (const table::CommitRows& commit : plan.commits) {
      const bool mixed = !commit.added.empty() && !commit.removed.empty();
      if (!mixed) {
        streamed.Add(commit);
      } else if (table::AllRowsDiffer(commit, columns_)) {
        (HasRowIds(commit) ? differing_with_ids : differing_without_ids).Add(commit);
      } else {
        (HasRowIds(commit) ? with_ids : without_ids).Add(commit);
      }
      for (const table::LiveFilePtr& file : commit.change_files)
        (has_versions && !file->rows_all_differ ? to_compare : recorded)
            .push_back({{file}, commit.ordinal});
    }
    dd::vector<QueryNodePtr> parts;
    parts.push_back(Scan(streamed.added, Quote(dialect_.insert) + " AS kind"));
    if (!streamed.removed.empty()) parts.push_back(Scan(streamed.removed, Quote(dialect_.remove)));
    if (!recorded.empty()) parts.push_back(Recorded(std::move(recorded)));
    if (!to_compare.empty()) parts.push_back(Differing(Recorded(std::move(to_compare))));
    if (!with_ids.added.empty()) parts.push_back(ByRowId(with_ids));
    if (!without_ids.added.empty()) parts.push_back(ByKey(CancelEqualRows(Both(without_ids), "")));
    if (!differing_with_ids.added.empty()) parts.push_back(DifferingByRowId(differing_with_ids));
    if (!differing_without_ids.added.empty())
      parts.push_back(ByKey(Over(Both(differing_without_ids), WithoutIds("") + ", is_new")));
    duck::ParsedExprs outputs = duck::Exprs(context_, values_);
    for (const auto& [name, fact] : dialect_.columns) outputs.push_back(FactExpr(fact, plan));
    return duck::Select(std::move(outputs),
                        duck::Subquery(duck::UnionAll(std::move(parts)), "feed"));
  }

 private:
  static std::string Quote(const std::string& word) { return "'" + word + "'"; }

  // An expression that compares equal only for identical values of the expression `sql`.
  std::string Exact(const std::string& sql, const table::Type& type) const {
    return duck::NeedsExactFunction(context_, duck::ToDuck(type))
               ? Format("system.main.{}({})", duck::kExactFunction, sql)
               : sql;
  }

  std::string Comparable(const char* side, size_t column) const {
    return Exact(Format("{}.{}", side, names_[column]), columns_[column].type);
  }

  std::string AllComparable() const {
    std::vector<std::string> all;
    all.reserve(names_.size());
    for (size_t i = 0; i < names_.size(); ++i) all.push_back(Comparable("rows", i));
    return Join(all, ", ");
  }

  // `sql` is a SELECT without its FROM.
  QueryNodePtr Over(QueryNodePtr rows, const std::string& sql) const {
    return duck::SelectFrom(context_, sql, duck::Subquery(std::move(rows), "rows"));
  }

  QueryNodePtr Scan(const std::vector<ScanFile>& files, const std::string& last) const {
    return duck::SelectFrom(context_, Format("SELECT {}, {}", row_, last),
                            ScanRef(ScanInternal(table_, columns_, GatherParts(files)), "scanned"));
  }

  QueryNodePtr Both(const Sides& sides) const {
    dd::vector<QueryNodePtr> scans;
    scans.push_back(Scan(sides.removed, "false AS is_new"));
    scans.push_back(Scan(sides.added, "true AS is_new"));
    return duck::UnionAll(std::move(scans));
  }

  std::string Kind(const std::string& is_update) const {
    return Format(
        "CASE WHEN {} THEN if(is_new, '{}', '{}') ELSE if(is_new, '{}', '{}') END AS kind",
        is_update, dialect_.update_after, dialect_.update_before, dialect_.insert, dialect_.remove);
  }

  std::string WithoutIds(const std::string& also) const {
    return Format("SELECT {}, NULL::BIGINT AS _row, NULL::BIGINT AS _updated, _tag{}", values_,
                  also);
  }

  // Cancels equal rows of the two sides, one for one. Grouping by hash is quick, but loses the row
  // ids. `also` names more columns that must be equal, each after a comma.
  QueryNodePtr CancelEqualRows(QueryNodePtr rows, const std::string& also) const {
    const std::string outputs = WithoutIds(also);
    // any_value would turn a -0.0 within a nested value into 0.0.
    if (has_nested_floats_)
      return Over(CancelEqualRowsKeepingIds(std::move(rows), also), outputs + ", is_new");
    static constexpr std::string_view kCount = R"(
        SELECT {0}, _tag{1}, sum(2 * is_new::INT - 1)::BIGINT AS surplus
        GROUP BY {2}, _tag{1} HAVING surplus <> 0)";
    QueryNodePtr counted = Over(std::move(rows), Format(kCount, grouped_, also, AllComparable()));
    return Over(std::move(counted),
                outputs + ", surplus > 0 AS is_new, unnest(range(abs(surplus)))");
  }

  // As CancelEqualRows, but keeps the row ids.
  QueryNodePtr CancelEqualRowsKeepingIds(QueryNodePtr rows, const std::string& also) const {
    static constexpr std::string_view kSql = R"(
        SELECT *
        WINDOW same AS (PARTITION BY _tag{}, {} ORDER BY is_new
                        ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
        QUALIFY CASE WHEN is_new THEN row_number() OVER same > 2 * count_if(NOT is_new) OVER same
                     ELSE row_number() OVER same > count_if(is_new) OVER same END)";
    return Over(std::move(rows), Format(kSql, also, AllComparable()));
  }

  // Gives rows their change types. A key that has exactly one old row and one new row is an update.
  QueryNodePtr ByKey(QueryNodePtr rows) const {
    if (keys_.empty()) return Over(std::move(rows), Format("SELECT {}, {}", row_, Kind("false")));
    return Over(std::move(rows),
                Format("SELECT {}, {} WINDOW same AS (PARTITION BY _tag{})", row_,
                       Kind("count(*) OVER same = 2 AND count_if(is_new) OVER same = 1"), keys_));
  }

  // Pairs old and new rows by row id. A pair whose visible columns are equal is dropped: the row
  // was only copied to another file, or only its version map changed.
  QueryNodePtr JoinedById(const Sides& sides) const {
    std::vector<std::string> differences;
    differences.reserve(names_.size());
    for (size_t i = 0; i < names_.size(); ++i)
      differences.push_back(
          Format("{} IS DISTINCT FROM {}", Comparable("o", i), Comparable("n", i)));
    std::vector<std::string> outputs = names_;
    outputs.insert(outputs.end(), {"_row", "_updated"});
    for (std::string& name : outputs)
      name = Format("CASE WHEN is_new THEN n.{0} ELSE o.{0} END AS {0}", name);
    TableRefPtr pairs =
        duck::Join(duck::Subquery(Scan(sides.removed, "true AS found"), "o"), dd::JoinType::OUTER,
                   duck::Subquery(Scan(sides.added, "true AS found"), "n"),
                   duck::Expr(context_, "o._row = n._row AND o._tag = n._tag"));
    TableRefPtr images = duck::Subquery(
        duck::Select(duck::Exprs(context_, "unnest([false, true]) AS is_new"), nullptr), "images");
    static constexpr std::string_view kSql = R"(
        SELECT {}, coalesce(o._tag, n._tag) AS _tag, is_new,
               (o.found AND n.found) IS NOT NULL AS is_paired
        WHERE CASE WHEN o.found AND n.found THEN {} ELSE is_new = (o.found IS NULL) END)";
    return duck::SelectFrom(
        context_, Format(kSql, Join(outputs, ", "), Join(differences, " OR ")),
        duck::Join(std::move(pairs), dd::JoinType::INNER, std::move(images), nullptr));
  }

  QueryNodePtr ByRowId(const Sides& sides) const {
    const auto joined = [&](const std::string& list, const char* where) {
      return dd::Parser(context_).ParseSelectNode(
          Format("SELECT {}, {} FROM __tarn_joined WHERE {}", row_, list, where));
    };
    dd::vector<QueryNodePtr> parts;
    parts.push_back(joined(Kind("true"), "is_paired"));
    parts.push_back(ByKey(CancelEqualRowsKeepingIds(joined("is_new", "NOT is_paired"), "")));
    QueryNodePtr query = Over(duck::UnionAll(std::move(parts)), "SELECT *");
    duck::AddMaterialized(*query, "__tarn_joined", JoinedById(sides));
    return query;
  }

  // As ByRowId, if no two rows are equal. The few rows that have no partner are found from row ids
  // and keys alone, and the rest are updates, so the rows themselves are streamed.
  QueryNodePtr DifferingByRowId(const Sides& sides) const {
    const auto unpaired = [&](const std::vector<ScanFile>& side, const std::vector<ScanFile>& other,
                              const char* is_new) {
      return duck::SelectFrom(
          context_, "SELECT s.*",
          duck::Join(duck::Subquery(Scan(side, is_new), "s"), dd::JoinType::ANTI,
                     duck::Subquery(Scan(other, is_new), "o"),
                     duck::Expr(context_, "s._row = o._row AND s._tag = o._tag")));
    };
    dd::vector<QueryNodePtr> both;
    both.push_back(unpaired(sides.removed, sides.added, "false AS is_new"));
    both.push_back(unpaired(sides.added, sides.removed, "true AS is_new"));
    return duck::SelectFrom(
        context_,
        Format("SELECT s.* EXCLUDE (is_new), coalesce(u.kind, if(is_new, '{}', '{}'))",
               dialect_.update_after, dialect_.update_before),
        duck::Join(
            duck::Subquery(Both(sides), "s"), dd::JoinType::LEFT,
            duck::Subquery(Over(ByKey(duck::UnionAll(std::move(both))), "SELECT _row, _tag, kind"),
                           "u"),
            duck::Expr(context_, "s._row = u._row AND s._tag = u._tag")));
  }

  // The rows of change files, which store each row's change type.
  QueryNodePtr Recorded(std::vector<ScanFile> files) const {
    std::vector<table::Field> columns = columns_;
    columns.push_back(table_.feed_dialect().change_file_column);
    return duck::SelectFrom(
        context_, Format("SELECT {}, c{} AS kind", row_, columns_.size()),
        ScanRef(ScanInternal(table_, std::move(columns), std::move(files)), "scanned"));
  }

  // The `rows` of change files, without the old and new rows that are equal.
  QueryNodePtr Differing(QueryNodePtr rows) const {
    rows = Over(
        std::move(rows),
        Format("SELECT *, kind IN ('{0}', '{1}') AS is_update, kind IN ('{1}', '{2}') AS is_new",
               dialect_.update_before, dialect_.update_after, dialect_.insert));
    return Over(CancelEqualRows(std::move(rows), ", is_update"),
                Format("SELECT {}, {}", row_, Kind("is_update")));
  }

  ParsedExpr FactExpr(Fact fact, const table::ChangePlan& plan) const {
    if (fact == Fact::kRowId) return Column("_row");
    if (fact == Fact::kLastUpdated) return Column("_updated");
    if (fact == Fact::kChangeType) return Column("kind");
    dd::vector<Value> values;
    values.reserve(plan.commits.size());
    for (const table::CommitRows& commit : plan.commits) values.push_back(*FactOf(commit, fact));
    return duck::Call("list_extract",
                      ListOf(duck::Constant(Value::LIST(FactType(fact), std::move(values))),
                             duck::Expr(context_, "_tag + 1")));
  }

  ClientContext& context_;
  const table::TableDefinition& table_;
  const table::FeedDialect& dialect_;
  const std::vector<table::Field>& columns_;
  std::vector<std::string> names_;
  std::string values_;
  std::string grouped_;  // `values_`, for a query that groups by AllComparable.
  std::string row_;
  std::string keys_;  // The key's expressions, each after a comma.
  bool has_nested_floats_ = false;
};

}  // namespace

LogicalType FactType(Fact fact) {
  switch (fact) {
    case Fact::kChangeType:
      return LogicalType::VARCHAR;
    case Fact::kTimestamp:
      return LogicalType::TIMESTAMP_TZ;
    case Fact::kOrdinal:
      return LogicalType::INTEGER;
    default:
      return LogicalType::BIGINT;
  }
}

std::optional<Value> FactOf(const table::CommitRows& commit, Fact fact) {
  const table::Version& version = commit.version;
  if (fact == Fact::kRowId || fact == Fact::kLastUpdated || fact == Fact::kChangeType)
    return std::nullopt;
  if (fact == Fact::kOrdinal) return Value::INTEGER(commit.earlier + commit.ordinal);
  if (fact == Fact::kTimestamp)
    return Value::TIMESTAMPTZ(dd::timestamp_tz_t(version.timestamp_ms * 1000));
  if (fact == Fact::kVersionId) return Value::BIGINT(version.id);
  return version.number ? Value::BIGINT(*version.number) : Value(LogicalType::BIGINT);
}

QueryNodePtr FeedQuery(ClientContext& context, const table::TableDefinition& table,
                       const table::ChangePlan& plan, const std::vector<table::Field>& columns) {
  return FeedBuilder(context, table, columns, plan.schema.key_ids).Build(plan);
}

}  // namespace tarn::engine
