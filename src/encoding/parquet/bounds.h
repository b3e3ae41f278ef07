#pragma once

#include <string>

namespace tarn::parquet {

// Removes from a footer the min/max statistics that the Parquet specification tells readers to
// ignore, and returns whether there were any. Old writers compared strings, decimals and INT96
// timestamps as signed bytes, and DuckDB would wrongly skip rows by those bounds.
bool DropUnsoundBounds(std::string& footer);

}  // namespace tarn::parquet
