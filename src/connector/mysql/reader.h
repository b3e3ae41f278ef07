#pragma once

#include "connector/mysql/server.h"

// Reads the rows of a table with queries. These functions implement their namesakes in Database.
namespace tarn::connector::mysql {

// Ranges are of the table's key, and only the server compares a key with their bounds.
std::vector<Range> SplitIntoRanges(Server& server, const SourceTable& table, int64_t bytes);
void ReadRange(Server& server, const Selection& selection, const Range& range,
               const RowConsumer& consume);
Snapshot BeginSnapshot(Server& server, const SourceTable& table, bool must_be_exact);
void ReadKeys(Server& server, const Selection& selection, std::span<const ColumnId> key,
              std::span<const std::vector<std::string>> values, const RowConsumer& consume);

}  // namespace tarn::connector::mysql
