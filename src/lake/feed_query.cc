#include "lake/feed_query.h"

#include "base/text.h"
#include "bridge/query.h"
#include "lake/scan.h"
#include "table/history.h"

namespace tarn::lake {
namespace {

using bridge::Column;
using bridge::ListOf;
using Fact = table::FeedDialect::Fact;

// Each part of the query gives c0, c1, ..., then _row, _updated, _tag (the commit's ordinal) and
// a kind: 0 for an insert, 1 for a delete, 2 and 3 for an update's old and new images.
class FeedBuilder {
 public:
  FeedBuilder(ClientContext& context, const table::Table& table,
              const std::vector<table::Field>& columns)
      : context_(context), table_(table), columns_(columns) {
    for (size_t i = 0; i < columns.size(); ++i) names_.push_back(Format("c{}", i));
  }

  QueryNodePtr Build(const table::ChangePlan& plan) const {
    // A commit that only adds or only removes rows is streamed, with nothing to compare.
    std::vector<ScanFile> inserts;
    std::vector<ScanFile> deletes;
    std::vector<ScanFile> added;
    std::vector<ScanFile> removed;
    for (const table::CommitRows& commit : plan.commits) {
      const bool mixed = !commit.added.empty() && !commit.removed.empty();
      if (mixed) CheckLineage(commit);
      for (const auto& rows : commit.added)
        (mixed ? added : inserts).push_back({rows, commit.ordinal});
      for (const auto& rows : commit.removed) {
        (mixed ? removed : deletes).push_back({rows, commit.ordinal});
      }
    }
    dd::vector<QueryNodePtr> parts;
    parts.push_back(Tagged(std::move(inserts), 0));
    if (!deletes.empty()) parts.push_back(Tagged(std::move(deletes), 1));
    if (!added.empty()) parts.push_back(Paired(std::move(removed), std::move(added)));

    bridge::ParsedExprs outputs = bridge::Exprs(context_, Join(names_, ", "));
    for (const auto& [name, fact] : table_.feed_dialect().columns) {
      outputs.push_back(FactExpr(fact, plan));
    }
    return bridge::Select(std::move(outputs),
                          bridge::Subquery(bridge::UnionAll(std::move(parts)), "feed"));
  }

 private:
  void CheckLineage(const table::CommitRows& commit) const {
    const auto lacks_ids = [](const table::FileRows& rows) { return !rows.file->first_row_id; };
    if (std::ranges::any_of(commit.removed, lacks_ids) ||
        std::ranges::any_of(commit.added, lacks_ids)) {
      Fail(sqlstate::kUnsupported,
           "Version {} of {} both adds and removes rows that have no row ids. CHANGES needs row "
           "lineage for such a commit.",
           table::Label(commit.version), table_.name());
    }
  }

  QueryNodePtr Tagged(std::vector<ScanFile> files, int kind) const {
    return bridge::Select(
        bridge::Exprs(context_, Format("*, _row, _updated, _tag, {} AS kind", kind)),
        ScanRef(ScanInternal(table_, columns_, std::move(files)), "scanned"));
  }

  // Joins a commit's removed and added rows by row id. A pair that is equal was only carried
  // over, or differs only in its version map, and is dropped.
  QueryNodePtr Paired(std::vector<ScanFile> removed, std::vector<ScanFile> added) const {
    std::vector<std::string> differences;
    for (const std::string& name : names_) {
      differences.push_back(Format("o.{0} IS DISTINCT FROM n.{0}", name));
    }
    std::vector<std::string> outputs = names_;
    outputs.insert(outputs.end(), {"_row", "_updated", "_tag"});
    for (std::string& name : outputs) {
      name = Format("CASE WHEN is_new THEN n.{0} ELSE o.{0} END", name);
    }
    const std::string both = "o._tag IS NOT NULL AND n._tag IS NOT NULL";
    outputs.push_back(Format("CASE WHEN {} THEN 2 + is_new::INT ELSE 1 - is_new::INT END", both));

    TableRefPtr pairs =
        bridge::Join(bridge::Subquery(Tagged(std::move(removed), 1), "o"), dd::JoinType::OUTER,
                     bridge::Subquery(Tagged(std::move(added), 0), "n"),
                     bridge::Expr(context_, "o._row = n._row AND o._tag = n._tag"));
    TableRefPtr sides = bridge::Subquery(
        bridge::Select(bridge::Exprs(context_, "unnest([false, true]) AS is_new"), nullptr),
        "sides");
    return bridge::Select(
        bridge::Exprs(context_, Join(outputs, ", ")),
        bridge::Join(std::move(pairs), dd::JoinType::INNER, std::move(sides), nullptr),
        bridge::Expr(context_, Format("CASE WHEN {} THEN {} ELSE is_new = (o._tag IS NULL) END",
                                      both, Join(differences, " OR "))));
  }

  ParsedExpr Lookup(const LogicalType& type, dd::vector<Value> values, const char* index) const {
    return bridge::Call("list_extract",
                        ListOf(bridge::Constant(Value::LIST(type, std::move(values))),
                               bridge::Expr(context_, index)));
  }

  ParsedExpr FactExpr(Fact fact, const table::ChangePlan& plan) const {
    if (fact == Fact::kOrdinal) return Column("_tag");
    if (fact == Fact::kRowId) return Column("_row");
    if (fact == Fact::kLastUpdated) return Column("_updated");
    if (fact == Fact::kChangeType) {
      const table::FeedDialect& dialect = table_.feed_dialect();
      return Lookup(LogicalType::VARCHAR,
                    {dialect.insert, dialect.remove, dialect.update_before, dialect.update_after},
                    "kind + 1");
    }
    dd::vector<Value> values;
    for (const table::CommitRows& commit : plan.commits) {
      const table::Version& version = commit.version;
      if (fact == Fact::kTimestamp) {
        values.push_back(Value::TIMESTAMPTZ(dd::timestamp_tz_t(version.timestamp_ms * 1000)));
      } else if (fact == Fact::kVersionId) {
        values.push_back(Value::BIGINT(version.id));
      } else {
        values.push_back(version.number ? Value::BIGINT(*version.number) : Value());
      }
    }
    return Lookup(FactType(fact), std::move(values), "_tag + 1");
  }

  ClientContext& context_;
  const table::Table& table_;
  const std::vector<table::Field>& columns_;
  std::vector<std::string> names_;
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

QueryNodePtr FeedQuery(ClientContext& context, const table::Table& table,
                       const table::ChangePlan& plan, const std::vector<table::Field>& columns) {
  return FeedBuilder(context, table, columns).Build(plan);
}

}  // namespace tarn::lake
