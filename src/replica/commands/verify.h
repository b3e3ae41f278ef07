#pragma once

#include "replica/commands/stored_replica.h"

namespace tarn::replica {

// How one table compares with its source.
struct Verdict {
  catalog::TableName table;
  // The source's rows. Nothing if the table could not be compared, for the reason in `note`.
  std::optional<int64_t> rows;
  int64_t differences =
      0;                 // Keys whose rows differ or, with no key, rows that are missing or extra.
  int64_t changing = 0;  // Keys that were left out, because the source has changed them since.
  int64_t repaired = 0;
  std::string note;
};

// Compares a replica's tables, or `only` one, with the live source, while both may change.
//
// The source is read in ranges, each in a short transaction. A private copy of the log then says
// which keys have changed since the table's version, and those are left out. Every other row is the
// same at every moment of the comparison, so any difference in it is real. Rows are converted by
// DuckDB's casts where those can, rather than by the replica's own parsers, whose errors would
// otherwise go unseen.
std::vector<Verdict> Verify(ClientContext& context, const StoredReplica& replica,
                            const std::optional<catalog::TableName>& only, bool repairs);

}  // namespace tarn::replica
