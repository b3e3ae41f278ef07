#pragma once

#include <map>
#include <set>

#include "connector/log.h"

namespace tarn::connector::mysql {

// Passes on what the log's transactions do to a replica's tables. The listener hears only of the
// transactions that do something. The rows of an XA transaction are logged when it is prepared, and
// are held here until it commits. Not thread-safe.
class Effects {
 public:
  // A transaction that `is_known` has been given before, and is read only for the rows that it
  // prepares.
  void Begin(LogListener& listener, const Transaction& transaction, bool is_known);

  void Change(const std::shared_ptr<const RowLayout>& layout, std::string_view change);
  void Truncate(PartId part);
  void Invalidate(PartId part, const std::string& reason);
  // Invalidates each part that the transaction has changed so far.
  void InvalidateChanged(const std::string& reason);

  // Holds the rest of the transaction's effects.
  void Hold();
  // Ends the holding. The effects are kept under `xid`, or given at once if it is empty.
  void Prepare(const std::string& xid);
  // Gives the effects of a prepared transaction as those of the present one, or drops them.
  void Finish(const std::string& xid, bool commits);

  // The position of the oldest transaction that is prepared and not finished, or 0.
  Position oldest_prepare() const;

 private:
  // The effects of one XA transaction.
  struct Held {
    Position position = 0;
    std::vector<std::pair<std::shared_ptr<const RowLayout>, std::string>> changes;
    std::map<PartId, std::string> invalidations;
    size_t bytes = 0;
  };

  bool IsWanted();
  void Release(const Held& held);

  LogListener* listener_ = nullptr;
  Transaction transaction_;
  bool is_known_ = false;
  bool has_begun_ = false;
  std::vector<PartId> changed_;

  std::optional<Held> holding_;
  std::map<std::string, Held> prepared_;
  size_t held_bytes_ = 0;
};

}  // namespace tarn::connector::mysql
