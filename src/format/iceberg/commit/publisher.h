#pragma once

#include "format/iceberg/iceberg.h"
#include "format/iceberg/metadata/metadata.h"

namespace tarn::iceberg {

// One attempt at a commit: the metadata that the attempt is based on, and the next document.
struct Proposal {
  // The current metadata file and its contents. Both are unset for a new table.
  std::optional<std::string> base_path;
  const TableMetadata* base;
  const Json& document;
  std::optional<table::Version> version;  // Set if the commit adds a snapshot.
  const Json* staged = nullptr;           // For a new table, the document that was staged.
  bool prunes = false;  // Whether to remove a metadata file that drops out of the metadata log.
};

// Makes a metadata document a table's current metadata in its catalog. Each kind of catalog has a
// subclass.
class Publisher {
 public:
  // The result of Publish.
  struct Published {
    table::CommitOutcome outcome;
    std::string path;   // A file by which a user can recognize this commit.
    std::string cause;  // Why the outcome is unknown, if it is.
  };

  virtual ~Publisher() = default;

  // The table's current metadata, or nothing if there is no such table. If the catalog holds only a
  // pointer, the file has only its path.
  virtual std::optional<MetadataFile> Current() = 0;

  // Commits `proposal`, and returns kUnknown only after several attempts to learn the outcome.
  // Throws only if the commit certainly failed.
  virtual Published Publish(const Proposal& proposal, table::PendingFiles& files) = 0;
};

}  // namespace tarn::iceberg
