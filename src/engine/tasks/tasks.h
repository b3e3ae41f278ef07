#pragma once

#include <optional>
#include <span>

#include "engine/duck/duckdb.h"
#include "format/table/serialization.h"
#include "tarn/workers.h"

// Tasks are serialized units of work that a driver sends to worker processes. A task holds all that
// it needs except the table's files. It writes only files with new names and commits nothing, so
// running it twice leaves only orphan files.
namespace tarn::engine {

// What a task does: read part of a table or of a change feed, compact files, or apply AUTO CDC
// events.
enum class TaskKind : uint8_t { kScan, kFeed, kCompact, kApply };

// The session's workers. If there are none, the session does all its work itself.
std::optional<Workers>& WorkersOf(ClientContext& context);

// Serializes the header of a task about `table`. The caller appends what the task's kind needs.
Serializer BeginTask(ClientContext& context, TaskKind kind, const table::TableDefinition& table);

// A task as a worker sees it, after its header has been read.
struct Task {
  TaskKind kind;
  table::TableDefinitionPtr table;
  Deserializer rest;  // What the driver appended to the header.
};

// Reads a task's header, and gives the session the task's time zone and storage credentials.
// `bytes` must outlive the result.
Task OpenTask(ClientContext& context, std::string_view bytes);

// Runs `work` on a worker, and serializes the reply: the result and the files written, or else the
// error. An error that is the worker's own, such as a full disk, is thrown instead.
std::string ReplyTo(storage::ObjectStore& store,
                    const std::function<std::string(table::PendingFiles&)>& work);

// Runs `tasks` on the session's workers, and returns the result of each task's `work`. The files
// that the tasks wrote are added to `pending`, even if some task's error is then thrown.
std::vector<std::string> RunTasks(ClientContext& context, const std::vector<std::string>& tasks,
                                  table::PendingFiles& pending);

// Splits `items`, in order, into between 1 and `count` runs of about equal weight.
template <typename Item, typename Weigh>
std::vector<std::vector<Item>> SplitByWeight(std::vector<Item> items, size_t count,
                                             const Weigh& weigh) {
  double total = 0;
  for (const Item& item : items) total += weigh(item) + 1;
  std::vector<std::vector<Item>> runs(1);
  double assigned = 0;
  for (Item& item : items) {
    const double weight = weigh(item) + 1;
    if (!runs.back().empty() && (assigned + weight / 2) * count > total * runs.size())
      runs.emplace_back();
    assigned += weight;
    runs.back().push_back(std::move(item));
  }
  return runs;
}

}  // namespace tarn::engine
