#include "pipeline/views/view_writer.h"

#include "base/text.h"
#include "engine/dml/edit.h"
#include "engine/dml/insert.h"
#include "engine/duck/types/types.h"
#include "engine/write/change_writer.h"

namespace tarn::pipeline {
namespace {

// Whether the view's table has the columns and clauses of `definition`, and no hidden column.
bool Fits(const table::NewTable& definition, const table::Table& table) {
  const auto has_same_name = [](const table::Field& a, const table::Field& b) {
    return a.name == b.name;
  };
  table::NewTable stored = definition;
  table.committer().AssignFieldIds(stored.fields);
  return sql::FindMismatchedClause(stored, table) == nullptr &&
         std::ranges::equal(stored.fields, table.schema().fields, has_same_name);
}

class ViewSink final : public duck::Sink {
 public:
  ViewSink(const WriteContext& write, const ViewWrite& view)
      : write_(write), view_(view), old_(view.old) {}

  void Bind(const std::vector<std::string>& names, Types& types) override {
    const size_t visible = names.size() - std::max<size_t>(view_.private_columns, 1) + 1;
    ChooseTable({names.data(), visible}, types);
    const table::Table& table = *write_.target.table();
    layout_ = view_.layout(table);
    std::vector<table::Field> columns = table.schema().fields;
    for (size_t i = 0; i < visible; ++i) {
      engine::CheckAssignable(types[i], columns[i]);
      types[i] = duck::ToDuck(columns[i].type);
    }
    std::ranges::move(engine::PrivateColumns(table, view_.private_columns),
                      std::back_inserter(columns));
    const bool edits_files = old_ != nullptr;
    writer_.emplace(
        write_.context, table, std::move(columns),
        engine::ChangeWriter::Options{
            .command = "MERGE", .with_lineage = edits_files, .needs_change_files = edits_files},
        write_.pending);
    writer_->ExpectRows();
  }

  std::unique_ptr<Local> MakeLocal() override { return std::make_unique<Rows>(*this); }

  cdc::UncommittedWrite Finish() {
    cdc::UncommittedWrite result{.table = write_.target.table(), .counts = {.inserted = inserted_}};
    const table::Table& table = *result.table;
    for (auto& [file, positions] : old_ != nullptr ? old_->Remaining() : Deletes()) {
      result.counts.deleted += static_cast<int64_t>(positions.size());
      writer_.value().RemoveRows(file, std::move(positions), {});
    }
    table::Change& change = result.change = writer_.value().Finish();
    change.operation = "REFRESH";
    result.state.emplace();  // Any state that an AUTO CDC into the view left goes with its rows.
    if (old_ == nullptr && !write_.target.is_staged()) {
      engine::EditResult cleared =
          engine::RemoveFiles(write_.context, table, table::CurrentFiles(table, {}));
      result.counts.deleted = cleared.deleted;
      change.files.removed = std::move(cleared.change.files.removed);
    }
    change.metadata.properties = engine::DeclarePrivateColumns(table, view_.private_columns);
    return result;
  }

 private:
  using Deletes = std::vector<table::RowDeletes>;

  class Rows final : public Local {
   public:
    explicit Rows(ViewSink& sink) : sink_(sink), stream_(sink.writer_.value()) {}

    void Consume(DataChunk& rows, duck::Arrival) override {
      const RowLayout& layout = sink_.layout_;
      std::vector<Digest> digests;
      if (sink_.old_ != nullptr || layout.private_columns > 0)
        digests = Fingerprints(rows.data, rows.size(), layout.seed);
      SelectionVector unequal(rows.size());
      const idx_t count =
          sink_.old_ != nullptr ? sink_.old_->TakeEqual(rows, digests, unequal) : rows.size();
      if (count == 0) return;
      sink_.inserted_ += static_cast<int64_t>(count);
      DataChunk stored;
      for (const Vector& column : rows.data) stored.data.push_back(Vector::Ref(column));
      if (layout.private_columns > 0) {
        Vector& fingerprints = stored.data.emplace_back(LogicalType::BIGINT, rows.size());
        std::ranges::transform(digests, FlatVector::GetDataMutable<int64_t>(fingerprints),
                               [](const auto& digest) { return static_cast<int64_t>(digest[1]); });
        FlatVector::SetSize(fingerprints, rows.size());
      }
      // Nulls make the commit supply the rows' lineage.
      while (stored.ColumnCount() < sink_.writer_->types().size())
        stored.data.emplace_back(Value(LogicalType::BIGINT), dd::count_t(rows.size()));
      stored.CheckCardinality(rows.size());
      if (count < rows.size()) stored.Slice(unequal, count);
      stream_.Append(stored);
    }

    void Finish() override { stream_.Flush(); }

   private:
    ViewSink& sink_;
    engine::ChangeWriter::Stream stream_;
  };

  void ChooseTable(std::span<const std::string> names, const Types& types) {
    FlowTarget& target = write_.target;
    std::vector<table::Field> fields = target.DeclaredColumns();
    if (fields.empty()) {
      for (const std::string& name : names)
        fields.push_back(duck::ToField(name, types[fields.size()]));
    } else if (fields.size() != names.size()) {
      Fail(sqlstate::kBadStatement, "The view has {}, but the query gives {}",
           Count(fields.size(), "column"), names.size());
    }
    for (const table::Field& field : fields) {
      if (Lower(field.name).starts_with(engine::kPrivatePrefix))
        Fail(sqlstate::kBadName, "The column name {} is kept for Tarn. Rename the column.",
             field.name);
    }
    if (target.table() && !view_.replaces_table && Fits(target.Declared(fields), *target.table()))
      return;
    if (view_.is_partial) Fail(sqlstate::kBadState, "The view's table must be replaced");
    target.Create({fields});
    old_ = nullptr;
  }

  const WriteContext& write_;
  const ViewWrite& view_;
  OldRows* old_;
  RowLayout layout_;
  std::optional<engine::ChangeWriter> writer_;
  std::atomic<int64_t> inserted_ = 0;
};

}  // namespace

cdc::UncommittedWrite WriteViewRows(const WriteContext& write, ViewWrite view) {
  ViewSink sink(write, view);
  write.filter.Drainer({.is_stream = false})(write.context, std::move(view.rows), sink);
  return sink.Finish();
}

}  // namespace tarn::pipeline
