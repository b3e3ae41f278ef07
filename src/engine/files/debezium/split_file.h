#pragma once

#include "engine/files/debezium/log.h"
#include "engine/files/source.h"

namespace tarn::files::debezium {

// One file's events, sorted by their source table. When many streams each read one table from the
// same files, a file is read, decompressed and split once, and a stream then parses only its own
// events. The events count against the memory limit, and can spill. Immutable, and so thread-safe.
class SplitFile {
 public:
  // Reads a file of `source`. Returns null if the file cannot be cut into records. Whoever reads
  // the file itself then gets the error.
  static std::shared_ptr<const SplitFile> Read(ClientContext& context, const Source& source,
                                               const File& file);

  explicit SplitFile(dd::BufferManager& buffers) : buffers_(buffers) {}

  // Whether the file has anything for a stream whose option 'table' is `table`: an event of that
  // table, or a record that every stream must see.
  bool Concerns(const std::string& table) const;

  // The size of the events of `table`.
  size_t BytesFor(const std::string& table) const;

  // Makes a part of the records in a block.
  using MakePart = std::function<std::unique_ptr<Part>(text::Block, text::JsonLayout)>;
  // Returns a reader of what concerns `log`, which must have a 'table'. This object must outlive
  // the reader.
  std::unique_ptr<Reader> Open(DebeziumLog& log, MakePart make) const;

 private:
  class Splitter;
  class GroupReader;

  // A run of records in the layout kNumbered, within one of `blocks_`.
  struct Piece {
    size_t block;
    size_t offset;
    size_t size;
  };

  // The records of one table from one connector.
  struct Group {
    std::string table;
    std::string prefix;
    int64_t records = 0;
    std::vector<Piece> pieces;
  };

  std::vector<const Group*> GroupsFor(const std::string& table) const;

  dd::BufferManager& buffers_;
  std::vector<dd::shared_ptr<dd::BlockHandle>> blocks_;
  std::multimap<std::string, Group>
      groups_;       // By the last part of the table's name, in lower case.
  Group malformed_;  // These records may be of any table.
  int64_t records_ = 0;
  bool has_tombstones_ = false;
  bool has_deletes_ = false;
};

}  // namespace tarn::files::debezium
