#include "lake/write.h"

#include "base/error.h"
#include "bridge/query.h"
#include "bridge/sink.h"
#include "bridge/transforms.h"
#include "bridge/types.h"
#include "lake/columns.h"
#include "lake/scan.h"

namespace tarn::lake {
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

class AppendSink final : public bridge::Sink {
 public:
  AppendSink(ClientContext& context, const ChooseDestination& choose, table::PendingFiles& pending)
      : context_(context), choose_(choose), pending_(pending) {}

  void Bind(const std::vector<std::string>& names, Types& types) override {
    destination_ = choose_(names, types);
    const table::Table& table = *destination_.table;
    fields_ = SplitColumns(table, table.schema()).All();
    writer_.emplace(context_, table, fields_, pending_);
    for (size_t i = 0; i < types.size(); ++i) {
      const table::Field& field = fields_[destination_.positions[i]];
      CheckAssignable(types[i], field);
      types[i] = bridge::ToDuck(field.type);
    }
  }

  std::unique_ptr<Local> MakeLocal() override { return std::make_unique<Rows>(*this); }

  std::vector<table::DataFile> Finish() { return writer_.value().Finish(); }

 private:
  class Rows final : public Local {
   public:
    explicit Rows(AppendSink& sink) : sink_(sink), stream_(sink.writer_.value()) {
      chunk_.InitializeEmpty(sink.writer_.value().types());
      for (const table::Field& field : sink.fields_) {
        defaults_.push_back(bridge::DefaultValue(field, &table::Field::write_default));
      }
      for (const auto& [position, value] : sink.destination_.fixed) defaults_[position] = value;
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
    TableWriter::Stream stream_;
    std::vector<Value> defaults_;
    DataChunk chunk_;
  };

  ClientContext& context_;
  const ChooseDestination& choose_;
  table::PendingFiles& pending_;
  Destination destination_;
  std::vector<table::Field> fields_;
  std::optional<TableWriter> writer_;
};

dd::OrderByNode OrderBy(const table::SortField& field, const std::vector<table::Field>& columns) {
  const std::vector<size_t> path = table::PathTo(columns, field.source_id);
  if (path.empty()) Fail(sqlstate::kUnsupported, "The table's sort order uses no one column of it");
  ParsedExpr value = bridge::Column(Format("c{}", path[0]));
  for (const size_t child : std::span(path).subspan(1))
    value = bridge::FieldAt(std::move(value), child);
  return {field.descending ? dd::OrderType::DESCENDING : dd::OrderType::ASCENDING,
          field.nulls_first ? dd::OrderByNullType::NULLS_FIRST : dd::OrderByNullType::NULLS_LAST,
          bridge::TransformExpr(field.transform, std::move(value))};
}

}  // namespace

void CheckAssignable(const LogicalType& type, const table::Field& column) {
  if (!column.type.is_nested()) return;
  CheckFieldsFit(bridge::ToField(column.name, type).type, column.type, column.name);
}

std::vector<table::DataFile> WriteQuery(ClientContext& context, QueryNodePtr query,
                                        const ChooseDestination& choose,
                                        table::PendingFiles& pending) {
  AppendSink sink(context, choose, pending);
  bridge::Drain(context, std::move(query), sink);
  return sink.Finish();
}

void CopyRows(ClientContext& context, const table::Table& table,
              const std::vector<table::Field>& columns, std::span<const table::FileRows> rows,
              const CopyOptions& options, TableWriter& writer) {
  if (rows.empty()) return;
  const char* with_lineage = options.as_updated ? "*, _row, NULL::BIGINT" : "*, _row, _updated";
  QueryNodePtr query = bridge::Select(
      bridge::Exprs(context, writer.types().size() > columns.size() ? with_lineage : "*"),
      ScanRef(ScanInternal(table, columns, Untagged(rows)), "t"));
  if (options.order && !options.order->empty()) {
    auto order = dd::make_uniq<dd::OrderModifier>();
    for (const table::SortField& field : *options.order)
      order->orders.push_back(OrderBy(field, columns));
    query->modifiers.push_back(std::move(order));
  }
  bridge::WriteSink sink(writer,
                         options.order ? bridge::Sink::Order::kStrict : bridge::Sink::Order::kAny);
  bridge::Drain(context, std::move(query), sink);
}

int64_t CountRows(std::span<const table::DataFile> files) {
  int64_t rows = 0;
  for (const table::DataFile& file : files) rows += file.row_count;
  return rows;
}

}  // namespace tarn::lake
