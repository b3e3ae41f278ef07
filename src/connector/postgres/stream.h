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

// Streams a slot through the replication protocol.
std::unique_ptr<Log> OpenStream(std::unique_ptr<Connection> replication, StreamRequest request);

// Reads `backlog`, and then streams the rest. Until then, nothing keeps other processes from moving
// the slot, so `check_slot` is called once the stream holds it, with the furthest that it may be.
std::unique_ptr<Log> OpenStreamAfter(std::unique_ptr<Backlog> backlog,
                                     std::unique_ptr<Connection> replication, StreamRequest request,
                                     std::function<void(Position)> check_slot);

}  // namespace tarn::connector::postgres
