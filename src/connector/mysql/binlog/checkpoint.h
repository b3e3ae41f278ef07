#pragma once

#include "connector/mysql/binlog/gtid.h"
#include "connector/mysql/schema/lineage.h"

namespace tarn::connector::mysql {

// A place in one server's binary log.
struct Coordinates {
  // Returns the number at the end of a file's name.
  static int64_t NumberOf(std::string_view file_name);

  auto operator<=>(const Coordinates&) const = default;

  int64_t file = 0;
  uint64_t offset = 0;
};

// Turns one server's coordinates into positions. After a failover, the files of the new server get
// positions above all of the old server's.
struct Numbering {
  static constexpr int kOffsetBits = 40;

  // Returns the numbering in which the server's `first_file` comes well after `position`.
  static Numbering After(Position position, std::string server, int64_t first_file);

  Position PositionOf(const Coordinates& place) const;
  Coordinates CoordinatesOf(Position position) const;

  std::string server;  // MySQL's server_uuid, or MariaDB's server_id.
  int64_t shift = 0;
};

// All that is needed to read the log on from one position. docs/internals/on-disk-layout.md
// specifies its JSON, which is Progress::origin.
struct Checkpoint {
  static Checkpoint From(const Progress& progress);
  std::string Print() const;

  Position position = 0;
  Numbering numbering;
  GtidSet
      gtids;  // The transactions that have been read. Only these mean anything on another server.
  uint32_t file_created =
      0;  // Tells the position's file from a later one of its name. 0 if unknown.
  // Before this position, the log may mix transactions that have been read with ones that have not.
  Position ordered_from = 0;
  Position oldest_prepare = 0;  // The oldest XA transaction that has not ended, or 0.
  std::shared_ptr<const Lineage> lineage;
  std::optional<uint64_t> catalog;  // Catalog::fingerprint under that lineage, if it is known.
};

}  // namespace tarn::connector::mysql
