#pragma once

#include <memory>
#include <string>

#include "format/table/engine.h"

// The ways to get a Delta Lake table. Nothing else in this folder is used from outside it.
namespace tarn::delta {

struct Registration {
  table::Io io;
  std::string name;
  std::string location;
  table::LocalToInstant to_instant;  // for partition values without a zone; null for UTC
  std::string read_only_reason;      // the message with which writes are refused, if they are
};

// Null if the folder has no log.
table::TablePtr Open(const Registration& registration);

// An empty table that its first commit creates. That commit also points `entry`, unless it is null,
// to the table's location.
table::TablePtr Stage(const Registration& registration, const table::NewTable& definition,
                      std::shared_ptr<table::MetadataPointer> entry);

}  // namespace tarn::delta
