#pragma once

#include "connector/postgres/slot.h"

namespace tarn::connector::postgres {

// Implements Database::ListTables. Takes no lock on any table.
std::vector<SourceTable> ListTables(Connection& connection, const Slot& slot,
                                    const Database::TableFilter& filter);

// Implements Database::Publish, for a publication of Tarn's own.
bool Publish(Connection& connection, const Slot& slot, std::span<const SourceTable> tables);

}  // namespace tarn::connector::postgres
