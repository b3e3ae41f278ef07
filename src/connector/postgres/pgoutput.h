#pragma once

#include <map>

#include "connector/log.h"

namespace tarn::connector::postgres {

// Decodes the messages of pgoutput, PostgreSQL's own output plugin, in version 1 of its protocol.
// In that version the server sends a transaction only once it has committed. The decoder knows
// nothing of how the messages arrive. Not thread-safe.
class PgOutput {
 public:
  void Decode(std::string_view message, LogListener& listener);

  bool is_in_transaction() const { return is_in_transaction_; }

 private:
  void TakeRelation(std::string_view body);

  std::map<PartId, std::shared_ptr<const RowLayout>> layouts_;
  bool is_in_transaction_ = false;
};

// Returns the decoder of the changes that PgOutput gives with a layout of these columns.
std::unique_ptr<RowDecoder> MakeTupleDecoder(std::vector<ColumnId> ids);

// Splits a line of COPY's text format into `cells`, which point into `line`. Escapes are decoded in
// place.
void SplitCopyLine(std::span<char> line, std::vector<Cell>& cells);

}  // namespace tarn::connector::postgres
