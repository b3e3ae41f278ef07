#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/table/table.h"

namespace tarn::pipeline {

// A file as it was when a flow read it.
struct FileMark {
  // Of a file that is read as it grows: its whole lines so far, and a checksum of their two ends.
  struct Tail {
    int64_t lines = 0;
    int64_t checksum = 0;
  };

  uint64_t size_bytes = 0;
  int64_t modified_ms = 0;
  std::optional<Tail> tail;
  bool is_reread = false;  // so what it held before is gone

  // These tell the file again after a move: the store's ETag, or else a checksum of its two ends.
  std::string etag;
  std::optional<int64_t> checksum;
  // For a change log, the epoch under which all of the file was read; nothing if that is not known.
  std::optional<int64_t> epoch;
};

using FileMarks = std::map<std::string, FileMark>;  // by path

// The files that one flow has read. They are kept in a few immutable lists, of which the newer are
// merged as they grow, so that a batch writes about as much as it reads.
class SeenFileLog {
 public:
  // Reads those of the lists that it does not hold already.
  void Load(storage::ObjectStore& store, const std::vector<std::string>& lists);

  const FileMark* Find(const std::string& path) const;
  FileMarks All() const;
  // Those of the marks that `wanted` is true of.
  FileMarks Where(const std::function<bool(const FileMark&)>& wanted) const;

  // Writes a list for the table's next commit, and gives all those that it is to name.
  std::vector<std::string> Add(FileMarks marks, const table::Table& table,
                               table::PendingFiles& pending);

 private:
  std::vector<std::string> lists_;
  std::map<std::string, FileMarks> held_;
};

}  // namespace tarn::pipeline
