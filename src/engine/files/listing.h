#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/storage/object_store.h"

// Finds the files that a path in a query stands for.
namespace tarn::files {

class Records;
namespace debezium {
class SplitFile;
}

// One file of a source. The source's root is the folder that RootOf gives.
struct File : storage::FileStatus {
  // Whether the file's name ends in .gz or .zst.
  bool is_compressed() const;
  // The extension without its dot and without a compression suffix: "csv" for a.csv.gz.
  std::string_view Extension() const;

  std::string name;                  // The file's path from the root.
  std::vector<std::string> folders;  // The folders between the root and the file.

  // Set for a text file that is still growing. Reading starts after this many lines, and stops at
  // `size_bytes`.
  std::optional<int64_t> lines_read;
  // Set by a stream of a change log. Overrides the option 'epoch' for this file.
  std::optional<int64_t> epoch;
  // Set by a stream that shares the file with other streams. The events are then read from here.
  std::shared_ptr<const debezium::SplitFile> split;
  // Set by a stream of a topic, for which each partition's records stand in for a file.
  std::shared_ptr<const Records> records;
};

// The root folder of a source: `path` itself if it is a folder, the parent of a file, or the folder
// that holds every match of a glob.
std::string RootOf(storage::ObjectStore& store, const std::string& path);

// The files that a file name, a folder or a glob stands for, sorted by path. Folders and wildcards
// skip names that start with . or _, and ** spans folders.
// If `folders` is not null, it receives each folder that was listed.
std::vector<File> ListSource(storage::ObjectStore& store, const std::string& path,
                             std::vector<storage::FileStatus>* folders = nullptr);

}  // namespace tarn::files
