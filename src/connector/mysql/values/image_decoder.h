#pragma once

#include "connector/mysql/binlog/table_map.h"
#include "connector/mysql/schema/details.h"
#include "connector/mysql/values/charset.h"

namespace tarn::connector::mysql {

// Implements Database::MakeDecoder. The log says how values are stored, and `details` say what they
// mean. That is safe since a table is copied again whenever a column changes its meaning.
std::unique_ptr<RowDecoder> MakeImageDecoder(const Details& details, const RowImages& layout,
                                             const UsedColumns& used, Charsets& charsets);

}  // namespace tarn::connector::mysql
