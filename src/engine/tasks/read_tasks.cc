#include "engine/tasks/read_tasks.h"

#include <duckdb/optimizer/optimizer.hpp>

#include "engine/changes/feed.h"
#include "engine/scan/file_list.h"

namespace tarn::engine {
namespace {

using dd::LogicalOperatorType;

double BytesOf(const table::FileRows& rows) { return rows.file->size_bytes; }

double BytesOfCommit(const table::CommitRows& commit) {
  double bytes = 0;
  for (const table::FileRows& rows : commit.removed) bytes += BytesOf(rows);
  for (const table::FileRows& rows : commit.added) bytes += BytesOf(rows);
  for (const table::LiveFilePtr& file : commit.change_files) bytes += file->size_bytes;
  return bytes;
}

// Rows of one commit can pair up or cancel, so a commit is split by file only if it just adds rows
// or just removes them.
std::vector<table::CommitRows> Pieces(const table::ChangePlan& plan) {
  std::vector<table::CommitRows> pieces;
  for (const table::CommitRows& commit : plan.commits) {
    if (commit.added.empty() == commit.removed.empty()) {
      pieces.push_back(commit);
      continue;
    }
    const table::CommitRows bare{{}, commit.version, commit.ordinal, {}, commit.earlier};
    for (const table::FileRows& rows : commit.added) pieces.emplace_back(bare).added = {rows};
    for (const table::FileRows& rows : commit.removed) pieces.emplace_back(bare).removed = {rows};
  }
  return pieces;
}

std::vector<Serializer> SplitFeed(ClientContext& context, const Feed& feed, size_t count) {
  std::vector<Serializer> tasks;
  for (std::vector<table::CommitRows>& run :
       SplitByWeight(Pieces(feed.plan), count, BytesOfCommit)) {
    for (int ordinal = 0; table::CommitRows& commit : run) {
      commit.earlier += commit.ordinal - ordinal;
      commit.ordinal = ordinal++;
    }
    Serializer& task = tasks.emplace_back(BeginTask(context, TaskKind::kFeed, *feed.table));
    task(table::ChangePlan{feed.plan.schema, std::move(run)}, feed.columns, feed.included);
  }
  return tasks;
}

}  // namespace

void FailUnsplittable() {
  Fail(
      sqlstate::kUnsupported,
      "To be split into tasks, a query must read one Iceberg or Delta table, or one CHANGES, a row "
      "at a time: no view, join, subquery, grouping, window, order, sample or limit");
}

std::vector<Serializer> SplitRelation(ClientContext& context, dd::Binder& binder,
                                      dd::unique_ptr<dd::LogicalOperator> plan, size_t count) {
  if (plan->type != LogicalOperatorType::LOGICAL_PROJECTION) FailUnsplittable();
  const dd::LogicalOperator* leaf = plan->children[0].get();
  if (leaf->type == LogicalOperatorType::LOGICAL_FILTER) leaf = leaf->children[0].get();
  if (const Feed* feed = FeedOf(*leaf)) return SplitFeed(context, *feed, count);
  const FileList* list = FileListOf(*leaf);
  if (list == nullptr || !list->spec()->source) FailUnsplittable();
  const ScanSpecPtr spec = list->spec();

  // The optimiser narrows the list, or drops the scan if no row can pass.
  plan = dd::Optimizer(binder, context).Optimize(std::move(plan));
  for (leaf = plan.get(); !leaf->children.empty();) leaf = leaf->children[0].get();
  std::vector<table::FileRows> files;
  if (leaf->type != LogicalOperatorType::LOGICAL_EMPTY_RESULT) {
    list = FileListOf(*leaf);
    if (list == nullptr) FailUnsplittable();
    for (const ScanFile& file : list->Listed()) files.push_back(file.rows);
  }
  std::vector<Serializer> tasks;
  for (const std::vector<table::FileRows>& run : SplitByWeight(std::move(files), count, BytesOf)) {
    Serializer& task =
        tasks.emplace_back(BeginTask(context, TaskKind::kScan, *spec->source->table));
    task(spec->columns, spec->hidden, run);
  }
  return tasks;
}

TableRefPtr PartOfRelation(Task& task) {
  if (task.kind == TaskKind::kFeed) {
    auto feed = dd::make_shared_ptr<Feed>();
    feed->table = task.table;
    task.rest(feed->plan, feed->columns, feed->included);
    return FeedRef(std::move(feed), "part");
  }
  if (task.kind != TaskKind::kScan) Fail(sqlstate::kBadParameter, "This task gives no rows");
  const ScanSpecPtr spec = EmptyScan(*task.table);
  task.rest(spec->columns, spec->hidden);
  spec->files = Untagged(task.rest.Next<std::vector<table::FileRows>>());
  return ScanRef(spec, "part");
}

}  // namespace tarn::engine
