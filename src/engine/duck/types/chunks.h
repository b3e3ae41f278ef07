#pragma once

#include "engine/duck/duckdb.h"

// Helpers that pick columns out of chunks, and compare and print their rows.
namespace tarn::duck {

// The vector at `path`, which is a column's index followed by indexes of nested struct fields. The
// column must be flat.
const Vector& VectorAt(const DataChunk& rows, std::span<const size_t> path);

// Pointers to some of a chunk's columns.
std::vector<const Vector*> ColumnsAt(const DataChunk& rows, std::span<const size_t> positions);
std::vector<const Vector*> FirstColumns(const DataChunk& rows, size_t count);

// A blob for each row. Two rows' blobs are equal when the rows are equal in all of `columns`, with
// null equal to null. The blobs are valid only within this process.
Vector EqualityKeys(std::span<const Vector* const> columns);

// One row's values for use in a message, as in "id = 7, region = eu".
std::string DescribeValues(std::span<const std::string> names,
                           std::span<const Vector* const> columns, idx_t row);

// The whole row as a JSON object. Every value but a null, an integer, a boolean or a variant is
// written as a string.
std::string RowAsJson(std::span<const std::string> names, std::span<const Vector* const> columns,
                      idx_t row);

}  // namespace tarn::duck
