#include "replica/log/receiver.h"

#include "base/error.h"

namespace tarn::replica {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr int kReadWaitMs = 50;

}  // namespace

Receiver::Receiver(dd::BufferManager& buffers, std::unique_ptr<connector::Log> log,
                   const connector::Progress& start, Position min_end, size_t max_bytes)
    : buffers_(buffers),
      log_(std::move(log)),
      min_end_(min_end),
      max_bytes_(max_bytes),
      acknowledged_(start.position),
      batch_{.end = start.position, .last = start.last},
      thread_([this] { Run(); }) {}

Receiver::~Receiver() {
  is_closing_ = true;
  changed_.notify_all();
  thread_.join();
  try {
    log_->Report(acknowledged_);
    log_->Close();
  } catch (const Error&) {
    // The source keeps some log until the next run, which skips it.
    return;
  }
}

// Call this only between transactions.
bool Receiver::MayRead() {
  std::unique_lock lock(mutex_);
  const auto is_open = [&] { return !is_wanted_ && !(IsFull(batch_) && log_->may_pause()); };
  return is_open() || changed_.wait_for(lock, milliseconds(kReadWaitMs), is_open);
}

void Receiver::Run() try {
  constexpr milliseconds kReportEvery(500);
  Position reported = 0;
  for (Clock::time_point reported_at; !is_closing_;) {
    // A report also asks how far the log has been sent, which Await needs to know at once.
    const Clock::time_point now = Clock::now();
    if (now - reported_at >= (is_awaited_ ? milliseconds(kReadWaitMs) : kReportEvery) ||
        reported != acknowledged_) {
      log_->Report(reported = acknowledged_);
      reported_at = now;
    }
    if (is_in_transaction_ || MayRead()) log_->Read(*this, kReadWaitMs);
  }
} catch (const std::exception&) {
  const std::scoped_lock lock(mutex_);
  failure_ = std::current_exception();
  changed_.notify_all();
}

void Receiver::Begin(const connector::Transaction& transaction) {
  stamp_ = {.transaction = transaction};
  const std::scoped_lock lock(mutex_);
  is_in_transaction_ = true;
}

const Stamp& Receiver::NextStamp() {
  if (++stamp_.ordinal == 0)
    Fail(sqlstate::kLimit, "A transaction has more than {} changes", UINT32_MAX);
  return stamp_;
}

PartChanges& Receiver::ChangesOf(PartId part) {
  std::shared_ptr<PartChanges>& changes = batch_.parts[part];
  if (!changes) changes = std::make_shared<PartChanges>(buffers_);
  return *changes;
}

void Receiver::Change(const std::shared_ptr<const connector::RowLayout>& layout,
                      std::string_view change) {
  ChangesOf(layout->part).Add(NextStamp(), layout, change);
  transaction_bytes_ += sizeof(Stamp) + change.size();
}

void Receiver::Truncate(std::span<const PartId> parts) {
  NextStamp();
  for (const PartId part : parts) ChangesOf(part).AddTruncate(stamp_);
}

void Receiver::Invalidate(PartId part, const std::string& reason) {
  ChangesOf(part).Invalidate(NextStamp(), reason);
}

void Receiver::Reach(Position position) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(is_in_transaction_, false)) batch_.last = stamp_.transaction;
  batch_.end = std::max(batch_.end, position);
  batch_.size_bytes += std::exchange(transaction_bytes_, 0);
  if (is_wanted_ || (is_awaited_ && (batch_.end >= awaited_ || IsFull(batch_))))
    changed_.notify_all();
}

bool Receiver::Await(Position position, int64_t wait_ms) {
  std::unique_lock lock(mutex_);
  awaited_ = position;
  is_awaited_ = true;
  const bool has_ended = changed_.wait_for(lock, milliseconds(wait_ms), [&] {
    return failure_ || batch_.end >= position || IsFull(batch_);
  });
  is_awaited_ = false;
  if (failure_) std::rethrow_exception(failure_);
  return has_ended;
}

Batch Receiver::Take() {
  std::unique_lock lock(mutex_);
  is_wanted_ = true;
  changed_.wait(lock, [&] { return failure_ || !is_in_transaction_; });
  is_wanted_ = false;
  if (failure_) std::rethrow_exception(failure_);
  Batch batch = std::exchange(batch_, {.end = batch_.end, .last = batch_.last});
  batch.origin = log_->OriginAt(batch.end);
  lock.unlock();
  changed_.notify_all();
  for (const auto& [id, part] : batch.parts) part->Seal();
  return batch;
}

}  // namespace tarn::replica
