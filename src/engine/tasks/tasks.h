#pragma once

#include <optional>
#include <span>

#include "engine/duck/duckdb.h"
#include "format/table/serialization.h"
#include "tarn/workers.h"

// Work that other processes do. A task holds all that it needs but the table's files. It writes
// only files with new names and commits nothing, so a second run of it leaves only litter.
namespace tarn::engine {

enum class TaskKind : uint8_t { kScan, kFeed, kCompact, kApply };

std::optional<Workers>& WorkersOf(ClientContext& context);

// The start of a task about `table`. The rest is up to its kind.
Serializer BeginTask(ClientContext& context, TaskKind kind, const table::TableDefinition& table);

struct Task {
  TaskKind kind;
  table::TableDefinitionPtr table;
  Deserializer rest;
};

// The session takes on the task's time zone and storage keys.
Task OpenTask(ClientContext& context, std::string_view bytes);

// A worker's reply: what `work` gives, or the fault that it found in the data.
std::string ReplyTo(storage::ObjectStore& store,
                    const std::function<std::string(table::PendingFiles&)>& work);

// Has the session's workers run `tasks`, and gives what each one's work gave. Their files join
// `pending`, even if it throws for one of them.
std::vector<std::string> RunTasks(ClientContext& context, const std::vector<std::string>& tasks,
                                  table::PendingFiles& pending);

// Cuts `items` into between 1 and `count` runs of about equal weight.
template <typename Item, typename Weigh>
std::vector<std::vector<Item>> Deal(std::vector<Item> items, size_t count, const Weigh& weigh) {
  double total = 0;
  for (const Item& item : items) total += weigh(item) + 1;
  std::vector<std::vector<Item>> runs(1);
  double dealt = 0;
  for (Item& item : items) {
    const double weight = weigh(item) + 1;
    if (!runs.back().empty() && (dealt + weight / 2) * count > total * runs.size())
      runs.emplace_back();
    dealt += weight;
    runs.back().push_back(std::move(item));
  }
  return runs;
}

}  // namespace tarn::engine
