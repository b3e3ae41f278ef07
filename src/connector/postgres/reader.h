#pragma once

#include "connector/postgres/connection.h"
#include "connector/postgres/details.h"

// Reads the rows of tables. Each function implements the method of Database that has its name.
namespace tarn::connector::postgres {

// A range is a run of pages, which needs no index and reads the disk in order.
std::vector<Range> SplitIntoRanges(Connection& connection, const SourceTable& table, int64_t bytes);
void ReadRange(Connection& connection, const Selection& selection, const Range& range,
               const RowConsumer& consume);

Snapshot BeginSnapshot(Connection& connection, const SourceTable& table);
void ReadAll(Connection& connection, const Selection& selection, const RowConsumer& consume);
void ReadKeys(Connection& connection, const Selection& selection, PartId part,
              std::span<const ColumnId> key, std::span<const std::vector<std::string>> values,
              const RowConsumer& consume);

// Returns false if the part has rows, or is locked.
bool IsEmpty(Connection& connection, const Details::Part& part);

}  // namespace tarn::connector::postgres
