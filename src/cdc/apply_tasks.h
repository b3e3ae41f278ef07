#pragma once

#include "cdc/counts.h"
#include "cdc/lookup/locate.h"
#include "engine/tasks/tasks.h"

// What a worker needs to apply one range of keys.
namespace tarn::cdc {

TARN_SERIALIZABLE(Counts, events, stale, inserted, updated, deleted, ties, tied_deletes, incomplete,
                  skipped)

// All of it but its table.
void SerializeTarget(Serializer& out, const Target& target);
Target DeserializeTarget(engine::Task& task);

struct ShippedEvents {
  std::string path;
  table::Predicate keys;  // true of every row that has one of their keys
};

// Events go by way of a file beside the table, since they may not fit in memory.
ShippedEvents WriteEvents(storage::ObjectStore& store, const Target& target,
                          const dd::ColumnDataCollection& events, table::PendingFiles& scratch);
Events ReadEvents(ClientContext& context, const Target& target, const std::string& path);

}  // namespace tarn::cdc
