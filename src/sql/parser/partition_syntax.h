#pragma once

#include "format/table/table.h"
#include "sql/parser/syntax.h"

namespace tarn::sql {

// Adds TarnPartitionTerm: a column, or a transform of one as in bucket(16, id).
void AddPartitionSyntax(Grammar& grammar);

table::NewTable::PartitionTerm ParsePartitionTerm(const Syntax& term);

// Returns the TarnPartitionTerm that defines `field`, as SQL and without the field's name.
std::string PartitionTermToSql(const table::Schema& schema, const table::PartitionField& field);

}  // namespace tarn::sql
