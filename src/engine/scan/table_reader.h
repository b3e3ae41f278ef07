#pragma once

#include "engine/duck/duckdb.h"
#include "engine/duck/variant/reader.h"
#include "engine/scan/scan.h"

namespace tarn::engine {

// Tells DuckDB's multi-file scan which files a ScanSpec has, and how to read each file: how its
// columns map to the table's, which rows are deleted, and what the virtual columns hold. The scan's
// bind data owns the reader.
class TableReader final : public duck::VariantReader {
 public:
  explicit TableReader(ScanSpecPtr spec);

  const ScanSpec& spec() const { return *spec_; }
  // The columns that a query can name but that * does not give. See ScanSpec.
  dd::virtual_column_map_t VirtualColumns() const;

  // The id of the virtual column that has each row's id, if the table has row lineage.
  static dd::column_t RowIdColumn();
  // The id of a virtual column that stands in for a row id until the row moves to another file. It
  // is the row's position plus a hash of its file's path.
  static dd::column_t PlaceColumn();
  static int64_t FirstPlace(const table::DataFile& file);

  dd::unique_ptr<dd::MultiFileReader> Copy() const override;

  dd::shared_ptr<dd::MultiFileList> CreateFileList(ClientContext& context,
                                                   dd::vector<dd::OpenFileInfo> files,
                                                   const dd::FileGlobInput& glob) override;

  bool Bind(dd::MultiFileOptions& options, dd::MultiFileList& files, Types& types,
            dd::vector<Identifier>& names, dd::MultiFileReaderBindData& data) override;

  using MultiFileReader::CreateReader;
  dd::shared_ptr<dd::BaseFileReader> CreateReader(ClientContext& context,
                                                  dd::GlobalTableFunctionState& state,
                                                  const dd::OpenFileInfo& file, idx_t index,
                                                  const dd::MultiFileBindData& data) override;
  dd::ReaderInitializeType InitializeReader(
      dd::MultiFileReaderData& file, const dd::MultiFileBindData& data,
      const dd::vector<dd::MultiFileColumnDefinition>& columns,
      const dd::vector<dd::ColumnIndex>& column_ids, dd::optional_ptr<dd::TableFilterSet> filters,
      ClientContext& context, dd::MultiFileGlobalState& state) override;

  dd::MultiFileReaderVirtualColumnBinding GetVirtualColumnExpression(
      ClientContext& context, dd::MultiFileReaderData& file,
      const dd::vector<dd::MultiFileColumnDefinition>& file_columns, idx_t column_id,
      const LogicalType& type, dd::MultiFileLocalIndex next_index) override;

 private:
  bool IsUnmarkedVariant(const Definition& column) const override;
  ScanSpecPtr spec_;
  std::vector<dd::MultiFileColumnDefinition> hidden_;
};

}  // namespace tarn::engine
