#pragma once

#include "cdc/mirror.h"
#include "engine/dml/edit.h"
#include "engine/dml/insert.h"
#include "sql/parser/names.h"
#include "sql/parser/options.h"

// AUTO CDC and INSERT, the two writes that can be either a statement or a pipeline's flow.
namespace tarn::sql {

// A parsed AUTO CDC INTO.
struct AutoCdcSyntax {
  explicit AutoCdcSyntax(const Syntax& syntax);
  AutoCdcSyntax(Name target, TableRefPtr source, cdc::AutoCdcClauses clauses)
      : target(std::move(target)), source(std::move(source)), clauses(std::move(clauses)) {}

  // Returns a copy of `clauses`. If the source is a change feed or a change log, the clauses that
  // the statement leaves out, such as SEQUENCE BY, get that source's defaults.
  cdc::AutoCdcClauses Completed(ClientContext& context) const;

  Name target;
  TableRefPtr source;
  cdc::AutoCdcClauses clauses;
};

// Reads events from the FROM clause of an AUTO CDC. `syntax` must outlive this object.
class ParsedEventSource : public cdc::EventSource {
 public:
  ParsedEventSource(ClientContext& context, const AutoCdcSyntax& syntax);

  TableRefPtr Rows(std::vector<table::Field> expected) const override;
  std::optional<std::pair<std::string, std::string>> origin() const override;

 private:
  dd::TableRef& source_;
  bool reads_files_;
};

// If a mirror's query reads a change feed, adds the feed's change type and ordinal to the query's
// columns. Sets mirror.has_feed_columns to whether they were added.
void SelectFeedColumns(dd::QueryNode& query, cdc::Mirror& mirror);

// A parsed INSERT INTO or INSERT OVERWRITE.
struct InsertSyntax {
  explicit InsertSyntax(const Syntax& syntax);
  // An INSERT of `query` with the target and the columns of `like`, and no options or PARTITION.
  InsertSyntax(const InsertSyntax& like, QueryNodePtr query);

  // Returns this INSERT with its rows repeated `count` times, for Command::Repeated. Returns
  // nullopt unless the statement does nothing but append VALUES.
  std::optional<InsertSyntax> Repeated(size_t count) const;

  // Evaluates the WITH (...) options, and fails on an unknown key.
  EvaluatedOptions Evaluate(ClientContext& context) const;
  // Returns the mirror's settings, or nullopt unless `given` has 'mode' = 'merge-on-read'.
  std::optional<cdc::Mirror> MirrorOf(const EvaluatedOptions& given) const;
  // Returns the position in `fields` of each of the query's columns, which are called `names`. The
  // query cannot supply a column that has a value in `fixed`.
  std::vector<size_t> Place(const table::Table& table, const std::vector<table::Field>& fields,
                            const std::vector<std::string>& names,
                            const engine::FixedValues& fixed) const;

  Name target;
  bool by_name;
  bool overwrite;
  std::vector<engine::Assignment> partition;  // A column that is listed without a value has null.
  std::vector<std::string> columns;
  dd::QueryLocation columns_location;
  ParsedExpr options;  // Null if there is no WITH (...).
  QueryNodePtr query;
};

}  // namespace tarn::sql
