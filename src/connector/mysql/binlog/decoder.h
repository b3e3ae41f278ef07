#pragma once

#include <mutex>

#include "connector/mysql/binlog/checkpoint.h"
#include "connector/mysql/binlog/rows.h"
#include "connector/mysql/values/charset.h"

namespace tarn::connector::mysql {

// Turns the events of a binary log into the calls of a LogListener, and keeps the checkpoint. It
// knows nothing of how the events arrive. Only CheckpointAt is thread-safe.
class BinlogDecoder {
 public:
  // The events may start before `start`, and must start with a rotation, as a server sends them.
  // With `skips_rows`, the decoder only follows the lineage.
  BinlogDecoder(Checkpoint start, Scope scope, std::shared_ptr<Charsets> charsets, bool skips_rows);

  void Decode(std::string_view bytes, LogListener& listener);

  // `position` is as in Log::OriginAt.
  Checkpoint CheckpointAt(Position position) const;
  Position position() const { return reached_; }
  bool is_in_transaction() const { return is_open_; }
  // Whether the server has sent anything from beyond the opening of a file.
  bool has_started() const { return has_started_; }

 private:
  // How the checkpoint moves at one Reach.
  struct Step {
    void ApplyTo(Checkpoint& checkpoint) const;

    Position position = 0;
    bool has_gtid = false;
    Gtid gtid;
    uint32_t file_created = 0;
    Position oldest_prepare = 0;
    std::shared_ptr<const Lineage> lineage;
  };

  void Move(uint32_t low_bits);
  void TakeFileEvent(const Event& event, LogListener& listener);
  void Open(const Event& event, LogListener& listener);
  void TakeTransactionEvent(const Event& event);
  void TakeQuery(const Event& event);
  void TakeEdits(const Statement& statement, const QueryEvent& query, bool is_in_doubt);
  void Reach(LogListener& listener, bool ends_transaction);

  const Checkpoint start_;
  const Scope scope_;
  const std::shared_ptr<Charsets> charsets_;
  const bool skips_rows_;
  Effects effects_;
  RowSplitter rows_;
  std::shared_ptr<const Lineage> lineage_;

  Coordinates place_;  // Of the next event.
  std::optional<uint32_t> file_created_;
  bool has_checksums_ = false;
  bool has_started_ = false;
  Position reached_;

  bool is_open_ = false;
  bool is_over_ = false;   // Whether the open transaction's last event has come.
  bool is_known_ = false;  // Whether the transaction is from before `start_`.
  Position opened_at_ = 0;
  GtidEvent opening_;
  std::string xid_;

  // The listener is at most one step behind, so only the last step is kept apart.
  mutable std::mutex mutex_;
  Checkpoint settled_;
  std::optional<Step> last_step_;
};

}  // namespace tarn::connector::mysql
