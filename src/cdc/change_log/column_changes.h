#pragma once

#include "cdc/state/state.h"
#include "cdc/target.h"

// Makes a table follow the changes that a database has made to its columns, beyond the new columns
// and wider types that any source brings.
namespace tarn::cdc {

// Gives a column of `columns` the type of the one in `incoming` where that is a decimal which holds
// all its values and has a larger scale.
void Rescale(const table::Table& table, const State& state, std::span<const table::Field> incoming,
             std::span<table::Field> columns);

// Settles how the stored rows come to have the columns of `next`, which has its ids: by the schema
// alone where the format can, and else by a rewrite. A column that is not among `known` is new, and
// takes its default from `default_of`. It amends `next`, and sets what the target and the state say
// of defaults and of rewriting.
void PlanColumnChanges(const std::function<table::Literal(const table::Field&)>& default_of,
                       std::span<const table::Field> known, table::Schema& next, Target& target,
                       State& state);

// Gives each of `columns` the initial default that the state remembers for it.
void RestoreDefaults(const State& state, std::span<table::Field> columns);

}  // namespace tarn::cdc
