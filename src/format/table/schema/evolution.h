#pragma once

#include <span>
#include <vector>

#include "format/table/schema/schema.h"

namespace tarn::table {

// Whether `to` is a wider type under which files written with `from` stay readable.
bool Widens(const Type& from, const Type& to);

// Lets `target` hold what `source` has: adds its new fields, at any depth and without ids, and
// applies the widenings that leave old files readable. Fields match by name. A field that has no
// type yet is left out, and any other difference is left for conversion to settle.
void MergeSchema(std::vector<Field>& target, std::span<const Field> source);

}  // namespace tarn::table
