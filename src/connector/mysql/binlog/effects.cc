#include "connector/mysql/binlog/effects.h"

#include <algorithm>

#include "base/limits.h"

namespace tarn::connector::mysql {

void Effects::Begin(LogListener& listener, const Transaction& transaction, bool is_known) {
  listener_ = &listener;
  transaction_ = transaction;
  is_known_ = is_known;
  has_begun_ = false;
  changed_.clear();
  if (holding_) held_bytes_ -= std::exchange(holding_, {})->bytes;
}

bool Effects::IsWanted() {
  if (!is_known_ && !std::exchange(has_begun_, true)) listener_->Begin(transaction_);
  return !is_known_;
}

void Effects::Change(const std::shared_ptr<const RowLayout>& layout, std::string_view change) {
  if (std::ranges::find(changed_, layout->part) == changed_.end()) changed_.push_back(layout->part);
  if (!holding_) {
    if (IsWanted()) listener_->Change(layout, change);
    return;
  }
  const size_t bytes = sizeof(holding_->changes[0]) + change.size();
  if (held_bytes_ + bytes > limits::kPreparedBytes)
    return Invalidate(layout->part, "An XA transaction was too large to hold until its commit");
  holding_->changes.emplace_back(layout, change);
  holding_->bytes += bytes;
  held_bytes_ += bytes;
}

void Effects::Truncate(PartId part) {
  if (IsWanted()) listener_->Truncate({&part, 1});
}

void Effects::Invalidate(PartId part, const std::string& reason) {
  if (holding_) {
    holding_->invalidations.try_emplace(part, reason);
  } else if (IsWanted()) {
    listener_->Invalidate(part, reason);
  }
}

void Effects::InvalidateChanged(const std::string& reason) {
  for (const PartId part : changed_) Invalidate(part, reason);
}

void Effects::Hold() {
  if (!holding_) holding_ = {.position = transaction_.position};
}

void Effects::Release(const Held& held) {
  for (const auto& [layout, change] : held.changes) Change(layout, change);
  for (const auto& [part, reason] : held.invalidations) Invalidate(part, reason);
}

void Effects::Prepare(const std::string& xid) {
  Held held = std::exchange(holding_, {}).value_or(Held{.position = transaction_.position});
  held_bytes_ -= prepared_[xid].bytes;
  prepared_[xid] = std::move(held);
  if (xid.empty()) Finish(xid, /*commits=*/true);
}

void Effects::Finish(const std::string& xid, bool commits) {
  const auto held = prepared_.extract(xid);
  if (held) held_bytes_ -= held.mapped().bytes;
  if (!commits) return;
  if (held) return Release(held.mapped());
  Invalidate(kEveryPart,
             "An XA transaction has committed whose rows are not in the log that was read");
}

Position Effects::oldest_prepare() const {
  Position oldest = 0;
  for (const auto& [xid, held] : prepared_)
    oldest = oldest == 0 ? held.position : std::min(oldest, held.position);
  return oldest;
}

}  // namespace tarn::connector::mysql
