#include "cdc/apply.h"

#include "cdc/apply_tasks.h"
#include "cdc/scd1/wave_update.h"
#include "cdc/scd2/wave_update.h"
#include "cdc/state/tombstones.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/parallel.h"
#include "engine/session/tables.h"

namespace tarn::cdc {
namespace {

idx_t FetchedRowBytes(const Target& target, const LiveFiles& files) {
  if (!target.history && !target.has_optional_fields()) return 0;
  constexpr double kCompressionRatio = 3;
  double bytes = 0;
  double rows = 1;
  for (const table::LiveFilePtr& file : files) {
    bytes += static_cast<double>(file->size_bytes);
    rows += static_cast<double>(file->row_count);
  }
  return static_cast<idx_t>(std::clamp<double>(kCompressionRatio * bytes / rows, 0, INT32_MAX));
}

engine::ChangeWriter::Options WriterOptions(const Target& target, bool has_rows) {
  return {.needs_change_files = has_rows,
          .rewrites_from = target.rewritten ? std::optional(target.AllColumns()) : std::nullopt};
}

using DataFiles = std::vector<table::DataFile>;

void Append(DataFiles& files, DataFiles more) {
  std::ranges::move(more, std::back_inserter(files));
}

LiveFiles FilesThatMayMatch(LiveFiles files, const table::Predicate& keys) {
  std::erase_if(files,
                [&](const table::LiveFilePtr& file) { return !table::MayMatch(keys, *file); });
  return files;
}

// Runs the steps of Apply, and gathers what each wave or worker has written and deleted.
class Applier {
 public:
  // `files` are the table's data files that may have the events' keys.
  Applier(ClientContext& context, const Target& target, LiveFiles files, bool has_rows,
          const LiveFiles& state_files, table::PendingFiles& pending)
      : context_(context),
        target_(target),
        state_files_(state_files),
        files_(std::move(files)),
        rows_(context, *target.table, target.rewritten.value_or(target.AllColumns()),
              WriterOptions(target, has_rows), pending),
        deleted_(files_.size()),
        updated_(files_.size()) {
    rows_.ExpectRows();
    if (target.versions) {
      state_writer_.emplace(context, StateFileFields(target), StateFileOptions(target), pending);
    }
  }

  void ApplyLocally(Events events) {
    for (KeyRanges& parts : Wave::Plan(context_, target_, std::move(events)))
      ApplyWave(std::move(parts));
  }

  // Workers write the new rows. Several workers may delete rows from one data file, so only this
  // process marks the deleted rows.
  void ApplyOnWorkers(Events events, size_t workers, table::PendingFiles& pending) {
    const KeyRanges ranges =
        SplitByKey(context_, std::move(events), target_.ColumnOf(Target::kKey), workers);
    table::PendingFiles scratch(duck::StoreOf(context_));
    Serializer start = engine::BeginTask(context_, engine::TaskKind::kApply, *target_.table);
    SerializeTarget(start, target_);
    std::vector<std::string> tasks(ranges.events.size());
    duck::ParallelFor(context_, tasks.size(), [&](size_t i) {
      const auto [path, keys] =
          WriteEvents(duck::StoreOf(context_), target_, *ranges.events[i], scratch);
      tasks[i] = start.bytes +
                 Serialize(FilesThatMayMatch(files_, keys), !files_.empty(), state_files_, path);
    });
    std::map<std::string_view, size_t> numbers;
    for (size_t i = 0; i < files_.size(); ++i) numbers[files_[i]->path] = i;
    for (const std::string& reply : engine::RunTasks(context_, tasks, pending)) {
      Deserializer in(reply);
      counts_ += in.Next<Counts>();
      for (DataFiles* files : {&added_, &change_files_, &added_state_files_})
        Append(*files, in.Next<DataFiles>());
      for (const auto& [path, rows] : in.Next<Retired>()) {
        deleted_[numbers.at(path)].Add(rows.first);
        updated_[numbers.at(path)].Add(rows.second);
      }
    }
  }

  // Ends a worker's task, in place of Finish, and returns the serialized reply.
  std::string Reply() {
    Retired retired;
    for (size_t i = 0; i < files_.size(); ++i) {
      if (!deleted_[i].empty() || !updated_[i].empty())
        retired[files_[i]->path] = {deleted_[i], updated_[i]};
    }
    const table::Change change = rows_.Finish();
    return Serialize(counts_, change.files.added, change.files.change_files,
                     state_writer_ ? state_writer_->Finish() : DataFiles(), retired);
  }

  Applied Finish() {
    for (size_t i = 0; i < files_.size(); ++i)
      rows_.RemoveRows(files_[i], std::move(deleted_[i]), std::move(updated_[i]));
    Applied applied{.counts = counts_,
                    .change = rows_.Finish(),
                    .state_files = state_writer_ ? state_writer_->Finish() : DataFiles()};
    // This process's writer has not compared the rows that workers wrote.
    if (!change_files_.empty()) applied.change.files.rows_all_differ = false;
    Append(applied.change.files.added, std::move(added_));
    Append(applied.change.files.change_files, std::move(change_files_));
    Append(applied.state_files, std::move(added_state_files_));
    return applied;
  }

 private:
  // The deleted and the updated rows of each file, by its path.
  using Retired = std::map<std::string, std::pair<table::Positions, table::Positions>>;

  void ApplyWave(KeyRanges parts) {
    Wave wave(context_, target_, std::move(parts));
    const WaveUpdate update{.context = context_,
                            .target = target_,
                            .wave = wave,
                            .files = files_,
                            .state_files = state_files_,
                            .rows = rows_,
                            .state_writer = state_writer_ ? &*state_writer_ : nullptr};
    for (const SliceResult& result : target_.history ? UpdateHistory(update) : UpdateRows(update)) {
      counts_ += result.counts;
      AddRows(deleted_, result.deleted);
      AddRows(updated_, result.updated);
    }
  }

  ClientContext& context_;
  const Target& target_;
  const LiveFiles& state_files_;
  LiveFiles files_;
  engine::ChangeWriter rows_;
  // Writes tombstones or, for type 2, the event log. A mirror has neither.
  std::optional<duck::ParquetWriter> state_writer_;
  // The positions of the deleted and the updated rows in each of `files_`.
  std::vector<table::Positions> deleted_;
  std::vector<table::Positions> updated_;
  Counts counts_;

  // The files that workers have written.
  DataFiles added_;
  DataFiles change_files_;
  DataFiles added_state_files_;
};

}  // namespace

Applied Apply(ClientContext& context, Target target, Events events, const LiveFiles& state_files,
              table::PendingFiles& pending) {
  engine::Reads& reads = *engine::TablesOf(context).reads();
  if (events->Count() == 0 && !target.rewritten)
    return {.change = {.read = reads.Of(*target.loaded)}};
  // Each wave adds its own keys to the read set, but a worker's waves are in another process.
  if (target.rewritten || engine::WorkersOf(context)) reads.Add(*target.loaded, {});
  const LiveFiles files = FilesOf(target);
  target.fetched_row_bytes = FetchedRowBytes(target, files);
  Applier applier(context, target, files, !files.empty(), state_files, pending);
  if (events->Count() == 0) return applier.Finish();
  if (const std::optional<Workers>& workers = engine::WorkersOf(context)) {
    applier.ApplyOnWorkers(std::move(events), workers->count, pending);
  } else {
    applier.ApplyLocally(std::move(events));
  }
  Applied applied = applier.Finish();
  applied.change.read = reads.Of(*target.loaded);
  return applied;
}

std::string RunApplyTask(ClientContext& context, engine::Task& task, table::PendingFiles& pending) {
  const Target target = DeserializeTarget(task);
  LiveFiles files;
  bool has_rows = false;
  LiveFiles state_files;
  std::string path;
  task.rest(files, has_rows, state_files, path);
  Applier applier(context, target, std::move(files), has_rows, state_files, pending);
  applier.ApplyLocally(ReadEvents(context, target, path));
  return applier.Reply();
}

}  // namespace tarn::cdc
