#pragma once

#include "engine/duck/duckdb.h"
#include "engine/duck/variant/scanned_paths.h"

namespace tarn::duck {

// The table functions that use a VariantReader.
constexpr const char* kTableScan = "tarn_scan";
constexpr const char* kParquetScan = "tarn_parquet";

// The part of a multi-file scan that converts files' stored variants, shredded or not, to Tarn's
// VARIANT type, and evaluates the paths that were pushed down into the scan. Scans of tables and of
// plain Parquet files both derive their readers from this class.
class VariantReader : public dd::MultiFileReader {
 public:
  using Definition = dd::MultiFileColumnDefinition;

  // The reader of `scan`, or null unless `scan` calls kTableScan or kParquetScan.
  static VariantReader* Of(const dd::LogicalGet& scan);

  // Where a scan outputs a path: the scan's column, and the path's index among that column's paths.
  struct PathSlot {
    dd::ProjectionIndex column;
    size_t position;
  };
  // Makes `scan` evaluate `path` on the variant in `column`, or in the nested struct field that
  // `fields` select. All paths of one variant share a virtual column, whose type grows with each
  // path.
  PathSlot AddPath(dd::LogicalGet& scan, idx_t column, const std::vector<idx_t>& fields,
                   ScannedPath path);
  // Tells the reader that every row that the query uses meets `conditions`. The reader uses the
  // comparisons between a path and a constant to skip files.
  void Narrow(const dd::LogicalGet& scan, const dd::vector<BoundExpr>& conditions);

  dd::ReaderInitializeType InitializeReader(dd::MultiFileReaderData& file,
                                            const dd::MultiFileBindData& data,
                                            const dd::vector<Definition>& columns,
                                            const dd::vector<dd::ColumnIndex>& column_ids,
                                            dd::optional_ptr<dd::TableFilterSet> filters,
                                            ClientContext& context,
                                            dd::MultiFileGlobalState& state) override;
  dd::MultiFileReaderVirtualColumnBinding GetVirtualColumnExpression(
      ClientContext& context, dd::MultiFileReaderData& file,
      const dd::vector<Definition>& file_columns, idx_t column_id, const LogicalType& type,
      dd::MultiFileLocalIndex next_index) override;
  void FinalizeChunk(ClientContext& context, const dd::MultiFileBindData& data,
                     dd::BaseFileReader& reader, const dd::MultiFileReaderData& file,
                     DataChunk& input, DataChunk& output, dd::ExpressionExecutor& executor,
                     dd::optional_ptr<dd::MultiFileReaderGlobalState> state) override;

 protected:
  // Whether a file's column holds a variant even though the file does not annotate it as a variant.
  virtual bool IsUnmarkedVariant(const Definition& /*column*/) const { return false; }
  // Changes the type of a file's column so that each stored variant appears as VARIANT.
  void ExposeVariants(Definition& column) const;
  void CopyPathsTo(VariantReader& copy) const { copy.path_columns_ = path_columns_; }

 private:
  // A virtual column that outputs the paths of one variant.
  struct PathColumn {
    // The column and the nested fields that lead to the variant, each as a field id or a name.
    std::vector<Value> route;
    std::vector<ScannedPath> paths;
  };

  // Whether a file's column holds a shredded variant whose schema MarkVariants has not checked.
  bool HasUnmarkedShredding(const Definition& column) const;

  std::map<dd::column_t, PathColumn> path_columns_;
};

}  // namespace tarn::duck
