#pragma once

#include <functional>
#include <map>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "format/table/table.h"

namespace tarn::pipeline {

// One entry of the seen-file log: an input file as it was when a flow read it.
struct SeenFile {
  // How much has been read of a file that is read as it grows.
  struct Tail {
    int64_t lines = 0;     // The whole lines read so far.
    int64_t checksum = 0;  // The ChecksumOfEnds of those lines.
  };

  uint64_t size_bytes = 0;
  int64_t modified_ms = 0;
  std::optional<Tail> tail;
  bool is_reread = false;  // Whether the file was read again, so that its first contents are gone.

  // These identify the file after a move: the store's ETag, or else the file's ChecksumOfEnds.
  std::string etag;
  std::optional<int64_t> checksum;
  // For a change log, the epoch under which the whole file was read. Nothing if that is not known.
  std::optional<int64_t> epoch;
  // Whether the entry is among the source's PassedFiles, and not in a log. This is not stored.
  bool is_passed = false;
};

using SeenFiles = std::map<std::string, SeenFile>;  // By path.

// Convert a path and its entry to and from the JSON in which they are stored.
std::pair<std::string, SeenFile> ParseSeenFile(const nlohmann::ordered_json& json);
nlohmann::ordered_json SeenFileToJson(const std::string& path, const SeenFile& seen_file);

// The input files that one flow has read. The log is stored as a few immutable JSON files, called
// lists. The newer lists are merged as they grow, so what a batch writes is about in proportion to
// the files that it reads. Not thread-safe.
class SeenFileLog {
 public:
  // Makes the log consist of `lists`, which are paths, oldest first. Reads only the lists that are
  // not already in memory.
  void Load(storage::ObjectStore& store, const std::vector<std::string>& lists);

  // Returns the file's newest entry, or null if the file has not been read.
  const SeenFile* Find(const std::string& path) const;
  // The number of entries, in which a file that was read in parts may count several times.
  size_t size() const;
  SeenFiles All() const;
  using Filter = std::function<bool(const std::string& path, const SeenFile&)>;
  // Returns each file's newest entry, if `wanted` is true of that entry.
  SeenFiles Where(const Filter& wanted) const;

  // Writes a new list for the table's next commit, and returns the paths of all the lists that the
  // checkpoint must name. The new entries are visible only after a Load of those paths.
  std::vector<std::string> Add(SeenFiles seen_files, const table::Table& table,
                               table::PendingFiles& pending);
  // Like Add, but the new lists have only `seen_files`.
  std::vector<std::string> Replace(SeenFiles seen_files, const table::Table& table,
                                   table::PendingFiles& pending);

  // The paths of the lists that were loaded, oldest first.
  const std::vector<std::string>& lists() const { return lists_; }

 private:
  std::string Write(SeenFiles list, const table::Table& table, table::PendingFiles& pending);

  std::vector<std::string> lists_;
  std::map<std::string, SeenFiles> held_;  // The lists that are in memory, by path.
};

}  // namespace tarn::pipeline
