#pragma once

#include "encoding/parquet/footer.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/variant/choose_shredding.h"
#include "format/table/schema/schema.h"

namespace tarn::duck {

// Maps a table's columns, which may hold variants, to the columns that DuckDB writes to one Parquet
// file.
//
// The specification requires some fields of a variant's group to be `required`, but DuckDB writes
// every nested field as `optional`. However, a required field has the same definition and
// repetition levels as its group. So DuckDB is given each variant as two sibling columns, and the
// footer is then edited to group them. A list or a map of variants likewise becomes two lists.
class FileLayout {
 public:
  // `fields` must have their stored names. The shredding is chosen from a sample of `first_rows`.
  FileLayout(std::vector<table::Field> fields, const table::Shredding& shredding,
             const dd::ColumnDataCollection& first_rows);

  // The columns that DuckDB writes. A column without variants keeps its name.
  const dd::child_list_t<LogicalType>& columns() const { return columns_; }
  // Fills `split` with the values of columns(). `rows` must be flat, and `split` points into
  // `rows`.
  void Split(const DataChunk& rows, DataChunk& split) const;
  // Rewrites the schema that DuckDB wrote, so that each variant's two columns form one group.
  void Regroup(parquet::Node& root) const;

 private:
  dd::child_list_t<LogicalType> SplitFields(std::span<const table::Field> fields) const;
  Types SplitType(const table::Field& field) const;
  std::vector<Vector> SplitVector(const table::Field& field, const Vector& vector) const;
  std::vector<parquet::Node> RegroupFields(std::span<const table::Field> fields,
                                           std::span<parquet::Node> parts) const;
  parquet::Node RegroupField(const table::Field& field, std::span<parquet::Node> parts) const;

  std::vector<table::Field> fields_;
  std::map<int, ShreddingSchema> schemas_;  // By field id.
  dd::child_list_t<LogicalType> columns_;
};

}  // namespace tarn::duck
