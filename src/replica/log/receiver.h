#pragma once

#include <condition_variable>
#include <thread>

#include "replica/log/changes.h"

namespace tarn::replica {

// Reads a source's log on a thread of its own, so that the next batch arrives while one is applied,
// and the source hears from Tarn however long a commit takes. Call its methods from one thread.
// Each throws the error that has ended the log, if there is one.
class Receiver final : private connector::LogListener {
 public:
  // The log starts at `start`. Reading pauses while the batch has `max_bytes`, but never before
  // `min_end`, within a transaction, or while the log may not pause.
  Receiver(dd::BufferManager& buffers, std::unique_ptr<connector::Log> log,
           const connector::Progress& start, Position min_end, size_t max_bytes);
  Receiver(const Receiver&) = delete;
  Receiver& operator=(const Receiver&) = delete;
  // Gives the source the last acknowledgement.
  ~Receiver() override;

  // Waits up to `wait_ms`. Returns whether the batch has reached `position`, or is full.
  bool Await(Position position, int64_t wait_ms);
  // Returns the transactions so far. If one is half received, waits for its end.
  Batch Take();
  bool IsFull(const Batch& batch) const {
    return batch.size_bytes >= max_bytes_ && batch.end >= min_end_;
  }
  // Lets the source discard the log before `position`.
  void Acknowledge(Position position) { acknowledged_ = position; }

 private:
  void Run();
  bool MayRead();
  void Begin(const connector::Transaction& transaction) override;
  void Change(const std::shared_ptr<const connector::RowLayout>& layout,
              std::string_view change) override;
  void Truncate(std::span<const PartId> parts) override;
  void Invalidate(PartId part, const std::string& reason) override;
  void Reach(Position position) override;
  PartChanges& ChangesOf(PartId part);
  const Stamp& NextStamp();

  dd::BufferManager& buffers_;
  const std::unique_ptr<connector::Log> log_;
  const Position min_end_;
  const size_t max_bytes_;
  std::atomic<Position> acknowledged_;
  std::atomic<bool> is_closing_ = false;
  std::atomic<bool> is_awaited_ = false;

  // Only the receiving thread uses these.
  Stamp stamp_;
  size_t transaction_bytes_ = 0;

  std::mutex mutex_;
  std::condition_variable changed_;
  // While a transaction is half received, the receiving thread uses `batch_.parts` with no lock.
  bool is_in_transaction_ = false;
  bool is_wanted_ = false;  // Whether Take is waiting for the transaction's end.
  Position awaited_ = 0;
  Batch batch_;
  std::exception_ptr failure_;

  std::thread thread_;
};

}  // namespace tarn::replica
