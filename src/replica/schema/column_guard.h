#pragma once

#include "replica/definition.h"

namespace tarn::replica {

// Keeps the columns that a TABLE clause leaves out from reaching the lake through a table that the
// clause does not match. The clause may be misspelt, or the table may be a detached partition or a
// migration's copy.
class ColumnGuard {
 public:
  // `definition` must outlive the guard.
  ColumnGuard(const Definition& definition, std::string default_schema,
              std::span<const connector::SourceTable> tables);

  // Sets the `problem` of a table that has no clause, if it looks like one that has.
  void Check(connector::SourceTable& table) const;

 private:
  // What is known of a table that `rules` is for.
  struct Likeness {
    bool Fits(const connector::SourceTable& table) const;

    const TableRules* rules = nullptr;
    std::vector<std::string> columns;
    std::string name;  // Empty if no table matches the clause.
  };

  bool Matches(const TableRules& rules, const connector::SourceTable& table) const {
    return rules.table.Matches(default_schema_, table.schema, table.name);
  }

  const Definition& definition_;
  const std::string default_schema_;
  std::vector<Likeness> likenesses_;
};

}  // namespace tarn::replica
