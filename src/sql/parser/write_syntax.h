#pragma once

#include "cdc/mirror.h"
#include "engine/dml/edit.h"
#include "engine/dml/insert.h"
#include "sql/parser/names.h"
#include "sql/parser/options.h"

// The two writes that may be either a statement or a pipeline's flow.
namespace tarn::sql {

struct AutoCdcSyntax {
  explicit AutoCdcSyntax(const Syntax& syntax);

  // `flow`, with the clauses that it lacks taken from its source if that is a feed or a change log.
  cdc::Flow Completed(ClientContext& context) const;

  Name target;
  TableRefPtr source;
  cdc::Flow flow;
};

// The source that an AUTO CDC names, as its syntax gives it. `syntax` must outlive this object.
class WrittenSource : public cdc::EventSource {
 public:
  WrittenSource(ClientContext& context, const AutoCdcSyntax& syntax);

  TableRefPtr Rows(std::vector<table::Field> expected) const override;
  std::optional<std::pair<std::string, std::string>> origin() const override;

 private:
  dd::TableRef& source_;
  bool reads_files_;
};

// Has a mirror's query give its feed's own change type and order too, where it reads a feed.
void SelectFeedColumns(dd::QueryNode& query, cdc::Mirror& mirror);

struct InsertSyntax {
  explicit InsertSyntax(const Syntax& syntax);
  // With the target and the columns of `like`, and no options.
  InsertSyntax(const InsertSyntax& like, QueryNodePtr query);

  // With its rows `count` times over, as in Command::Repeated; nothing unless it only appends
  // VALUES.
  std::optional<InsertSyntax> Repeated(size_t count) const;

  Options Evaluate(ClientContext& context) const;
  // Nothing unless the options ask for one.
  std::optional<cdc::Mirror> MirrorOf(const Options& given) const;
  // The position among `fields` for each of the query's columns.
  std::vector<size_t> Place(const table::Table& table, const std::vector<table::Field>& fields,
                            const std::vector<std::string>& names,
                            const engine::FixedValues& fixed) const;

  Name target;
  bool by_name;
  bool overwrite;
  std::vector<engine::Assignment> partition;  // a value may be null
  std::vector<std::string> columns;
  dd::QueryLocation columns_location;
  ParsedExpr options;  // may be null
  QueryNodePtr query;
};

}  // namespace tarn::sql
