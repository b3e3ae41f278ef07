#include "pipeline/sources/files/file_input.h"

#include "base/text.h"
#include "base/time.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/parallel.h"

namespace tarn::pipeline {
namespace {

// Whether two entries are of one file. A file that has moved keeps the entry that it had.
bool IsSameEntry(const SeenFile& a, const SeenFile& b) {
  return a.size_bytes == b.size_bytes && a.modified_ms == b.modified_ms && a.etag == b.etag &&
         a.checksum == b.checksum && (a.checksum || !a.etag.empty());
}

}  // namespace

storage::ObjectStore& FileInput::store() const { return duck::StoreOf(*context_); }

void FileInput::Begin(const Start& start) {
  End();
  context_ = &start.context;
  has_new_sources_ = start.has_new_sources;
  if (!start.continues || (start.committed != loaded_ && start.committed != made_)) Rewind();
  loaded_ = start.committed;
  offset_.Load(store(), start.committed, start.passed);
}

void FileInput::End() {
  streams_.clear();
  rank_ = nullptr;
  chosen_.clear();
  unwanted_.clear();
  path_states_.clear();
  withholds_rows_ = lacks_columns_ = false;
}

void FileInput::Rewind() {
  queue_.Clear();
  queued_sources_.clear();
  removed_at_count_.reset();
}

void FileInput::Add(const Stream& stream, const sql::ResolvedRelation& relation,
                    const Value& options) {
  const table::FileTable& table = relation.files.value();
  FileSource& source = sources_.SubscribeToFiles(flow_, Subscriptions::kStream, table.location);
  streams_.emplace_back(*context_, stream, table, sql::EvaluatedOptions::Texts(options), source);
  offset_.AddSource(source.passed());
}

std::optional<SeenFile> FileInput::FindSeen(const std::string& path) const {
  if (std::optional<SeenFile> seen_file = offset_.Find(path)) return seen_file;
  const auto moved = queue_.moved.find(path);
  return moved != queue_.moved.end() ? std::optional(moved->second) : std::nullopt;
}

void FileInput::KeepEpochs(storage::ObjectStore& store, const Offset& before) {
  before_refresh_.Load(store, before, {});
}

std::optional<int64_t> FileInput::EpochOf(const std::string& path) const {
  const std::optional<int64_t> epoch = StreamOf(path).epoch;
  const auto kept = epochs_.find(path);
  return epoch && kept != epochs_.end() ? kept->second : epoch;
}

// An empty file has most likely just been created, so it is left for later unless it is a snapshot.
std::optional<Growth> FileInput::Unread(const storage::FileStatus& file) const {
  const std::optional<SeenFile> seen_file = FindSeen(file.path);
  if (!seen_file && file.size_bytes == 0 && !rank_) return std::nullopt;
  if (!seen_file) offset_.forgotten().CheckIsNew(file);
  return StreamOf(file.path).Unread(store(), file, seen_file, EpochOf(file.path));
}

void FileInput::Refill() {
  FileQueue::Listings listings;
  std::vector<const FileSource*> sources;
  for (const FileStream& stream : streams_) {
    listings.push_back(stream.source->Listing(store()));
    sources.push_back(stream.source);
  }
  if (sources != queued_sources_) Rewind();
  queued_sources_ = std::move(sources);
  queue_.Refill(store(), std::move(listings), offset_, has_new_sources_);

  epochs_.clear();
  const SeenFileLog& before = before_refresh_.log();
  SeenFiles earlier = before.Where(
      [](const std::string&, const SeenFile& seen_file) { return seen_file.epoch.has_value(); });
  if (!earlier.empty()) earlier.merge(queue_.FindMovedIn(store(), before));
  for (const auto& [path, seen_file] : earlier) {
    if (seen_file.epoch) epochs_[path] = *seen_file.epoch;
  }
}

void FileInput::SortSnapshots() {
  std::erase_if(queue_.files, [&](const ListedFile* file) {
    const FileStream& stream = StreamOf(file->path);
    const bool is_young = stream.IsUnderMinAge(*file);
    if (is_young) queue_.Defer(file->path, file->modified_ms + stream.min_age_ms);
    return is_young;
  });
  if (queue_.files.size() < 2) return;
  std::map<const ListedFile*, std::string> ranks;
  for (const ListedFile* file : queue_.files) {
    chosen_ = {{file->path, {.growth = {.next = {file->size_bytes, file->modified_ms}}}}};
    Bind([](const files::Rejected&, bool) {});
    ranks[file] = rank_(*file);
  }
  chosen_.clear();
  std::ranges::stable_sort(queue_.files, {}, [&](const ListedFile* file) { return ranks[file]; });
}

// Returns null unless the file is split once for this flow and others.
std::shared_ptr<const SharedFile> FileInput::Share(const ListedFile& file) const {
  const auto has_file = [&](const auto& listing) { return listing->Find(file.path) != nullptr; };
  const FileStream& stream = StreamOf(file.path);
  const size_t readers = sources_.subscriptions().CountStreams(*stream.source);
  if (!stream.shared_table || readers < 2 || rank_ || file.size_bytes == 0 ||
      stream.IsUnderMinAge(file) || std::ranges::count_if(queue_.listings(), has_file) > 1)
    return nullptr;
  return stream.source->shared().Take(*context_, stream.format, file, file.found_at, readers);
}

// Shares the new files that the batch is likely to take, on all cores.
std::map<const ListedFile*, std::shared_ptr<const SharedFile>> FileInput::ShareNextFiles() const {
  std::map<const ListedFile*, std::shared_ptr<const SharedFile>> shared;
  if (std::ranges::none_of(streams_,
                           [](const FileStream& one) { return one.shared_table.has_value(); }))
    return shared;
  std::vector<const ListedFile*> next;
  uint64_t bytes = 0;
  for (const ListedFile* file : queue_.files) {
    if (FindSeen(file->path)) continue;
    const FileStream& stream = StreamOf(file->path);
    if (next.size() >= min_files_ && (next.size() >= stream.max_files || bytes >= stream.max_bytes))
      break;
    next.push_back(file);
    shared[file];
    bytes += file->size_bytes;
  }
  duck::ParallelFor(*context_, next.size(),
                    [&](size_t i) { shared.at(next[i]) = Share(*next[i]); });
  return shared;
}

// Chooses the batch's files from the queue, and returns whether more input is left. Files stay in
// the queue until the offset has them, so a batch that fails loses none.
bool FileInput::ChooseFromQueue(Backlog& size) {
  constexpr int64_t kLookAgainMs = 1'000;
  auto shared_files = ShareNextFiles();
  uint64_t bytes = 0;
  bool has_more = false;
  std::deque<const ListedFile*>& queue = queue_.files;
  for (auto next = queue.begin(); next != queue.end();) {
    const ListedFile& listed = **next;
    const FileStream& stream = StreamOf(listed.path);
    // Unwanted files count too, so that the flows which share files keep in step.
    const size_t taken = chosen_.size() + unwanted_.size();
    if (taken >= min_files_ && (rank_ || taken >= stream.max_files || bytes >= stream.max_bytes))
      return true;
    const std::optional<SeenFile> seen_file = FindSeen(listed.path);
    if (seen_file && IsUnchanged(listed, *seen_file)) {
      next = queue.erase(next);
      continue;
    }
    // Another copy of the pipeline may have read the file since the listing, and at a later size.
    const std::shared_ptr<const SharedFile> shared = shared_files[&listed];
    const std::optional<storage::FileStatus> file = shared ? listed : store().Stat(listed.path);
    // A new file that has changed since the listing has not been compared with those that were
    // read.
    const bool is_unsettled = !file || (!seen_file && stream.on_change != FileStream::kAppend &&
                                        !IsUnchanged(*file, {.size_bytes = listed.size_bytes,
                                                             .modified_ms = listed.modified_ms,
                                                             .etag = listed.etag}));
    const bool is_held_back = is_unsettled || stream.IsUnderMinAge(*file);
    if (is_held_back)
      queue_.Defer(listed.path, is_unsettled ? NowMillis() + kLookAgainMs
                                             : file->modified_ms + stream.min_age_ms);
    const std::optional<Growth> growth = is_held_back ? std::nullopt : Unread(*file);
    if (!growth) {
      next = queue.erase(next);
      continue;
    }
    ++next;
    const uint64_t unread_bytes =
        growth->next.size_bytes - (growth->next.tail && seen_file ? seen_file->size_bytes : 0);
    bytes += unread_bytes;
    if (shared && !shared->events->Concerns(stream.shared_table.value())) {
      unwanted_.emplace(listed.path, shared->entry);
      continue;
    }
    size.bytes += static_cast<int64_t>(
        shared ? shared->events->BytesFor(stream.shared_table.value()) : unread_bytes);
    size.AddTimestamp(growth->next.modified_ms);
    has_more |= growth->next.size_bytes < listed.size_bytes;
    chosen_.emplace(listed.path, Chosen{*growth, shared});
  }
  return has_more;
}

// Returns a stream's part of the batch. If that is empty, it is a sample that gives the columns.
files::Source FileInput::ChosenFrom(size_t stream) const {
  const FileListing& listing = *queue_.listings()[stream];
  files::Source source = streams_[stream].format;
  for (const auto& [path, chosen] : chosen_) {
    const ListedFile* listed = listing.Find(path);
    if (listed == nullptr) continue;
    files::File& file = source.files.emplace_back(*listed);
    file.size_bytes = chosen.growth.next.size_bytes;
    file.modified_ms = chosen.growth.next.modified_ms;
    if (chosen.growth.next.tail) file.lines_read = chosen.growth.lines_read;
    file.epoch = EpochOf(path);
    if (chosen.shared) file.split = chosen.shared->events;
  }
  source.is_sample = withholds_rows_ || source.files.empty();
  if (!source.files.empty()) return source;
  const auto known = offset_.paths().find(AsText(source.path));
  if (!listing.files.empty() && listing.files.back().size_bytes > 0) {
    source.files = {listing.files.back()};
  } else if (source.provided.empty() && known != offset_.paths().end()) {
    for (const table::Field& field : known->second.columns) source.provided.push_back({field});
  }
  return source;
}

// Sets each stream to its chosen files. Returns false if some stream has nothing from which to take
// its columns.
bool FileInput::Bind(const OnReject& on_reject) {
  bool has_columns = true;
  for (size_t i = 0; i < streams_.size(); ++i) {
    files::Source source = ChosenFrom(i);
    has_columns &= !source.files.empty() || !source.provided.empty();
    if (source.files.empty() && !files::HasFormat(source)) source.options = {{"format", "json"}};
    if (streams_[i].on_change == FileStream::kAppend && !source.files.empty() &&
        !files::IsText(source))
      Fail(sqlstate::kBadParameter, "'on_change' = 'append' is for text with a record a line");
    const bool quarantines = files::ModeOf(source) == files::ErrorPolicy::kQuarantine;
    source.on_reject = [=](const files::Rejected& record) { on_reject(record, quarantines); };
    const std::string key = AsText(source.path);
    const PathState* known = offset_.paths().contains(key) ? &offset_.paths().at(key) : nullptr;
    PathState& path_state = path_states_[key] = known != nullptr ? *known : PathState();
    ConnectState(source, path_state, lacks_columns_);
    const auto rows = [this, i, known, source](const auto& expected,
                                               const std::string& alias) mutable {
      ExpectColumns(source, expected, known);
      if (source.is_sample && !source.files.empty() && !source.files[0].split) {
        if (const auto shared = Share(*queue_.listings()[i]->Find(source.files[0].path)))
          source.files[0].split = shared->events;
      }
      return files::SourceRef(*context_, source, alias);
    };
    StreamBindings::Of(*context_).by_stream[streams_[i].stream] = {.rows = rows, .is_files = true};
  }
  return has_columns;
}

void FileInput::Choose(const OnReject& on_reject, BatchPlan& plan) {
  if (streams_.empty()) return;
  const bool has_queue = std::ranges::equal(streams_, queued_sources_, {}, &FileStream::source);
  bool has_more = has_queue && ChooseFromQueue(plan.size);
  if (chosen_.empty() && unwanted_.empty()) {
    Refill();
    if (rank_) SortSnapshots();
    has_more = ChooseFromQueue(plan.size);
  }
  plan.has_columns &= Bind(on_reject);
  plan.is_new |= !chosen_.empty();
  plan.has_more |= has_more;
  plan.due_ms = queue_.due_ms();
  for (size_t i = 0; i < streams_.size(); ++i) {
    const FileStream& stream = streams_[i];
    const Source::Position position = queue_.listings()[i]->position;
    plan.is_outdated |= position < stream.source->latest();
    plan.has_more |= plan.is_outdated;
    if (!has_more) plan.reached.emplace_back(stream.source, position);
    plan.quarantines |= stream.quarantines();
    // Until a stream's table has had an event, its name may be misspelt, and the query warns of
    // that.
    plan.is_new |= !unwanted_.empty() && path_states_.at(AsText(stream.format.path)).note.empty();
  }
}

void FileInput::WithholdRows() {
  withholds_rows_ = true;
  Bind([](const files::Rejected&, bool) {});
}

const files::File* FileInput::first() const {
  if (chosen_.empty()) return nullptr;
  const std::string& path = chosen_.begin()->first;
  return queue_.listings().at(queue_.StreamOf(path))->Find(path);
}

SeenFiles FileInput::EntriesOfChosen() const {
  SeenFiles entries;
  for (const auto& [path, chosen] : chosen_) {
    SeenFile& entry = entries[path] = chosen.shared ? chosen.shared->entry : chosen.growth.next;
    const std::optional<storage::FileStatus> now =
        entry.tail || chosen.shared ? std::nullopt : store().Stat(path);
    if (now && !IsUnchanged(*now, entry)) {
      Fail(sqlstate::kIo,
           "'{}' changed while it was being read, and nothing was committed. Write files elsewhere "
           "and then move them in, or give the STREAM a 'min_age'.",
           path);
    }
    if (now && entry.etag.empty())
      entry.checksum = ChecksumOfEnds(*store().Open(path), entry.size_bytes);
    // A file whose parts were read under two epochs is recorded without an epoch.
    const std::optional<SeenFile> before = FindSeen(path);
    if (!before || before->is_passed || before->epoch == EpochOf(path)) entry.epoch = EpochOf(path);
  }
  return entries;
}

// Counting the files that are gone visits the whole log, so it waits until enough can have gone.
bool FileInput::MayHaveMuchToForget() {
  if (streams_.empty()) return false;
  size_t removed = 0;
  for (const auto& listing : queue_.listings()) removed += listing->removed;
  const size_t total = offset_.log().size();
  if (!IsWorthForgetting(removed_at_count_ ? offset_.gone() + removed - *removed_at_count_ : total,
                         total))
    return false;
  removed_at_count_ = removed;
  return true;
}

Offset FileInput::Commit(const cdc::UncommittedWrite& write, table::PendingFiles& pending) {
  SeenFiles entries = EntriesOfChosen();
  for (const auto& [path, entry] : queue_.moved) {
    if (!entry.is_passed && !offset_.Find(path)) entries.emplace(path, entry);
  }
  min_files_ = 1;
  const IsListed is_listed = std::bind_front(&FileQueue::IsListed, &queue_);
  return made_ = offset_.Commit(store(), std::move(entries), path_states_,
                                MayHaveMuchToForget() ? is_listed : nullptr, *write.table, pending);
}

PassedInput FileInput::PassWith(SeenFiles entries, PathStates paths) {
  entries.insert(unwanted_.begin(), unwanted_.end());
  for (const auto& [path, entry] : queue_.moved) {
    if (entry.is_passed && !streams_.empty() && !offset_.Find(path)) entries.emplace(path, entry);
  }
  return offset_.Pass(entries, std::move(paths), [&](const std::string& path) -> PassedFiles& {
    return StreamOf(path).source->passed();
  });
}

std::optional<PassedInput> FileInput::Pass(const cdc::UncommittedWrite&) {
  // The files that are ahead of the offset are all written again with each batch.
  constexpr size_t kMaxAhead = 1'000;
  if (rank_ && !chosen_.empty()) return std::nullopt;
  if (offset_.ahead() >= kMaxAhead) return std::nullopt;
  min_files_ = 1;
  return PassWith(EntriesOfChosen(), path_states_);
}

PassedInput FileInput::PassedWithoutBatch() { return PassWith({}, {}); }

bool FileInput::WaitForColumns() {
  if (!lacks_columns_) return false;
  min_files_ = 2 * std::max<size_t>(chosen_.size(), 1);
  return true;
}

void FileInput::PutBack() {
  for (const ListedFile* file : std::exchange(queue_.files, {}))
    queue_.Defer(file->path, INT64_MAX);
}

std::optional<std::string> FileInput::FindUnreadIn(const Offset& other) {
  FileOffset theirs;
  theirs.Load(store(), other, {});
  Refill();
  const std::deque<const ListedFile*>& unread = queue_.files;
  const auto found = std::ranges::find_if(
      unread, [&](const ListedFile* file) { return theirs.Find(file->path).has_value(); });
  std::optional<std::string> path =
      found != unread.end() ? std::optional("'" + (*found)->path + "'") : std::nullopt;
  Rewind();
  return path;
}

void FileInput::Measure(Backlog& backlog) {
  Refill();
  for (const ListedFile* file : queue_.files) {
    const std::optional<Growth> growth = Unread(*file);
    if (!growth) continue;
    const std::optional<SeenFile> seen_file =
        growth->next.tail ? FindSeen(file->path) : std::nullopt;
    ++backlog.files;
    backlog.bytes +=
        static_cast<int64_t>(file->size_bytes - (seen_file ? seen_file->size_bytes : 0));
    backlog.AddTimestamp(file->modified_ms);
  }
}

std::optional<std::string> FileInput::FindLost(bool) {
  Refill();
  if (!offset_.forgotten().empty()) return "some of the files that it has read are gone";
  SeenFiles seen_files = offset_.log().All();
  for (const auto& [path, entry] : queue_.moved) {
    if (!entry.is_passed) seen_files.emplace(path, entry);
  }
  for (const auto& [path, seen_file] : seen_files) {
    const auto has_moved_here = [&](const auto& other) {
      return IsSameEntry(other.second, seen_file) && queue_.IsListed(other.first);
    };
    if (!queue_.IsListed(path)) {
      if (std::ranges::any_of(seen_files, has_moved_here)) continue;
      return Format("'{}' is gone", path);
    }
    if (!seen_file.epoch && EpochOf(path) > 0)
      return Format("it is not known under which 'epoch' '{}' was read", path);
    const files::File& file = *queue_.listings()[queue_.StreamOf(path)]->Find(path);
    if (seen_file.is_reread || !(seen_file.tail ? HasOnlyGrown(*store().Open(path), seen_file)
                                                : IsUnchanged(file, seen_file)))
      return Format("'{}' has changed", path);
    if (StreamOf(path).IsUnderMinAge(file))
      return Format("'{}' is younger than the 'min_age'", path);
  }
  return std::nullopt;
}

}  // namespace tarn::pipeline
