#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "format/table/engine.h"
#include "format/table/view.h"

// Loads, creates and relocates Iceberg tables and views. The rest of Tarn includes only this header
// from this folder.
namespace tarn::iceberg {

// A table's or a view's metadata file: its path and its JSON.
struct MetadataFile {
  std::string path;
  Json document;
};

// Reads a metadata file, which may be compressed with gzip.
MetadataFile ReadMetadataFile(storage::ObjectStore& store, const std::string& path);

// One table in a REST catalog, which writes the table's metadata files itself. The catalog layer
// implements this interface.
class RestTableService {
 public:
  virtual ~RestTableService() = default;

  // The catalog's response to a commit.
  struct Answer {
    table::CommitOutcome outcome;
    std::string text;  // The cause of an unknown outcome, or the reply to a successful commit.
  };

  // The table's current metadata, or nothing if there is no such table.
  virtual std::optional<MetadataFile> Load() = 0;
  // Sends a request of requirements and updates. Throws only if the commit certainly failed.
  virtual Answer Commit(const Json& request) = 0;
  // Drops the table, and leaves its files. Returns false unless the table is known to be dropped.
  virtual bool Drop() = 0;
  // The UUID that the catalog gave the table when it last staged it. Empty if it was never staged.
  virtual std::string StagedUuid() = 0;
};

// A table commits either by swapping a catalog's metadata pointer, or through a REST catalog.
class Publisher;
std::shared_ptr<Publisher> MakePointerPublisher(std::shared_ptr<storage::ObjectStore> store,
                                                std::shared_ptr<table::MetadataPointer> pointer);
std::shared_ptr<Publisher> MakeServicePublisher(std::shared_ptr<RestTableService> service);

// Maps path prefixes that a table's metadata records to the folders where those files are now.
using Relocations = std::map<std::string, std::string>;

// What a catalog gives a table that it loads or creates: a name, and the means to reach its files
// and to commit.
struct IcebergRegistration {
  table::Io io;
  std::shared_ptr<Publisher> publisher;  // Null for a table that is opened by its path.
  std::string name;
  Relocations relocations;
  std::string read_only_reason;  // If not empty, writes fail with this message.
};

// The table that `file` describes.
table::TablePtr Load(const IcebergRegistration& registration, MetadataFile file);

// The table whose metadata file is at `path`. `previous` may be null, or any table that was loaded
// under the same name. What `previous` has read is not read again.
table::TablePtr Load(const IcebergRegistration& registration, const std::string& path,
                     const table::TablePtr& previous);

// An empty table that its first commit creates.
table::TablePtr Stage(const IcebergRegistration& registration, const std::string& location,
                      const table::NewTable& definition);

// The body of the request that asks a REST catalog to stage a new table.
Json StageRequest(const table::NewTable& definition);
// An empty table that its first commit creates, based on the metadata that a REST catalog staged.
table::TablePtr Stage(const IcebergRegistration& registration, const MetadataFile& staged,
                      const table::NewTable& definition);

// Opens, read-only, the table whose folder or metadata file is `path`. Returns null if `path` is
// neither. If the table has moved, its files are read from the new folder. `relocations` is for
// files that were recorded outside the table's folder.
table::TablePtr OpenPath(const table::Io& io, const std::string& path, const std::string& name,
                         Relocations relocations, std::vector<std::string>& warnings);

// The folders outside a table's location to which the table's properties send new files.
std::vector<std::string> WritePaths(const Json& document);

// The result of RelocateTable.
struct Relocated {
  std::string metadata_path;  // The new metadata file.
  // The files in the table's folder that refer to the old location.
  std::vector<std::string> obsolete;
};

// Rewrites a table's metadata for the location to which its files were copied or moved, keeping
// every version, branch and tag. A copy must not write among the files of its original, so a copy
// loses each of its WritePaths that was not copied with it.
Relocated RelocateTable(const table::Io& io, const MetadataFile& file,
                        const Relocations& relocations, bool is_copy, table::PendingFiles& files);
// Writes a view's metadata into `location`, and returns the new file's path.
std::string RelocateView(MetadataFile file, const std::string& location,
                         table::PendingFiles& files);

// The metadata file with which a catalog can register a table that OpenPath returned. Fails if the
// table has moved from the location that its metadata records.
std::string MetadataPathToRegister(const table::Table& table);

// `catalog` is the name of the view's catalog. A name that the view records takes precedence.
table::View LoadView(const MetadataFile& file, const std::string& catalog);
// Writes the metadata file that follows the view's revision, and returns its path. A new view's
// first file goes into `location`.
std::string WriteView(storage::ObjectStore& store, const table::View& view,
                      const std::string& location, table::PendingFiles& files);
// The body of the request that saves `view` in a REST catalog. `old` is null for a new view.
Json ViewRequest(const MetadataFile* old, const table::View& view);

}  // namespace tarn::iceberg
