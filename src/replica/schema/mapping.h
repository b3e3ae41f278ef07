#pragma once

#include "engine/duck/duckdb.h"
#include "replica/schema/shape.h"

namespace tarn::replica {

// Where the columns of a source table go in the lake's table.
struct Mapping {
  // A column that the replica takes.
  struct Column {
    connector::Column source;
    size_t position = 0;  // In the schema's fields.
    bool is_new = false;  // Whether the table has never had the column's values.
  };

  // Returns the mapping that the table was committed with, of the columns that the source still
  // has.
  static Mapping AsStored(const table::Table& table, const cdc::State& stored,
                          const connector::SourceTable& source);
  // Returns the mapping after the changes of `shape`, for a table that keeps its rows. Fails with
  // kMustCopy if the rows would not be right.
  static Mapping InPlace(const table::Table& table, const cdc::State& stored,
                         const connector::SourceTable& source, const Shape& shape);
  // Returns the mapping for a new copy of the source's rows. The unbounded numbers of the columns
  // in `as_text` are kept as text.
  static Mapping ForCopy(const table::Table& table, const cdc::State& stored,
                         const connector::SourceTable& source, const Shape& shape,
                         const std::set<ColumnId>& as_text);

  const table::Field& FieldOf(size_t column) const {
    return schema.fields[columns[column].position];
  }
  // Whether a copy may keep the column as text, if its numbers do not fit a decimal.
  bool MayBecomeText(ColumnId source_id) const {
    return std::ranges::any_of(columns, [&](const Column& column) {
      return column.source.id == source_id && column.source.is_unbounded && column.is_new;
    });
  }
  // The fields of `columns`, and of `key`.
  std::vector<table::Field> Fields() const;
  std::vector<table::Field> KeyFields() const;
  // The columns by which a stored row is found: the key or, in a bag, all of them.
  std::vector<size_t> Identity() const;
  std::vector<size_t> All() const;
  std::vector<ColumnId> SourceIds() const;
  std::vector<ColumnId> KeyIds() const;

  std::string source_name;
  // Type 2 ends with __START_AT, __END_AT and _cdc. Any other field that no column fills is null.
  table::Schema schema;
  std::vector<Column> columns;
  std::vector<size_t> key;  // Indexes into `columns`. Empty for a bag.
  bool keeps_history = false;
  // If the format cannot give the stored rows a new column's default, the schema's fields with such
  // defaults, as which every file must be read and written again.
  std::optional<std::vector<table::Field>> rewrite_as;
  // Counts the zero dates that have been read as null. The copies of a mapping share the count.
  std::shared_ptr<std::atomic<int64_t>> zero_dates = std::make_shared<std::atomic<int64_t>>();
};

// The type of a type 2 table's __START_AT and __END_AT.
LogicalType SequenceType();

}  // namespace tarn::replica
