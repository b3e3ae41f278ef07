#include "engine/dml/edit.h"

#include "base/error.h"
#include "engine/dml/edit_query.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/duck/types/chunks.h"
#include "engine/scan/columns.h"
#include "engine/write/change_writer.h"

namespace tarn::engine {
namespace {

// The rows of one file that an edit changes.
struct Touched {
  table::Positions updated;
  table::Positions deleted;
};

// Takes the rows of an EditQuery: it writes the new rows, and collects the positions of the old
// rows.
class EditSink final : public duck::Sink {
 public:
  // `writer` is null if the edit only deletes.
  EditSink(ChangeWriter* writer, size_t column_count)
      : writer_(writer), column_count_(column_count) {}

  void Bind(const std::vector<std::string>&, Types& types) override {
    if (types.size() != (writer_ != nullptr ? column_count_ + 4 : 3)) {
      Fail(sqlstate::kBadStatement, "Each assignment takes one value");
    }
  }

  std::unique_ptr<Local> MakeLocal() override { return std::make_unique<Rows>(*this); }

  std::map<int32_t, Touched> touched;  // By file tag.
  int64_t inserted = 0;
  std::optional<std::pair<int32_t, uint64_t>> changed_twice;  // A row's file tag and position.

 private:
  class Rows final : public Local {
   public:
    explicit Rows(EditSink& sink) : sink_(sink) {
      if (sink.writer_ != nullptr) stream_.emplace(*sink.writer_);
    }

    void Consume(DataChunk& rows, duck::Arrival) override {
      SelectionVector written(rows.size());
      const idx_t count = sink_.Record(rows, written);
      if (count == 0) return;
      DataChunk chunk;
      const bool with_lineage = sink_.writer_->types().size() > sink_.column_count_;
      for (size_t i = 1; i <= sink_.column_count_ + (with_lineage ? 1 : 0); ++i) {
        chunk.data.emplace_back(rows.data[i], written, count);
      }
      // An updated row keeps its id. Nulls make the commit supply the rest of the lineage.
      if (with_lineage) chunk.data.emplace_back(Value(LogicalType::BIGINT), dd::count_t(count));
      chunk.CheckCardinality(count);
      const auto verbs = rows.data.front().Values<int32_t>();
      stream_->Append(chunk, [&](idx_t row) {
        return verbs[written.get_index(row)].GetValue() == MergeAction::kUpdate;
      });
    }

    void Finish() override {
      if (stream_) stream_->Flush();
    }

   private:
    EditSink& sink_;
    std::optional<ChangeWriter::Stream> stream_;
  };

  // Records the positions of updated and deleted rows. Selects the rows to write in `written`, and
  // returns their number.
  idx_t Record(const DataChunk& rows, SelectionVector& written) {
    const auto verbs = rows.data.front().Values<int32_t>();
    const auto tags = rows.data[rows.ColumnCount() - 2].Values<int32_t>();
    const auto positions = rows.data.back().Values<int64_t>();
    idx_t count = 0;
    const std::scoped_lock lock(mutex_);
    auto file = touched.end();
    for (idx_t row = 0; row < rows.size(); ++row) {
      const int32_t verb = verbs[row].GetValue();
      if (verb == MergeAction::kUpdate || verb == MergeAction::kInsert)
        written.set_index(count++, row);
      if (verb == MergeAction::kInsert) ++inserted;
      if (verb == MergeAction::kInsert || verb == MergeAction::kNothing) continue;
      const int32_t tag = tags[row].GetValue();
      if (file == touched.end() || file->first != tag) file = touched.try_emplace(tag).first;
      auto& [updated, deleted] = file->second;
      const uint64_t position = positions[row].GetValue();
      // Deleting a row twice is allowed, since both deletes have the same result.
      if (verb == MergeAction::kDelete) deleted.Insert(position);
      if (verb == MergeAction::kDelete ? updated.Contains(position)
                                       : !updated.Insert(position) || deleted.Contains(position)) {
        changed_twice = {tag, position};
        Fail(sqlstate::kCardinality, "A row would be changed twice");
      }
    }
    return count;
  }

  ChangeWriter* writer_;
  size_t column_count_;
  std::mutex mutex_;
};

[[noreturn]] void FailChangedTwice(ClientContext& context, const table::Table& table,
                                   const table::LiveFilePtr& file, uint64_t position) {
  const std::vector<table::Field> columns = VisibleColumns(table);
  auto only = std::make_shared<table::Positions>();
  only->Insert(position);
  std::string row;
  duck::Drain(context,
              duck::Select(duck::ListOf(duck::Star()),
                           ScanRef(ScanInternal(table, columns, {{{file, only}}}), "t")),
              [&](DataChunk& rows) {
                row = duck::DescribeValues(table::Names(columns),
                                           duck::FirstColumns(rows, columns.size()), 0);
              });
  Fail(sqlstate::kCardinality,
       "Several source rows would change one row of {} ({}). Keep one source row for each. Nothing "
       "was committed.",
       table.name(), row);
}

}  // namespace

EditResult RunEdit(ClientContext& context, const table::TablePtr& table, const Edit& edit,
                   table::PendingFiles& pending) {
  table->CheckWritable();
  const MergeAction& first = edit.actions.front();
  if (!edit.source && !edit.on && !first.condition && first.verb == MergeAction::kDelete) {
    return RemoveFiles(context, *table, table::CurrentFiles(*table, {}));
  }
  const std::vector<table::Field> columns = SplitColumns(*table, table->schema()).All();
  ChangeWriter writer(context, *table, columns,
                      {.command = edit.command, .needs_change_files = !edit.removes_whole_files},
                      pending);
  if (!OnlyDeletes(edit)) writer.ExpectRows();
  const ScanSpecPtr target = ScanToEdit(context, table);
  EditSink sink(OnlyDeletes(edit) ? nullptr : &writer, columns.size());
  try {
    duck::Drain(context, EditQuery(context, edit, target, columns), sink);
  } catch (const std::exception&) {
    if (!sink.changed_twice) throw;
    FailChangedTwice(context, *table, target->tags->FileOf(sink.changed_twice->first),
                     sink.changed_twice->second);
  }
  EditResult edited{.inserted = sink.inserted};
  for (auto& [tag, touched] : sink.touched) {
    const table::LiveFilePtr file = target->tags->FileOf(tag);
    edited.updated += static_cast<int64_t>(touched.updated.size());
    edited.deleted += static_cast<int64_t>(touched.deleted.size());
    if (!touched.deleted.empty())
      edited.deleted_rows.push_back({file, std::make_shared<table::Positions>(touched.deleted)});
    writer.RemoveRows(file, std::move(touched.deleted), std::move(touched.updated));
  }
  edited.change = writer.Finish();
  return edited;
}

EditResult RemoveFiles(ClientContext& context, const table::Table& table,
                       std::vector<table::LiveFilePtr> files) {
  table.CheckWritable();
  TablesOf(context).reads()->Add(table, {});
  EditResult edited;
  for (const table::LiveFilePtr& file : files) {
    edited.deleted += file->CountLive();
    edited.deleted_rows.push_back({file});
  }
  edited.change.files.removed = std::move(files);
  return edited;
}

}  // namespace tarn::engine
