#pragma once

#include "encoding/parquet/footer.h"
#include "engine/duck/duckdb.h"
#include "engine/duck/variant/shape.h"
#include "format/table/schema/schema.h"

namespace tarn::duck {

// How one Parquet file stores columns that may hold variants.
//
// The specification wants required fields in a variant's group, and DuckDB writes every nested
// field as optional. But a required field's levels are those of its group. So DuckDB is given each
// variant as two columns side by side, and the footer then groups them. A list or a map of variants
// likewise becomes two lists.
class FileLayout {
 public:
  // `fields` have their stored names. Shredding follows what `first_rows` hold.
  FileLayout(std::vector<table::Field> fields, const table::Shredding& shredding,
             const dd::ColumnDataCollection& first_rows);

  // The columns that DuckDB writes. One without variants keeps its name.
  const dd::child_list_t<LogicalType>& columns() const { return columns_; }
  // Those columns of `rows`, which are flat. They point into `rows`.
  void Split(const DataChunk& rows, DataChunk& split) const;
  // Turns the schema that DuckDB wrote into the right one.
  void Regroup(parquet::Node& root) const;

 private:
  dd::child_list_t<LogicalType> SplitFields(std::span<const table::Field> fields) const;
  Types SplitType(const table::Field& field) const;
  std::vector<Vector> SplitVector(const table::Field& field, const Vector& vector) const;
  std::vector<parquet::Node> RegroupFields(std::span<const table::Field> fields,
                                           std::span<parquet::Node> parts) const;
  parquet::Node RegroupField(const table::Field& field, std::span<parquet::Node> parts) const;

  std::vector<table::Field> fields_;
  std::map<int, ShreddedShape> shapes_;  // by field id
  dd::child_list_t<LogicalType> columns_;
};

}  // namespace tarn::duck
