#pragma once

#include "format/iceberg/iceberg.h"
#include "format/iceberg/metadata/metadata.h"

namespace tarn::iceberg {

// One attempt at a commit.
struct Proposal {
  std::optional<std::string> base_path;
  const Metadata* base;  // null, like its path, for a table yet to be created
  const Json& document;
  std::optional<table::Version> version;  // if it adds a snapshot
  const Json* staged = nullptr;           // what a table yet to be created began as
  bool prunes = false;                    // a metadata file may go once it has left the log
};

// Makes a document the one that a table's catalog has.
class Publisher {
 public:
  struct Published {
    table::CommitOutcome outcome;
    std::string path;   // of a file that tells this commit from others
    std::string cause;  // of an unknown outcome
  };

  virtual ~Publisher() = default;

  // Nothing if there is no such table.
  virtual std::optional<Stored> Current() = 0;

  // Tries hard to learn the outcome. Throws only if it certainly did not commit.
  virtual Published Publish(const Proposal& proposal, table::PendingFiles& files) = 0;
};

}  // namespace tarn::iceberg
