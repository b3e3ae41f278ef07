#pragma once

#include "connector/postgres/connection.h"

namespace tarn::connector::postgres {

// Streams a slot, which is at `confirmed`, through the replication protocol. The log gives only the
// transactions from `progress` on.
std::unique_ptr<Log> OpenStream(std::unique_ptr<Connection> replication, const std::string& slot,
                                const std::string& publication, Position confirmed,
                                const Progress& progress);

}  // namespace tarn::connector::postgres
