#pragma once

#include <span>
#include <vector>

#include "format/table/schema/schema.h"

// Automatic schema evolution: the changes that a write may make to its target's schema.
namespace tarn::table {

// Whether `to` is a wider type under which files written with `from` stay readable.
bool Widens(const Type& from, const Type& to);

// Evolves `target` to hold the data of `source`. Adds the source's new fields, at any depth and
// without ids, and applies the widenings that leave old files readable. Fields match by name. A
// field that has no type yet is left out. Any other difference of type stays, for the write to
// convert.
void MergeSchema(std::vector<Field>& target, std::span<const Field> source);

}  // namespace tarn::table
