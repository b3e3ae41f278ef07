#pragma once

#include "engine/duck/duckdb.h"
#include "engine/duck/variant/scanned_paths.h"

namespace tarn::duck {

// The table functions whose reader is one of these.
constexpr const char* kTableScan = "tarn_scan";
constexpr const char* kParquetScan = "tarn_parquet";

// The part of a multi-file scan that turns files' stored variants into ours, and follows paths into
// them. Tables and plain Parquet files share it.
class VariantReader : public dd::MultiFileReader {
 public:
  using Definition = dd::MultiFileColumnDefinition;

  // Null unless `scan` is one of ours.
  static VariantReader* Of(const dd::LogicalGet& scan);

  // Where a scan gives a path: in which of its columns, and which of the paths there it is.
  struct Place {
    dd::ProjectionIndex column;
    size_t position;
  };
  // Has `scan` follow `path` in the variant that `fields` lead to within `column`. The type of the
  // column that gives it grows with each path.
  Place AddPath(dd::LogicalGet& scan, idx_t column, const std::vector<idx_t>& fields,
                ScannedPath path);
  // Every row that the query can use meets `conditions`.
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
  // Whether a file's column holds a variant, though the file does not say so.
  virtual bool IsUnmarkedVariant(const Definition& /*column*/) const { return false; }
  // Gives a file's column the type that it has once its variants are read.
  void Present(Definition& column) const;
  void CopyPathsTo(VariantReader& copy) const { copy.path_columns_ = path_columns_; }

 private:
  struct PathColumn {
    std::vector<Value> route;  // the field id, or else the name, of a column and fields within it
    std::vector<ScannedPath> paths;
  };

  // Whether a file's column holds a shredded variant whose schema MarkVariants has not checked.
  bool HasUnmarkedShredding(const Definition& column) const;

  std::map<dd::column_t, PathColumn> path_columns_;
};

}  // namespace tarn::duck
