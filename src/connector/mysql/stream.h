#pragma once

#include "connector/mysql/binlog/decoder.h"
#include "connector/mysql/server.h"

namespace tarn::connector::mysql {

// Receives a server's binary log over a connection of its own.
class Stream final : public Log {
 public:
  enum Purpose : uint8_t {
    kReplica,  // Holds the replica's lock.
    kCopy,
    kLineage,  // Gives no rows.
  };

  // `start` must have the numbering of `server`. Fails with kLogGap if the server cannot go on from
  // there.
  Stream(Server& server, const Checkpoint& start, const Scope& scope,
         std::shared_ptr<Charsets> charsets, Purpose purpose);

  void Read(LogListener& listener, int wait_ms) override;
  bool may_pause() const override { return true; }
  // The server keeps its log for a set time, whatever has been read.
  void Report(Position) override {}
  std::optional<std::string> OriginAt(Position position) override {
    return decoder_.CheckpointAt(position).Print();
  }
  void Close() override {}

  // Reads on to at least `position`, and returns the checkpoint there.
  Checkpoint SkipTo(Position position);

 private:
  void Lock(const std::string& replica_id);
  void Request(Server& server, const Checkpoint& start);

  Connection connection_;
  BinlogDecoder decoder_;
  int64_t silent_ms_ = 0;
};

// Fails with kLogGap if the server's log has lost the part that leads up to `place`.
void CheckLogReaches(const std::map<int64_t, LogFile>& files, const Coordinates& place);

[[noreturn]] void FailInUse();

}  // namespace tarn::connector::mysql
