#pragma once

#include "format/delta/log/log.h"

namespace tarn::delta {

// Tells whether a folder still holds the log that was listed there. A table that is dropped and
// made again reuses the names of its entries, so this remembers the first bytes of the newest.
class LogIdentity {
 public:
  enum Verdict : uint8_t {
    kSame,
    kEntryGone,  // a clean-up has cut the log past it, or the table has been purged
    kOtherTable,
  };

  // That of a table yet to be created, for which every verdict is kSame.
  LogIdentity() = default;
  LogIdentity(storage::ObjectStore& store, const Log& log);

  Verdict Check(storage::ObjectStore& store) const;

 private:
  std::string path_;
  std::string first_bytes_;
};

}  // namespace tarn::delta
