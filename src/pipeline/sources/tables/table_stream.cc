#include "pipeline/sources/tables/table_stream.h"

#include "base/text.h"
#include "base/time.h"
#include "engine/changes/feed.h"
#include "engine/commit/row_mapping.h"
#include "engine/duck/query/query.h"
#include "engine/scan/scan.h"
#include "format/table/history/versions.h"
#include "format/table/uncommitted_table.h"

namespace tarn::pipeline {
namespace {

constexpr const char* kAdvice =
    "To start again from its rows as they are, run with --full-refresh.";

uint64_t BytesOf(const table::CommitRows& commit) {
  uint64_t bytes = 0;
  for (const auto* side : {&commit.added, &commit.removed}) {
    for (const auto& [file, only] : *side)
      bytes += only ? file->size_bytes / std::max<int64_t>(file->row_count, 1) * only->size()
                    : file->size_bytes;
  }
  for (const table::LiveFilePtr& file : commit.change_files) bytes += file->size_bytes;
  return bytes;
}

}  // namespace

TableStream::TableStream(ClientContext& context, const Stream& stream, table::TablePtr table,
                         const Value& options, const TableOffsets& offsets)
    : context_(context),
      stream_(stream),
      table_(std::move(table)),
      committed_(table::UncommittedTable::Committed(table_)),
      label_(stream.call.is_feed ? Format("CHANGES({})", AsText(table_->name()))
                                 : AsText(table_->name())),
      ancestry_(table::Ancestry(*committed_, committed_->current())) {
  const OptionMap rules = sql::EvaluatedOptions::Texts(options);
  CheckOptionKeys(rules, {"on_error", "on_change", "max_bytes"}, "a table's STREAM");
  max_bytes_ = MaxBatchBytes(rules);
  quarantines_ = FindWord(rules, "on_error", {"fail", "quarantine"}) == "quarantine";
  on_change_ =
      FindChoice<OnChange>(rules, "on_change",
                           {{"fail", kFail}, {"skip", kSkipRows}, {"skip_commits", kSkipCommit}})
          .value_or(kFail);
  if (stream.call.is_feed && rules.contains("on_change"))
    Fail(sqlstate::kBadParameter,
         "A STREAM of CHANGES gives every change, so it takes no 'on_change'");
  for (const auto& [label, offset] : offsets) {
    if (label != label_ && (offset.uuid != table_->uuid() || offset_)) continue;
    offset_ = offset;
    stored_label_ = label;
  }
}

size_t TableStream::FirstUnread() const {
  if (!offset_) return ancestry_.empty() ? 0 : ancestry_.size() - 1;
  const TableOffset& at = *offset_;
  if (at.uuid != table_->uuid())
    Fail(sqlstate::kBadState,
         "{} is not the table that the flow has been reading, which has been dropped. {}",
         table_->name(), kAdvice);
  if (const std::optional<size_t> first = at.FirstUnread(ancestry_)) return *first;
  Fail(sqlstate::kBadState,
       "The flow has read {} up to version {}, which has since expired, or been rolled back or "
       "replaced. {} {}",
       table_->name(), at.label, table::DescribeVersions(*committed_), kAdvice);
}

table::CommitRows TableStream::RowsOf(size_t position) const {
  const table::Table& table = *committed_;
  const table::Version& version = *ancestry_[position];
  if (!offset_) return {table::DiffRows(table, nullptr, version, table.schema()), version};
  const table::VersionRecord record = table.history().RecordOf(version);
  if (record.replaces)
    Fail(sqlstate::kBadState, "{} was replaced at version {}. {}", table.name(),
         table::Label(version), kAdvice);
  if (!record.changes_rows) return {{}, version};
  if (position == 0 && !version.is_first &&
      (!stream_.call.is_feed || table.history().ChangeFiles(version, {}).empty())) {
    Fail(sqlstate::kBadState,
         "What version {} did to {} is unknown, because the version before it has expired. {}",
         table::Label(version), table.name(), kAdvice);
  }
  const table::Version* before = position == 0 ? nullptr : ancestry_[position - 1];
  if (stream_.call.is_feed) return table::RowsOfCommit(table, before, version, table.schema());
  table::CommitRows commit{table::DiffRows(table, before, version, table.schema()), version};
  if (commit.removed.empty()) return commit;
  if (on_change_ == kFail) {
    Fail(sqlstate::kBadState,
         "Version {1} of {0} changed or deleted rows, and STREAM({0}) gives only those that are "
         "appended. STREAM(CHANGES({0})) gives every change, and 'on_change' = 'skip' passes over "
         "updates and deletes.",
         table.name(), table::Label(version));
  }
  if (on_change_ == kSkipCommit) return {{}, version};
  return {{.added = InsertedBy(commit, record)}, version};
}

std::vector<table::FileRows> TableStream::InsertedBy(const table::CommitRows& commit,
                                                     const table::VersionRecord& record) const {
  for (const std::string& command : {record.operation, record.command}) {
    if (command == "UPDATE" || command == "DELETE") return {};
  }
  if (auto inserted = engine::FindInserted(context_, *committed_, commit))
    return std::move(*inserted);
  Fail(sqlstate::kBadState,
       "Version {} of {} both removed and added rows. The table has neither row ids nor a primary "
       "key, so the rows that it inserted cannot be told from those that it updated. To pass over "
       "such a commit whole, give 'on_change' = 'skip_commits'.",
       table::Label(commit.version), committed_->name());
}

void TableStream::Bind(table::ChangePlan plan) const {
  auto& rows = StreamBindings::Of(context_).by_stream[&stream_].rows;
  if (!stream_.call.is_feed) {
    const engine::ScanSpecPtr scan = engine::ScanNothing(*table_, plan.schema);
    for (const table::CommitRows& commit : plan.commits)
      std::ranges::move(engine::Untagged(commit.added), std::back_inserter(scan->files));
    // The lambda holds the table, so that the table's files can still be read.
    rows = [scan, table = table_](const auto&, const std::string& alias) {
      return engine::ScanRef(scan, alias);
    };
    return;
  }
  const auto& given = stream_.call.feed_options;
  const sql::EvaluatedOptions options(given ? duck::Evaluate(context_, given->Copy()) : Value(),
                                      {"include_metadata_columns", "identifier_columns"},
                                      "CHANGES in a STREAM");
  rows = [&context = context_, table = table_, plan = std::move(plan),
          feed = sql::FeedOptionsOf(options)](const auto&, const std::string& alias) {
    return engine::FeedRef(context, table, plan, feed, alias);
  };
}

void TableStream::Choose(TableOffsets& offsets, uint64_t max_bytes, BatchPlan& batch) const {
  constexpr size_t kMaxCommits = 1'000;
  table::ChangePlan plan{table_->schema()};
  const int earlier = offset_ ? offset_->commits : 0;
  size_t next = FirstUnread();
  for (uint64_t bytes = 0;
       next < ancestry_.size() && bytes < max_bytes && plan.commits.size() < kMaxCommits; ++next) {
    table::CommitRows& commit = plan.commits.emplace_back(RowsOf(next));
    commit.ordinal = static_cast<int>(plan.commits.size()) - 1;
    commit.earlier = earlier;
    const uint64_t commit_bytes = BytesOf(commit);
    bytes += commit_bytes;
    batch.size.bytes += static_cast<int64_t>(commit_bytes);
    batch.size.AddTimestamp(commit.version.timestamp_ms);
  }
  batch.is_new |= !plan.commits.empty() || !offset_;
  batch.has_more |= next < ancestry_.size();
  batch.quarantines |= quarantines_;
  TableOffset& reached = offsets[label_] = offset_.value_or(
      TableOffset{.uuid = table_->uuid(), .version_id = TableOffset::kBeforeFirst});
  if (!plan.commits.empty()) {
    const table::Version& last = plan.commits.back().version;
    reached = {.uuid = table_->uuid(),
               .version_id = last.id,
               .label = table::Label(last),
               .commits = earlier + static_cast<int>(plan.commits.size()),
               .columns = reached.columns};
  }

  Bind(std::move(plan));
}

bool TableStream::IsFarAheadOf(const TableOffsets& committed) const {
  constexpr size_t kMaxVersions = 1'000;
  const auto stored = committed.find(label_);
  const std::optional<size_t> first =
      stored != committed.end() ? stored->second.FirstUnread(ancestry_) : std::nullopt;
  if (!first) return true;
  return *first < ancestry_.size() &&
         (ancestry_.size() - *first >= kMaxVersions ||
          ancestry_.back()->timestamp_ms - ancestry_[*first]->timestamp_ms > kMillisPerDay);
}

void TableStream::Measure(Backlog& backlog) const {
  for (size_t i = FirstUnread(); i < ancestry_.size(); ++i) {
    if (offset_ && !committed_->history().RecordOf(*ancestry_[i]).changes_rows) continue;
    ++backlog.versions;
    backlog.AddTimestamp(ancestry_[i]->timestamp_ms);
  }
}

bool TableStream::HasLost(bool needs_history) const {
  if (!offset_) return false;
  if (stream_.call.is_feed) return needs_history || offset_->uuid != table_->uuid();
  if (on_change_ != kFail) return true;
  try {
    for (size_t i = FirstUnread(); i < ancestry_.size(); ++i) RowsOf(i);
    return false;
  } catch (const Error& error) {
    if (error.sqlstate() != sqlstate::kBadState) throw;
    return true;
  }
}

}  // namespace tarn::pipeline
