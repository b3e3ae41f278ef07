#pragma once

#include "connector/postgres/backlog.h"

namespace tarn::connector::postgres {

// What a stream reads.
struct StreamRequest {
  std::string slot;
  std::string publication;
  Position confirmed = 0;  // Where the slot is.
  Progress progress;       // The log gives only the transactions from here on.

  // The replica's last transaction is read again, to check that the log is the same one.
  Position start() const { return std::max(confirmed, progress.last.position); }
};

// Streams a slot through the replication protocol, after reading `backlog` if there is one.
std::unique_ptr<Log> OpenStream(std::unique_ptr<Connection> replication, StreamRequest request,
                                std::unique_ptr<Backlog> backlog = nullptr);

}  // namespace tarn::connector::postgres
