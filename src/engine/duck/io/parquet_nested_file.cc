#include "base/text.h"
#include "engine/duck/io/file_system.h"
#include "engine/duck/io/parquet_writer.h"
#include "engine/duck/variant/layout.h"

namespace tarn::duck {
namespace {

using table::Field;

const dd::CopyFunction& FindParquet(ClientContext& context) {
  const auto transaction = dd::CatalogTransaction::GetSystemTransaction(*context.db);
  return dd::Catalog::GetSystemCatalog(*context.db)
      .GetSchema(transaction, Identifier::DefaultSchema())
      .GetEntry(transaction, dd::CatalogType::COPY_FUNCTION_ENTRY, "parquet")
      ->Cast<dd::CopyFunctionCatalogEntry>()
      .function;
}

// Builds DuckDB's field_ids option. Columns that hold variants get their ids from FileLayout.
dd::child_list_t<Value> FieldIds(const std::vector<Field>& fields) {
  dd::child_list_t<Value> ids;
  for (const Field& field : fields) {
    if (field.type.has_variant()) continue;
    dd::child_list_t<Value> inner = FieldIds(field.type.children);
    if (const auto id = field.ParquetId())
      inner.emplace_back("__duckdb_field_id", Value::INTEGER(*id));
    if (!inner.empty()) ids.emplace_back(Identifier(field.name), Value::STRUCT(std::move(inner)));
  }
  return ids;
}

std::vector<Field> WithStoredNames(std::vector<Field> fields) {
  table::EditEachField(fields, [](Field& field) { field.name = field.StoredName(); });
  return fields;
}

void SetOptions(const std::vector<Field>& stored, const std::string& codec, dd::CopyInfo& info) {
  info.options["compression"] = {Value(codec)};
  // The default level takes twice as long, for files that are a few percent smaller.
  if (EqualsFolded(codec, "zstd")) info.options["compression_level"] = {Value::BIGINT(1)};
  if (auto ids = FieldIds(stored); !ids.empty())
    info.options["field_ids"] = {Value::STRUCT(std::move(ids))};
  dd::child_list_t<Value> metadata;
  for (const auto& [key, value] : FooterMetadata(stored))
    metadata.emplace_back(Identifier(key), Value(value));
  if (!metadata.empty()) info.options["kv_metadata"] = {Value::STRUCT(std::move(metadata))};
  info.options["write_bloom_filter"] = {Value::BOOLEAN(false)};
  // By default a page is a whole column of a row group, and long values then outgrow the cache.
  info.options["data_page_size_limit"] = {Value::UBIGINT(uint64_t{1} << 20)};
}

// A file that DuckDB's Parquet writer writes.
class NestedFile final : public ParquetFile {
 public:
  NestedFile(ClientContext& context, const ParquetSpec& spec, std::string path,
             const dd::ColumnDataCollection& first_rows)
      : context_(context),
        fields_(spec.fields),
        path_(std::move(path)),
        parquet_(FindParquet(context)),
        has_variants_(std::ranges::any_of(fields_, &table::Type::has_variant, &Field::type)),
        layout_(WithStoredNames(fields_), spec.shredding, first_rows) {
    const std::vector<Field> stored = WithStoredNames(fields_);
    dd::vector<Identifier> names;
    Types types;
    // The writer marks a column as required when statistics say that it has no nulls.
    std::vector<dd::BaseStatistics> stats;
    for (const auto& [name, type] : layout_.columns()) {
      names.push_back(name);
      types.push_back(type);
      stats.push_back(dd::BaseStatistics::CreateUnknown(type));
      const auto field = std::ranges::find(stored, name.GetIdentifierName(), &Field::name);
      if (field != stored.end() && field->required)
        stats.back().Set(dd::StatsInfo::CANNOT_HAVE_NULL_VALUES);
    }

    dd::CopyInfo info;
    SetOptions(stored, spec.codec, info);
    dd::CopyFunctionBindInput input(info);
    settings_ = parquet_.copy_to_bind(context_, input, names, types);
    const dd::vector<dd::optional_ptr<dd::BaseStatistics>> columns(stats.begin(), stats.end());
    dd::CopyToPropagateStatsInput propagate{context_, *settings_, columns};
    parquet_.copy_to_propagate_statistics(propagate);
    state_ = parquet_.copy_to_initialize_global(context_, *settings_, kStorePrefix + path_);
    parquet_.copy_to_get_written_statistics(context_, *settings_, *state_, written_);
  }

  std::unique_ptr<GroupBuilder> NewGroup() override { return std::make_unique<Builder>(*this); }

  int64_t size_bytes() override { return static_cast<int64_t>(parquet_.file_size_bytes(*state_)); }

  void Finish(table::DataFile& file) override {
    const auto finish = [&] { parquet_.copy_to_finalize(context_, *settings_, *state_); };
    const auto regroup = [&](parquet::Node& root) {
      layout_.Regroup(root);
      return true;
    };
    if (!has_variants_) finish();
    const int64_t growth = has_variants_ ? FinishWithSchema(path_, regroup, finish) : 0;
    file.row_count = static_cast<int64_t>(written_.row_count);
    file.size_bytes = static_cast<int64_t>(written_.file_size_bytes) + growth;
  }

 private:
  class Builder final : public GroupBuilder {
   public:
    explicit Builder(NestedFile& file)
        : file_(file),
          splits_at_once_(
              file.has_variants_ &&
              std::ranges::none_of(file.fields_, &table::Type::is_nested, &Field::type)) {}

    void Append(DataChunk& rows) override {
      if (!splits_at_once_) return arrived_.Append(file_.context_, rows);
      rows.Flatten();
      MeasureAndSplit(rows);
    }

    void AppendAll(RowGroup rows) override { whole_ = std::move(rows); }

    idx_t row_count() const override { return arrived_.row_count() + split_.row_count(); }
    idx_t raw_bytes() const override { return arrived_.raw_bytes() + split_.raw_bytes(); }

    StatsById Encode() override {
      RowGroup rows = whole_ ? std::move(whole_) : arrived_.Take();
      if (rows) {
        for (const DataChunk& chunk : rows->Chunks()) MeasureAndSplit(chunk);
      }
      if (file_.has_variants_) rows = split_.Take();
      encoded_ = file_.parquet_.prepare_batch(file_.context_, *file_.settings_, *file_.state_,
                                              std::move(rows));
      return std::move(stats_);
    }

    void Write() override {
      file_.parquet_.flush_batch(file_.context_, *file_.settings_, *file_.state_, *encoded_);
    }

   private:
    void MeasureAndSplit(const DataChunk& rows) {
      for (size_t i = 0; i < file_.fields_.size(); ++i)
        MeasureAndCheck(rows.data[i], file_.fields_[i], stats_);
      if (!file_.has_variants_) return;
      DataChunk split;
      file_.layout_.Split(rows, split);
      split_.Append(file_.context_, split);
    }

    NestedFile& file_;
    // Splitting variants as they arrive saves a copy of each. Nested vectors must be copied first,
    // since they may hold values that belong to no row.
    bool splits_at_once_;
    RowGroup whole_;
    RowBuffer arrived_;
    RowBuffer split_;  // The rows as FileLayout::columns has them. Empty without variants.
    StatsById stats_;
    dd::unique_ptr<dd::PreparedBatchData> encoded_;
  };

  ClientContext& context_;
  const std::vector<Field>& fields_;
  std::string path_;
  const dd::CopyFunction& parquet_;
  bool has_variants_;
  FileLayout layout_;
  dd::unique_ptr<dd::FunctionData> settings_;
  dd::CopyFunctionFileStatistics written_;
  dd::unique_ptr<dd::GlobalFunctionData> state_;
};

}  // namespace

std::unique_ptr<ParquetFile> OpenNestedFile(ClientContext& context, const ParquetSpec& spec,
                                            const std::string& path,
                                            const dd::ColumnDataCollection& first_rows) {
  return std::make_unique<NestedFile>(context, spec, path, first_rows);
}

}  // namespace tarn::duck
