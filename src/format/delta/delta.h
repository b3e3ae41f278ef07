#pragma once

#include <memory>
#include <string>

#include "format/table/engine.h"

// Opens and creates Delta Lake tables. Nothing else in this folder is used from outside it.
namespace tarn::delta {

// Where a Delta table is, what messages call it, and how the session may use it.
struct DeltaRegistration {
  table::Io io;
  std::string name;
  std::string location;
  // Converts timestamp partition values that have no time zone. Null means UTC.
  table::LocalToInstant to_instant;
  std::string read_only_reason;  // If not empty, writes are refused with this message.
};

// Loads the table's latest version. Returns null if the folder has no Delta log.
// `previous` may be null, or any table that was loaded under the same name and in the same time
// zone. What `previous` has read of the log is not read again.
table::TablePtr Open(const DeltaRegistration& registration,
                     const table::TablePtr& previous = nullptr);

// Returns an empty table that its first commit creates. Unless `entry` is null, that commit also
// points this catalog entry to the table's location.
table::TablePtr Stage(const DeltaRegistration& registration, const table::NewTable& definition,
                      std::shared_ptr<table::MetadataPointer> entry);

}  // namespace tarn::delta
