#include "pipeline/sources/file_input.h"

#include "base/text.h"
#include "base/time.h"
#include "engine/duck/environment.h"
#include "format/table/schema/evolution.h"
#include "pipeline/sources/moved_files.h"
#include "sql/parser/provided_schema.h"

namespace tarn::pipeline {
namespace {

// Whether two entries are of one file. A file that has moved keeps the entry that it had.
bool IsSameEntry(const SeenFile& a, const SeenFile& b) {
  return a.size_bytes == b.size_bytes && a.modified_ms == b.modified_ms && a.etag == b.etag &&
         a.checksum == b.checksum && (a.checksum || !a.etag.empty());
}

// Merges the columns that the query expects with those that earlier batches have `seen`. The
// expected columns come first, and the others keep the types that earlier batches gave them.
std::vector<table::Field> MergeExpectedColumns(std::vector<table::Field> expected,
                                               const std::vector<table::Field>& seen) {
  for (const table::Field& field : seen) {
    const auto position = table::FindField(expected, field.name);
    if (!position) {
      expected.push_back(field);
    } else if (expected[*position].type.id == table::TypeId::kUnknown) {
      expected[*position].type = field.type;
    }
  }
  return expected;
}

}  // namespace

FileInput::FileInput(ClientContext& context) : store_(duck::StoreOf(context)), context_(context) {}

void FileInput::Begin(FlowCheckpoint& checkpoint, bool has_new_sources) {
  has_new_sources_ = has_new_sources;
  lacks_columns_ = false;
  checkpoint_ = &checkpoint;
  seen_file_log_.Load(store_, checkpoint.seen_file_log);
  readers_.clear();
  chosen_.clear();
}

void FileInput::Add(Stream& stream, const table::FileTable& table, table::Properties options) {
  OptionMap rules;
  for (const char* key : {"on_change", "min_age", "max_files", "max_bytes"})
    rules.insert(options.extract(key));
  const std::string age = FindText(rules, "min_age").value_or("0");
  const std::optional<int64_t> min_age_ms = ParseDuration(age);
  if (!min_age_ms) FailOption("min_age", "a time such as '30s'", age);
  const int64_t max_files = FindCount(rules, "max_files").value_or(1'000);
  if (max_files == 0) Fail(sqlstate::kBadParameter, "The 'max_files' must be at least 1");
  readers_.push_back({.stream = &stream,
                      .source = sql::SourceOf(context_, table, std::move(options)),
                      .on_change = FindChoice<OnChange>(
                                       rules, "on_change",
                                       {{"fail", kFail}, {"append", kAppend}, {"reread", kReread}})
                                       .value_or(kFail),
                      .min_age_ms = *min_age_ms,
                      .max_files = static_cast<size_t>(max_files),
                      .max_bytes = MaxBatchBytes(rules)});
  readers_.back().source.is_one_batch = true;
}

const SeenFile* FileInput::FindSeen(const std::string& path) const {
  if (const SeenFile* seen_file = seen_file_log_.Find(path)) return seen_file;
  const auto moved = moved_.find(path);
  return moved != moved_.end() ? &moved->second : nullptr;
}

bool FileInput::IsUnderMinAge(const storage::FileStatus& file) const {
  const int64_t min_age_ms = ReaderOf(file.path).min_age_ms;
  return min_age_ms > 0 && NowMillis() - file.modified_ms < min_age_ms;
}

void FileInput::KeepEpochs(const FlowCheckpoint& checkpoint) {
  before_refresh_.Load(store_, checkpoint.seen_file_log);
}

std::optional<int64_t> FileInput::EpochOf(const std::string& path) const {
  const std::optional<int64_t> epoch = files::EpochOf(ReaderOf(path).source);
  const auto kept = epochs_.find(path);
  return epoch && kept != epochs_.end() ? kept->second : epoch;
}

void FileInput::List() {
  listed_.assign(readers_.size(), {});
  std::map<std::string, storage::FileStatus> all;
  for (size_t i = 0; i < readers_.size(); ++i) {
    for (files::File& file : files::ListSource(store_, readers_[i].source.path)) {
      all.emplace(file.path, file);
      listed_[i].emplace(file.path, std::move(file));
    }
  }
  const auto find_moved = [&](const SeenFileLog& seen_file_log) {
    std::vector<storage::FileStatus> unread;
    for (const auto& [path, file] : all) {
      if (seen_file_log.Find(path) == nullptr) unread.push_back(file);
    }
    return FindMoved(store_, seen_file_log, unread, all, has_new_sources_);
  };
  queue_.clear();
  moved_ = find_moved(seen_file_log_);
  epochs_.clear();
  SeenFiles earlier =
      before_refresh_.Where([](const SeenFile& seen_file) { return seen_file.epoch.has_value(); });
  if (!earlier.empty()) earlier.merge(find_moved(before_refresh_));
  for (const auto& [path, seen_file] : earlier) {
    if (seen_file.epoch) epochs_[path] = *seen_file.epoch;
  }
  for (auto& [path, file] : all) {
    const SeenFile* seen_file = FindSeen(path);
    if (seen_file == nullptr || !IsUnchanged(file, *seen_file)) queue_.push_back(std::move(file));
  }
}

const FileInput::Reader& FileInput::ReaderOf(const std::string& path) const {
  return readers_.at(
      std::ranges::find_if(listed_, [&](const auto& files) { return files.contains(path); }) -
      listed_.begin());
}

// Returns the part of the file that is unread, if any. An empty file has most likely just been
// created, so it is left for later unless `takes_empty`.
std::optional<Growth> FileInput::Unread(const storage::FileStatus& file, bool takes_empty) const {
  const Reader& reader = ReaderOf(file.path);
  const SeenFile* seen_file = FindSeen(file.path);
  if (seen_file != nullptr ? IsUnchanged(file, *seen_file) : file.size_bytes == 0 && !takes_empty)
    return std::nullopt;
  if (reader.on_change == kAppend) return FindGrowth(store_, file, seen_file, reader.max_bytes);
  if (seen_file != nullptr && reader.on_change == kFail) {
    Fail(sqlstate::kBadState,
         "'{}' has changed since it was read: it had {} bytes at {}, and has {} at {}. Move it "
         "away, or give the STREAM 'on_change' = 'append' or 'reread'. 'min_age' waits for files "
         "that are still being written.",
         file.path, seen_file->size_bytes, FormatMillis(seen_file->modified_ms), file.size_bytes,
         FormatMillis(file.modified_ms));
  }
  if (seen_file != nullptr && seen_file->epoch && seen_file->epoch != EpochOf(file.path)) {
    Fail(sqlstate::kBadState,
         "'{}' was read under 'epoch' {}, and has changed since. Reading it again under another "
         "would bring old values back, so give the new events a file of their own.",
         file.path, *seen_file->epoch);
  }
  return Growth{.next = {.size_bytes = file.size_bytes,
                         .modified_ms = file.modified_ms,
                         .is_reread = seen_file != nullptr,
                         .etag = file.etag}};
}

void FileInput::Sort(const Rank& rank) {
  std::map<std::string, std::string> ranks;
  for (const storage::FileStatus& file : queue_) {
    chosen_ = {{file.path, {0, {file.size_bytes, file.modified_ms}}}};
    Bind([](const files::Rejected&, bool) {});
    ranks[file.path] = rank(*first());
  }
  chosen_.clear();
  std::ranges::stable_sort(queue_, {},
                           [&](const storage::FileStatus& file) { return ranks[file.path]; });
}

void FileInput::RefillQueue(const Rank& rank) {
  List();
  std::erase_if(queue_, [&](const storage::FileStatus& file) { return IsUnderMinAge(file); });
  if (rank && queue_.size() > 1) Sort(rank);
}

// Chooses the batch's files from the queue, and returns whether more input is left. Files stay in
// the queue until the seen-file log has them, so a batch that fails loses none.
bool FileInput::ChooseFromQueue(bool is_snapshot) {
  uint64_t bytes = 0;
  bool has_more = false;
  for (auto listed = queue_.begin(); listed != queue_.end();) {
    const Reader& reader = ReaderOf(listed->path);
    if (chosen_.size() >= min_files_ &&
        (is_snapshot || chosen_.size() >= reader.max_files || bytes >= reader.max_bytes))
      return true;
    // Another copy of the pipeline may have read the file since the listing, and at a later size.
    const std::optional<storage::FileStatus> file = store_.Stat(listed->path);
    const SeenFile* seen_file = FindSeen(listed->path);
    const std::optional<Growth> growth =
        file && !IsUnderMinAge(*file) ? Unread(*file, is_snapshot) : std::nullopt;
    if (!growth) {
      listed = queue_.erase(listed);
      continue;
    }
    bytes += growth->next.size_bytes -
             (growth->next.tail && seen_file != nullptr ? seen_file->size_bytes : 0);
    has_more |= growth->next.size_bytes < listed->size_bytes;
    chosen_.emplace(listed++->path, *growth);
  }
  return has_more;
}

// Sets each stream to its chosen files. Returns false if some stream has nothing from which to take
// its columns.
bool FileInput::Bind(const OnReject& on_reject) {
  bool has_columns = true;
  for (size_t i = 0; i < readers_.size(); ++i) {
    files::Source source = readers_[i].source;
    for (const auto& [path, growth] : chosen_) {
      if (!listed_[i].contains(path)) continue;
      files::File& file = source.files.emplace_back(listed_[i].at(path));
      file.size_bytes = growth.next.size_bytes;
      file.modified_ms = growth.next.modified_ms;
      if (growth.next.tail) file.lines_read = growth.lines_read;
      file.epoch = EpochOf(path);
    }
    source.is_sample = withholds_rows_ || source.files.empty();
    const std::string key = AsText(source.path);
    if (source.files.empty() && !listed_[i].empty() && listed_[i].rbegin()->second.size_bytes > 0) {
      source.files = {listed_[i].rbegin()->second};
    } else if (source.files.empty() && source.provided.empty() &&
               checkpoint_->paths.contains(key)) {
      for (const table::Field& field : checkpoint_->paths.at(key).columns)
        source.provided.push_back({field});
    }
    has_columns &= !source.files.empty() || !source.provided.empty();
    if (source.files.empty() && !files::HasFormat(source)) source.options = {{"format", "json"}};
    if (readers_[i].on_change == kAppend && !source.files.empty() && !files::IsText(source))
      Fail(sqlstate::kBadParameter, "'on_change' = 'append' is for text with a record a line");
    const bool quarantines = files::ModeOf(source) == files::ErrorPolicy::kQuarantine;
    source.on_reject = [=](const files::Rejected& record) { on_reject(record, quarantines); };
    PathState& path_state = path_states_[key] =
        checkpoint_->paths.contains(key) ? checkpoint_->paths.at(key) : PathState();
    source.note = &path_state.note;
    source.logs = &path_state.logs;
    source.on_columns = [this, &path_state,
                         is_sample = source.is_sample](const std::vector<table::Field>& fields) {
      std::vector<table::Field> typed;
      table::MergeSchema(typed, fields);
      lacks_columns_ |= typed.empty();
      if (!is_sample) path_state.columns = fields;
    };
    readers_[i].stream->batch = [this, key, source](const auto& expected,
                                                    const std::string& alias) mutable {
      const auto seen = checkpoint_->paths.find(key);
      source.expected = seen != checkpoint_->paths.end()
                            ? MergeExpectedColumns(expected, seen->second.columns)
                            : expected;
      return files::SourceRef(context_, source, alias);
    };
  }
  return has_columns;
}

BatchPlan FileInput::Choose(const OnReject& on_reject, const Rank& rank) {
  if (readers_.empty()) return {};
  if (listed_.size() != readers_.size()) queue_.clear();
  BatchPlan plan{.has_more = ChooseFromQueue(rank != nullptr)};
  if (chosen_.empty()) {
    RefillQueue(rank);
    plan.has_more = ChooseFromQueue(rank != nullptr);
  }
  path_states_.clear();
  plan.is_new = !chosen_.empty();
  plan.has_columns = Bind(on_reject);
  for (const Reader& reader : readers_)
    plan.quarantines |= files::ModeOf(reader.source) == files::ErrorPolicy::kQuarantine;
  return plan;
}

void FileInput::WithholdRows() {
  withholds_rows_ = true;
  Bind([](const files::Rejected&, bool) {});
}

const files::File* FileInput::first() const {
  for (const auto& files : listed_) {
    if (!chosen_.empty() && files.contains(chosen_.begin()->first))
      return &files.at(chosen_.begin()->first);
  }
  return nullptr;
}

void FileInput::Record(const table::Table& table, table::PendingFiles& pending) {
  SeenFiles seen_files;
  for (const auto& [path, growth] : chosen_) {
    const std::optional<storage::FileStatus> now =
        growth.next.tail ? std::nullopt : store_.Stat(path);
    if (now && !IsUnchanged(*now, growth.next)) {
      Fail(sqlstate::kIo,
           "'{}' changed while it was being read, and nothing was committed. Write files elsewhere "
           "and then move them in, or give the STREAM a 'min_age'.",
           path);
    }
    SeenFile& seen_file = seen_files[path] = growth.next;
    if (now && seen_file.etag.empty())
      seen_file.checksum = ChecksumOfEnds(*store_.Open(path), seen_file.size_bytes);
    // A file whose parts were read under two epochs is recorded without an epoch.
    const SeenFile* before = FindSeen(path);
    if (before == nullptr || before->epoch == EpochOf(path)) seen_file.epoch = EpochOf(path);
  }
  for (const auto& [path, seen_file] : moved_) {
    if (seen_file_log_.Find(path) == nullptr) seen_files.emplace(path, seen_file);
  }
  for (const auto& [path, path_state] : path_states_) checkpoint_->paths[path] = path_state;
  min_files_ = 1;
  if (!seen_files.empty())
    checkpoint_->seen_file_log = seen_file_log_.Add(std::move(seen_files), table, pending);
}

bool FileInput::WaitForColumns() {
  if (!lacks_columns_) return false;
  min_files_ = 2 * std::max<size_t>(chosen_.size(), 1);
  if (!has_more_files()) ClearListing();
  return true;
}

std::optional<std::string> FileInput::FindUnreadAmong(const std::vector<std::string>& lists) {
  SeenFileLog other;
  other.Load(store_, lists);
  List();
  for (const storage::FileStatus& file : std::exchange(queue_, {})) {
    if (other.Find(file.path) != nullptr) return "'" + file.path + "'";
  }
  return std::nullopt;
}

void FileInput::Measure(Backlog& backlog) {
  List();
  for (const storage::FileStatus& file : std::exchange(queue_, {})) {
    const std::optional<Growth> growth = Unread(file, false);
    if (!growth) continue;
    const SeenFile* seen_file = growth->next.tail ? FindSeen(file.path) : nullptr;
    ++backlog.files;
    backlog.bytes +=
        static_cast<int64_t>(file.size_bytes - (seen_file != nullptr ? seen_file->size_bytes : 0));
    backlog.AddTimestamp(file.modified_ms);
  }
}

std::optional<std::string> FileInput::FindLost() {
  List();
  queue_.clear();
  SeenFiles seen_files = seen_file_log_.All();
  seen_files.insert(moved_.begin(), moved_.end());
  for (const auto& [path, seen_file] : seen_files) {
    const auto files =
        std::ranges::find_if(listed_, [&](const auto& list) { return list.contains(path); });
    const auto has_moved_here = [&](const auto& other) {
      return IsSameEntry(other.second, seen_file) &&
             std::ranges::any_of(listed_,
                                 [&](const auto& list) { return list.contains(other.first); });
    };
    if (files == listed_.end() && std::ranges::any_of(seen_files, has_moved_here)) continue;
    if (files == listed_.end()) return Format("'{}' is gone", path);
    if (!seen_file.epoch && EpochOf(path) > 0)
      return Format("it is not known under which 'epoch' '{}' was read", path);
    const files::File& file = files->at(path);
    if (seen_file.is_reread || !(seen_file.tail ? HasOnlyGrown(*store_.Open(path), seen_file)
                                                : IsUnchanged(file, seen_file)))
      return Format("'{}' has changed", path);
    if (IsUnderMinAge(file)) return Format("'{}' is younger than the 'min_age'", path);
  }
  return std::nullopt;
}

}  // namespace tarn::pipeline
