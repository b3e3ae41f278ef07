#pragma once

#include <string>

namespace tarn::parquet {

// Takes from a footer those minima and maxima that the format tells a reader to ignore, and says
// whether there were any. Old writers compared strings, decimals and INT96 timestamps as signed
// bytes, and DuckDB would skip rows by the result.
bool DropUnsoundBounds(std::string& footer);

}  // namespace tarn::parquet
