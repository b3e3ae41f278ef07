#include "replica/copy/table_copy.h"

#include "base/ids.h"
#include "engine/dml/insert.h"
#include "engine/duck/environment.h"
#include "engine/duck/types/types.h"

namespace tarn::replica {

TableCopy::TableCopy(ClientContext& context, table::TablePtr table, connector::SourceTable source,
                     Mapping mapping, Position start)
    : store_(duck::EnvironmentOf(context).io.store),
      table_(std::move(table)),
      source_(std::move(source)),
      mapping_(std::move(mapping)),
      id_(RandomUuid()),
      start_(start),
      keeps_from_(start),
      snapshot_files_(*store_) {}

std::shared_ptr<TableCopy> TableCopy::Resume(
    ClientContext& context, const table::TablePtr& table, const connector::SourceTable& source,
    const catalog::ReplicaRecord::Table& entry,
    const std::function<Mapping(const std::set<ColumnId>&)>& plan_mapping) {
  const CopyFiles progress(duck::StoreOf(context), *table, entry.copy_id);
  std::optional<CopyFiles::Plan> plan = progress.LoadPlan();
  if (!plan || !entry.key_files || plan->details != source.details || plan->base != table->schema())
    return nullptr;
  // New fields have random names in some formats' files, so the plan's schema is the one to use.
  const auto types_of = [](const table::Schema& schema) {
    return duck::TypeName({.id = table::TypeId::kStruct, .children = schema.fields});
  };
  Mapping mapping = plan_mapping({});
  std::set<ColumnId> as_text;
  for (size_t i = 0; i < std::min(mapping.columns.size(), plan->schema.fields.size()); ++i) {
    if (duck::TypeName(mapping.FieldOf(i).type) != duck::TypeName(plan->schema.fields[i].type))
      as_text.insert(mapping.columns[i].source.id);
  }
  mapping = plan_mapping(as_text);
  if (mapping.SourceIds() != plan->column_ids || mapping.KeyIds() != plan->key_ids ||
      mapping.schema.key_ids != plan->schema.key_ids ||
      types_of(mapping.schema) != types_of(plan->schema))
    return nullptr;
  mapping.schema = plan->schema;

  const auto copy =
      std::make_shared<TableCopy>(context, table, source, std::move(mapping), plan->start);
  copy->id_ = entry.copy_id;
  copy->phase_ = kSplit;
  copy->has_ranges_ = copy->has_noted_keys_ = true;
  copy->keeps_from_.reset();
  copy->key_files_ = *entry.key_files;
  copy->ranges_ = std::move(plan->ranges);
  for (auto& [index, files] : progress.LoadRanges()) {
    const auto is_here = [&](const table::DataFile& file) {
      return file.path.starts_with(table->settings().data_folder);
    };
    if (!std::ranges::all_of(files, is_here)) continue;  // The warehouse has moved.
    copy->read_ranges_.insert(index);
    copy->rows_read_ += engine::CountRows(files);
    for (table::DataFile& file : files) file.spec = table->spec();
    std::ranges::move(files, std::back_inserter(copy->rows_.files));
  }
  return copy;
}

void TableCopy::Submit(const Services& services, std::function<void(const CopyReader&)> read) {
  const std::shared_ptr<TableCopy> self = shared_from_this();
  const auto run = [this, read = std::move(read)](ClientContext& context,
                                                  connector::Database& database) {
    table::PendingFiles pending(*store_);
    read({.context = context,
          .database = database,
          .source = source_,
          .table = *table_,
          .mapping = mapping_,
          .pending = pending,
          .on_rows = [this](idx_t count) {
            if (is_stopped_) Fail(sqlstate::kCancelled, "The copy was stopped");
            rows_read_ += static_cast<int64_t>(count);
          }});
  };
  const auto on_end = [self](std::exception_ptr failure) {
    const std::scoped_lock lock(self->mutex_);
    if (!self->failure_) self->failure_ = std::move(failure);
    --self->running_tasks_;
  };
  {
    const std::scoped_lock lock(mutex_);
    ++running_tasks_;
  }
  services.workers.Submit(
      {.run = run, .on_end = on_end, .is_abandoned = [self] { return self->is_stopped_.load(); }});
}

void TableCopy::Split(const CopyReader& reader, int64_t chunk_bytes) {
  std::vector<connector::Range> ranges;
  if (!mapping_.key.empty()) ranges = reader.database.SplitIntoRanges(source_, chunk_bytes);
  if (ranges.size() <= 1) return ReadSnapshot(reader);
  progress().SavePlan({.details = source_.details,
                       .base = table_->schema(),
                       .schema = mapping_.schema,
                       .column_ids = mapping_.SourceIds(),
                       .key_ids = mapping_.KeyIds(),
                       .start = start_,
                       .ranges = ranges});
  const std::scoped_lock lock(mutex_);
  ranges_ = std::move(ranges);
}

void TableCopy::StartRanges(const Services& services) {
  has_ranges_ = true;
  keeps_from_.reset();
  for (const std::set<size_t> done = read_ranges_; const connector::Range& range : ranges_) {
    const size_t index = &range - ranges_.data();
    if (done.contains(index)) continue;
    Submit(services, [this, index](const CopyReader& reader) {
      std::vector<table::DataFile> files = reader.ReadRange(ranges_[index]);
      const std::scoped_lock lock(mutex_);
      if (is_stopped_) return;
      reader.pending.Keep();
      rows_.files.insert(rows_.files.end(), files.begin(), files.end());
      progress().SaveRange(index, files);
      read_ranges_.insert(index);
    });
  }
}

void TableCopy::ReadSnapshot(const CopyReader& reader) {
  connector::Snapshot snapshot =
      reader.database.BeginSnapshot(source_, /*must_be_exact=*/mapping_.key.empty());
  std::unique_lock lock(mutex_);
  snapshot_ = std::move(snapshot);
  // Every key that the snapshot's transactions changed must have been noted.
  changed_.wait(lock, [&] { return ranges_.empty() || key_files_for_snapshot_ || is_stopped_; });
  if (is_stopped_) Fail(sqlstate::kCancelled, "The copy was stopped");
  CopiedRows rows = rows_;
  const std::optional<int64_t> key_files = key_files_for_snapshot_;
  lock.unlock();
  if (key_files) {
    CheckFilesExist(rows.files);
    reader.ReadChangedKeys(progress(), *key_files, rows);
  } else {
    rows.files = reader.ReadAll();
  }
  reader.database.EndSnapshot();
  lock.lock();
  if (is_stopped_) return;
  snapshot_files_.Take(reader.pending);
  rows_ = std::move(rows);
}

// VACUUM takes the files of a copy that has been stopped for days for orphan files.
void TableCopy::CheckFilesExist(std::span<const table::DataFile> files) const {
  for (const table::DataFile& file : files) {
    if (!store_->Stat(file.path))
      Fail(sqlstate::kMustCopy, "A file of its unfinished copy is gone");
  }
}

void TableCopy::Step(const Services& services) {
  std::unique_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  const bool is_idle = running_tasks_ == 0;
  const bool has_snapshot = snapshot_.has != nullptr;
  lock.unlock();
  if (phase_ == kBeforeSplit && writers_.HaveEnded(services.source, source_.parts)) {
    phase_ = kSplit;
    Submit(services, [this, bytes = services.chunk_bytes](const CopyReader& reader) {
      Split(reader, bytes);
    });
  } else if (phase_ == kSplit && (has_snapshot || is_idle)) {
    phase_ = has_snapshot ? kSnapshot : kRanges;
    if (!has_snapshot) StartRanges(services);
  } else if (phase_ == kRanges && is_idle) {
    phase_ = kBeforeSnapshot;
    keeps_from_ = services.source.MarkAnew();
    writers_ = {};
  } else if (phase_ == kBeforeSnapshot && writers_.HaveEnded(services.source, source_.parts) &&
             services.applied >= keeps_from_) {
    phase_ = kSnapshot;
    Submit(services, [this](const CopyReader& reader) { ReadSnapshot(reader); });
  } else if (phase_ == kSnapshot && has_snapshot) {
    StepSnapshot(services, is_idle);
  }
}

void TableCopy::StepSnapshot(const Services& services, bool is_idle) {
  if (!end_) end_ = services.source.MarkAnew();
  if (is_idle) phase_ = kRead;
  const std::scoped_lock lock(mutex_);
  if (!has_ranges_ || !has_noted_keys_ || services.applied < *end_ || key_files_for_snapshot_)
    return;
  key_files_for_snapshot_ = key_files_;
  changed_.notify_all();
}

std::optional<Position> TableCopy::awaited_position(Position applied) const {
  if (phase_ == kRead) return end_;
  if (phase_ == kBeforeSnapshot && applied < keeps_from_) return keeps_from_;
  if (phase_ == kSnapshot && has_ranges_ && (applied < end_ || !has_noted_keys_)) return end_;
  return std::nullopt;
}

void TableCopy::NoteKeys(ClientContext& context, const connector::Database& database,
                         const TableChanges& changes) {
  constexpr size_t kFileBytes = size_t{16} << 20;
  ChangeReader reader(
      database, source_.details, source_.parts, mapping_, changes,
      [&](const connector::Transaction& transaction) { return transaction.position < start_; });
  if (!reader.truncates().empty()) Fail(sqlstate::kMustCopy, "It was truncated during its copy");
  reader.UseTextForKeys();
  std::atomic<int64_t> next_file = key_files_;
  reader.Read(context, [&](ChangeReader::Cursor& cursor) {
    CopyFiles::Keys keys;
    size_t bytes = 0;
    const auto add = [&](PartId part, std::span<const connector::Cell> row) {
      for (const size_t i : mapping_.key)
        bytes += sizeof(std::string) + keys[part].emplace_back(row[i].text).size();
    };
    while (const RowEvent* event = cursor.Next()) {
      if (!event->before.empty()) add(event->part, event->before);
      if (event->before.empty() || event->ChangesKey(mapping_)) add(event->part, event->after);
      if (bytes < kFileBytes) continue;
      progress().SaveKeys(next_file++, std::exchange(keys, {}));
      bytes = 0;
    }
    if (!keys.empty()) progress().SaveKeys(next_file++, keys);
  });
  key_files_ = next_file;
}

void TableCopy::Add(ClientContext& context, const connector::Database& database,
                    const TableChanges& changes) {
  // Until the table has been split, its changes are kept whole.
  if (has_ranges_ && !std::exchange(has_noted_keys_, true))
    NoteKeys(context, database, std::exchange(kept_, {}));
  if (has_ranges_) NoteKeys(context, database, changes);
  if (keeps_from_) kept_.insert(changes.begin(), changes.end());
}

void TableCopy::Apply(TableWrite& write, const connector::Database& database, int epoch) {
  CheckFilesExist(rows_.files);
  const auto is_copied = [&](const connector::Transaction& transaction) {
    return transaction.position < keeps_from_ || snapshot_.has(transaction);
  };
  const auto may_be_copied = [&](const connector::Transaction& transaction) {
    return is_copied(transaction) || (snapshot_.may_have && snapshot_.may_have(transaction));
  };
  ChangeReader doubtful(
      database, source_.details, source_.parts, mapping_,
      snapshot_.may_have ? kept_ : TableChanges(),
      [&](const connector::Transaction& transaction) {
        return is_copied(transaction) || !may_be_copied(transaction);
      },
      /*may_be_applied=*/true);
  ApplyCopy(write, rows_, doubtful, epoch,
            {.transaction = {.position = keeps_from_.value(), .commit_micros = snapshot_.micros}});
  ChangeReader later(database, source_.details, source_.parts, mapping_, kept_, may_be_copied);
  ApplyChanges(write, later, epoch);
}

void TableCopy::Suspend() {
  const std::scoped_lock lock(mutex_);
  is_stopped_ = true;
  changed_.notify_all();
}

void TableCopy::Discard() {
  Suspend();
  const std::scoped_lock lock(mutex_);
  progress().Remove();
  table::PendingFiles unused(*store_);
  for (const table::DataFile& file : owns_files_ ? rows_.files : std::vector<table::DataFile>())
    unused.Track(file.path);
}

void TableCopy::HandOverFiles() {
  // Type 2 writes the rows again, as versions.
  owns_files_ = mapping_.keeps_history;
  if (!owns_files_) snapshot_files_.Keep();
}

void TableCopy::Describe(catalog::ReplicaRecord::Table& entry) const {
  const std::scoped_lock lock(mutex_);
  entry.copy_id = id_;
  entry.key_files = has_noted_keys_ ? std::optional(key_files_) : std::nullopt;
  entry.copied_rows = rows_read_;
  const int64_t percent = ranges_.empty()
                              ? rows_read_ * 100 / std::max<int64_t>(source_.estimated_rows, 1)
                              : std::ssize(read_ranges_) * 100 / std::ssize(ranges_);
  entry.copied_percent = static_cast<int>(std::min<int64_t>(percent, 99));
}

}  // namespace tarn::replica
