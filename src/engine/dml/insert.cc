#include "engine/dml/insert.h"

#include "base/error.h"
#include "engine/duck/types/convert.h"
#include "engine/duck/types/types.h"
#include "engine/scan/columns.h"
#include "engine/spark/dialect.h"
#include "engine/write/change_writer.h"

namespace tarn::engine {
namespace {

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

// Arranges a query's rows as the destination's columns, and writes them.
class AppendSink final : public duck::Sink {
 public:
  AppendSink(ClientContext& context, const ChooseDestination& choose, table::PendingFiles& pending)
      : context_(context), choose_(choose), pending_(pending) {}

  void Bind(const std::vector<std::string>& names, Types& types) override {
    destination_ = choose_(names, types);
    const table::Table& table = *destination_.table;
    fields_ = SplitColumns(table, destination_.evolved.value_or(table.schema())).All();
    writer_.emplace(context_, table, fields_,
                    ChangeWriter::Options{.with_lineage = false, .needs_change_files = false},
                    pending_);
    writer_->ExpectRows();
    for (size_t i = 0; i < types.size() && !destination_.evolved; ++i) {
      const table::Field& field = fields_[destination_.positions[i]];
      CheckAssignable(types[i], field);
      types[i] = duck::ToDuck(field.type);
    }
  }

  BoundExpr Cast(ClientContext& context, BoundExpr column, const LogicalType& type) const override {
    return spark::Assign(context, std::move(column), type);
  }

  std::unique_ptr<Local> MakeLocal() override { return std::make_unique<Rows>(*this); }

  std::vector<table::DataFile> Finish() { return writer_.value().Finish().files.added; }

 private:
  class Rows final : public Local {
   public:
    explicit Rows(AppendSink& sink) : sink_(sink), stream_(sink.writer_.value()) {
      chunk_.InitializeEmpty(sink.writer_.value().types());
      for (const table::Field& field : sink.fields_) {
        defaults_.push_back(duck::DefaultValue(field, &table::Field::write_default));
      }
      for (const auto& [position, value] : sink.destination_.fixed) defaults_[position] = value;
    }

    void Consume(DataChunk& rows, duck::Arrival) override {
      const std::vector<size_t>& positions = sink_.destination_.positions;
      const bool converts = sink_.destination_.evolved.has_value();
      if (converts || positions.size() < defaults_.size()) {
        for (size_t i = 0; i < defaults_.size(); ++i) {
          chunk_.data[i].Reference(defaults_[i], dd::count_t(rows.size()));
        }
      }
      for (size_t i = 0; i < positions.size(); ++i) {
        if (positions[i] == kNowhere) continue;
        Vector& column = chunk_.data[positions[i]];
        converts ? column.Reinterpret(Converted(rows.data[i], sink_.fields_[positions[i]]))
                 : column.Reference(rows.data[i]);
      }
      chunk_.SetCardinalityUnsafe(rows.size());
      stream_.Append(chunk_);
    }

    void Finish() override { stream_.Flush(); }

   private:
    Vector Converted(Vector& values, const table::Field& field) const {
      if (field.required && dd::VectorOperations::HasNull(values)) {
        throw duck::BadRow(
            Error(sqlstate::kNotNull,
                  Format("Column '{}' is NOT NULL, but a row has no value for it", field.name)));
      }
      return duck::ConvertRows(sink_.context_, values, field);
    }

    AppendSink& sink_;
    ChangeWriter::Stream stream_;
    std::vector<Value> defaults_;
    DataChunk chunk_;
  };

  ClientContext& context_;
  const ChooseDestination& choose_;
  table::PendingFiles& pending_;
  Destination destination_;
  std::vector<table::Field> fields_;
  std::optional<ChangeWriter> writer_;
};

}  // namespace

void CheckAssignable(const LogicalType& type, const table::Field& column) {
  if (!column.type.is_nested()) return;
  CheckFieldsFit(duck::ToField(column.name, type).type, column.type, column.name);
}

std::vector<table::DataFile> WriteQuery(ClientContext& context, QueryNodePtr query,
                                        const ChooseDestination& choose,
                                        table::PendingFiles& pending, const duck::Drainer& drain) {
  AppendSink sink(context, choose, pending);
  drain(context, std::move(query), sink);
  return sink.Finish();
}

int64_t CountRows(std::span<const table::DataFile> files) {
  int64_t rows = 0;
  for (const table::DataFile& file : files) rows += file.row_count;
  return rows;
}

}  // namespace tarn::engine
