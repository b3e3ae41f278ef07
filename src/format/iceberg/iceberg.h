#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "format/table/engine.h"
#include "format/table/view.h"

// The ways to get an Iceberg table or view. Nothing else in this folder is used from outside it.
namespace tarn::iceberg {

// A table's or a view's metadata file.
struct Stored {
  std::string path;
  Json document;
};

Stored ReadStored(storage::ObjectStore& store, const std::string& path);

// A table in a catalog that writes the metadata files itself.
class Service {
 public:
  virtual ~Service() = default;

  struct Answer {
    table::CommitOutcome outcome;
    std::string text;  // the cause of an unknown outcome, or the reply to a commit that is done
  };

  // Nothing if there is no such table.
  virtual std::optional<Stored> Load() = 0;
  // Sends the REST catalog's requirements and updates. Throws only if it certainly did not commit.
  virtual Answer Commit(const Json& request) = 0;
  // Drops the table, and leaves its files. False if that is not known to have happened.
  virtual bool Drop() = 0;
  // The UUID that the catalog gave when it last staged the table; empty if it did not.
  virtual std::string StagedUuid() = 0;
};

// The two ways to commit.
class Publisher;
std::shared_ptr<Publisher> ThroughPointer(std::shared_ptr<storage::ObjectStore> store,
                                          std::shared_ptr<table::MetadataPointer> pointer);
std::shared_ptr<Publisher> ThroughService(std::shared_ptr<Service> service);

// From recorded path prefixes to where those files lie now.
using Relocations = std::map<std::string, std::string>;

// A table's place in a catalog.
struct Registration {
  table::Io io;
  std::shared_ptr<Publisher> publisher;
  std::string name;
  Relocations relocations;
  std::string read_only_reason;  // the message with which writes are refused, if they are
};

table::TablePtr Load(const Registration& registration, Stored stored);

// An empty table that its first commit creates.
table::TablePtr Stage(const Registration& registration, const std::string& location,
                      const table::NewTable& definition);

// What asks a Service to stage such a table, and the same table as the reply's metadata begins it.
Json StageRequest(const table::NewTable& definition);
table::TablePtr Stage(const Registration& registration, const Stored& staged,
                      const table::NewTable& definition);

// The read-only table whose folder or metadata file is `path`, read where it now lies; null if
// `path` is neither. `relocations` map other recorded prefixes to where their files lie.
table::TablePtr OpenPath(const table::Io& io, const std::string& path, const std::string& name,
                         Relocations relocations, std::vector<std::string>& warnings);

// The folders outside its location to which a table's properties send its files.
std::vector<std::string> WritePaths(const Json& document);

// A table's metadata, written again for the place to which its files were copied or moved.
struct Relocated {
  std::string metadata_path;
  std::vector<std::string> obsolete;  // the files in its folder that name the old place
};

// Keeps every version, branch and tag. A copy must not write among the files of its original, so it
// loses any of its WritePaths that was not copied with it.
Relocated RelocateTable(const table::Io& io, const Stored& stored, const Relocations& relocations,
                        bool is_copy, table::PendingFiles& files);
// Writes a view's metadata into `location`, and gives the new file's path.
std::string RelocateView(Stored stored, const std::string& location, table::PendingFiles& files);

// The metadata file by which a catalog can take over a table that OpenPath gave.
std::string MetadataToAdopt(const table::Table& table);

// `catalog` is what the view's catalog is called, unless the view records that.
table::View LoadView(const Stored& stored, const std::string& catalog);
// Writes the metadata file that follows the view's revision, or a new view's first one in
// `location`, and gives its path.
std::string WriteView(storage::ObjectStore& store, const table::View& view,
                      const std::string& location, table::PendingFiles& files);
// The same as the body of a request to a REST catalog. `old` is null for a new view.
Json ViewRequest(const Stored* old, const table::View& view);

}  // namespace tarn::iceberg
