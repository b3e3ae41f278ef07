#pragma once

#include "encoding/variant/json_parser.h"
#include "replica/schema/mapping.h"

namespace tarn::replica {

// The error for a value that its column cannot hold. The message shows the TYPES clause to add.
struct Misfit : Error {
  Misfit(const std::string& message, ColumnId column_id)
      : Error(sqlstate::kBadCast, message), column_id(column_id) {}

  ColumnId column_id;
};

// Converts the source's values to the lake's types. Copied and streamed rows both go through this
// class, and so are alike. Not thread-safe.
class ValueWriter {
 public:
  // `mapping` must outlive the writer.
  ValueWriter(ClientContext& context, const Mapping& mapping);

  // Sets a row of a flat vector of `type` to a value of the mapping's `column`. A cell that is
  // relative gives null.
  void Write(Vector& vector, idx_t row, const table::Type& type, size_t column,
             const connector::Cell& cell);
  // Returns a JSON value of the mapping's `column`, as a cell's patch leaves it.
  Value Patch(const Value& value, size_t column, std::string_view patch);

 private:
  bool WriteText(Vector& vector, idx_t row, const table::Type& type, std::string_view text);
  bool WriteItem(Vector& vector, idx_t row, const table::Type& type,
                 const std::optional<std::string>& item);
  bool WriteJson(Vector& vector, idx_t row, std::string_view text);

  const Mapping& mapping_;
  const variant::Depth depth_;
  variant::JsonParser parser_;
  variant::Builder builder_;
};

// Whether a chunk that has been given `rows` rows and `bytes` of text should be passed on.
inline bool IsChunkFull(idx_t rows, size_t bytes) {
  return rows == STANDARD_VECTOR_SIZE || bytes >= size_t{4} << 20;
}

// Gathers the source's rows into chunks. Rows that are not flushed are lost. Not thread-safe.
class RowBuilder {
 public:
  using Consumer = std::function<void(DataChunk&)>;

  // The chunks have the mapping's `columns`, with the types of `fields`, or by default the
  // mapping's own.
  RowBuilder(ClientContext& context, const Mapping& mapping, std::vector<size_t> columns,
             Consumer consume, std::vector<table::Field> fields = {});
  // The chunks have all the mapping's columns.
  RowBuilder(ClientContext& context, const Mapping& mapping, Consumer consume);

  // `cells` has a cell for each of the mapping's columns.
  void Add(std::span<const connector::Cell> cells);
  void Flush();

 private:
  const std::vector<size_t> columns_;
  const Consumer consume_;
  std::vector<table::Field> fields_;
  ValueWriter values_;
  DataChunk chunk_;
  idx_t rows_ = 0;
  size_t bytes_ = 0;
};

}  // namespace tarn::replica
