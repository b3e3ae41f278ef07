#pragma once

#include "cdc/state/state.h"
#include "cdc/target.h"

// Makes a table follow the changes that a source database has made to its columns: larger decimal
// scales, and new columns with defaults. Plain new columns and wider types need nothing from here.
namespace tarn::cdc {

// Changes the type of each of `columns` whose namesake in `incoming` is a decimal that has a larger
// scale and can hold all the column's values. Fails if the table is keyed, partitioned or sorted by
// such a column.
void Rescale(const table::Table& table, const State& state, std::span<const table::Field> incoming,
             std::span<table::Field> columns);

// Decides how the stored rows get the columns of `next`, whose field ids are already assigned: by a
// change of schema alone if the format allows that, and otherwise by rewriting every file. A column
// that is not among `known` is new, and takes its default from `default_of`.
//
// Sets the initial defaults in `next`, the columns and `rewritten` in `target`, and `defaults` and
// `first_ids` in `state`.
void PlanColumnChanges(const std::function<table::Literal(const table::Field&)>& default_of,
                       std::span<const table::Field> known, table::Schema& next, Target& target,
                       State& state);

// Gives each of `columns` the initial default that State::defaults records for it.
void RestoreDefaults(const State& state, std::span<table::Field> columns);

}  // namespace tarn::cdc
