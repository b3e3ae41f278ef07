#include "lake/write.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "bridge/environment.h"
#include "bridge/sink.h"
#include "bridge/types.h"
#include "lake/columns.h"
#include "lake/tables.h"
#include "storage/path.h"

namespace tarn::lake {
namespace {

using Choose = std::function<Destination(const std::vector<std::string>&, const Types&)>;

// SQL's cast between structs drops the fields that the target lacks.
void CheckFieldsFit(const table::Type& from, const table::Type& to, const std::string& path) {
  if (from.id != to.id) return;
  for (size_t i = 0; i < from.children.size(); ++i) {
    const table::Field& field = from.children[i];
    const auto place = table::FindField(to.children, field.name);
    if (place) {
      CheckFieldsFit(field.type, to.children[*place].type, path + "." + field.name);
    } else if (field.name != Format("col{}", i + 1)) {  // a tuple's fields match by position
      Fail(sqlstate::kTypeMismatch, "Column '{}' has no place for the field '{}'", path,
           field.name);
    }
  }
}

class AppendSink final : public bridge::Sink {
 public:
  AppendSink(ClientContext& context, const Choose& choose)
      : context_(context), choose_(choose), pending_(*bridge::EnvironmentOf(context).store) {}

  void Bind(const std::vector<std::string>& names, Types& types) override {
    destination_ = choose_(names, types);
    const table::Table& table = *destination_.table;
    table.CheckWritable();
    const Columns columns = SplitColumns(table, table.schema());
    fields_ = columns.visible;
    if (columns.versions) fields_.push_back(*columns.versions);
    writer_.emplace(context_, fields_, DataFileOptions(table), pending_);
    for (size_t i = 0; i < types.size(); ++i) {
      const table::Field& field = fields_[destination_.positions[i]];
      if (field.type.is_nested()) {
        CheckFieldsFit(bridge::ToField(field.name, types[i]).type, field.type, field.name);
      }
      types[i] = bridge::ToDuck(field.type);
    }
  }

  std::unique_ptr<Local> MakeLocal() override { return std::make_unique<Rows>(*this); }

  Appended Commit() {
    table::Change change{writer_.value().Finish()};
    change.blind = !TablesOf(context_).WasRead(*destination_.table);
    Appended appended;
    for (const table::DataFile& file : change.added) appended.rows += file.row_count;
    if (appended.rows > 0 || destination_.is_new) {
      appended.version = destination_.table->Commit(change, pending_);
    }
    return appended;
  }

 private:
  class Rows final : public Local {
   public:
    explicit Rows(AppendSink& sink) : sink_(sink), stream_(sink.writer_.value()) {
      chunk_.InitializeEmpty(sink.writer_.value().types());
      for (const table::Field& field : sink.fields_) {
        defaults_.push_back(bridge::DefaultValue(field, &table::Field::write_default));
      }
    }

    void Consume(DataChunk& rows, bridge::Arrival) override {
      const std::vector<size_t>& positions = sink_.destination_.positions;
      if (positions.size() < defaults_.size()) {
        for (size_t i = 0; i < defaults_.size(); ++i) {
          chunk_.data[i].Reference(defaults_[i], dd::count_t(rows.size()));
        }
      }
      for (size_t i = 0; i < positions.size(); ++i)
        chunk_.data[positions[i]].Reference(rows.data[i]);
      chunk_.SetCardinalityUnsafe(rows.size());
      stream_.Append(chunk_);
    }

    void Finish() override { stream_.Flush(); }

   private:
    AppendSink& sink_;
    bridge::ParquetWriter::Stream stream_;
    std::vector<Value> defaults_;
    DataChunk chunk_;
  };

  ClientContext& context_;
  const Choose& choose_;
  table::PendingFiles pending_;
  Destination destination_;
  std::vector<table::Field> fields_;
  std::optional<bridge::ParquetWriter> writer_;
};

}  // namespace

bridge::ParquetWriter::Options DataFileOptions(const table::Table& table) {
  bridge::ParquetWriter::Options options{storage::JoinPath(table.location(), "data")};
  for (const auto& [key, value] : table.properties()) {
    bool valid = true;
    if (key == "write.parquet.compression-codec") {
      options.codec = Lower(value);
      valid =
          std::set<std::string>{"zstd", "snappy", "gzip", "brotli", "lz4", "uncompressed"}.contains(
              options.codec);
    } else if (key == "write.target-file-size-bytes") {
      options.file_bytes = ParseInteger(value).value_or(0);
      valid = options.file_bytes > 0;
    }
    if (!valid) {
      Fail(sqlstate::kBadParameter, "The property '{}' of table {} cannot be '{}'", key,
           table.name(), Excerpt(value));
    }
  }
  return options;
}

Appended Append(ClientContext& context, QueryNodePtr query, const Choose& choose) {
  AppendSink sink(context, choose);
  bridge::Drain(context, std::move(query), sink);
  return sink.Commit();
}

}  // namespace tarn::lake
