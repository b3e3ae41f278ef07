#pragma once

#include "engine/duck/duckdb.h"

// Picking columns and rows out of chunks.
namespace tarn::duck {

// The vector at `path`, through structs, in a chunk whose column path[0] is flat.
const Vector& VectorAt(const DataChunk& rows, std::span<const size_t> path);

// Pointers to some of a chunk's columns.
std::vector<const Vector*> ColumnsAt(const DataChunk& rows, std::span<const size_t> positions);
std::vector<const Vector*> FirstColumns(const DataChunk& rows, size_t count);

// Bytes for each row that are equal when all of `columns` are, nulls included. They are good only
// within this process.
Vector EqualityKeys(std::span<const Vector* const> columns);

// As in "id = 7, region = eu".
std::string DescribeValues(std::span<const std::string> names,
                           std::span<const Vector* const> columns, idx_t row);

// The whole row as a JSON object. What is not a whole number or a boolean is a string.
std::string RowAsJson(std::span<const std::string> names, std::span<const Vector* const> columns,
                      idx_t row);

}  // namespace tarn::duck
