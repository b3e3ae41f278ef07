#pragma once

#include "pipeline/plan/graph.h"
#include "pipeline/sources/input.h"

// Tells whether a materialized view is out of date, and by how much.
namespace tarn::pipeline {

sql::ResolvedRelation ResolveRead(ClientContext& context, const Read& read);

// Returns a text of the columns' names, types and ids. A column that is dropped and added again has
// lost its values, and gets another id.
std::string DescribeColumns(std::span<const table::Field> columns);

// Returns the view's text, the text of the stored views that it reads, and the session's settings
// and variables.
std::string DefinitionOfView(ClientContext& context, const Flow& view);

// Returns a digest that changes whenever the view's definition changes, or the rows of a table,
// view or file that the view reads.
std::string DigestOfInputs(ClientContext& context, const Flow& view);

// Returns Checkpoint::view, from a DigestOfInputs and the view's own table, which may be null.
std::string DigestOfView(const std::string& inputs, const table::TablePtr& view);

// Returns the files and versions that the view's inputs have gained since `computed_ms`.
Backlog InputsSince(ClientContext& context, const Flow& view, int64_t computed_ms);

}  // namespace tarn::pipeline
