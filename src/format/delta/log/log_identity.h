#pragma once

#include "format/delta/log/log.h"

namespace tarn::delta {

// Detects whether a folder still holds the log that was listed there. A table that is dropped and
// created again reuses the names of its log entries, so this class compares the first bytes of the
// entry that was the latest.
class LogIdentity {
 public:
  // What Check found at the path of that entry.
  enum Verdict : uint8_t {
    kSame,
    kEntryGone,  // Log clean-up has removed the entry, or the table has been purged.
    kOtherTable,
  };

  // The identity of a table that does not exist yet, for which Check always returns kSame.
  LogIdentity() = default;
  LogIdentity(storage::ObjectStore& store, const DeltaLog& log);

  Verdict Check(storage::ObjectStore& store) const;

 private:
  std::string path_;
  std::string first_bytes_;
};

}  // namespace tarn::delta
