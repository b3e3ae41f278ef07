#pragma once

#include "cdc/counts.h"
#include "cdc/lookup/locate.h"
#include "engine/tasks/tasks.h"

// Serializes what a worker needs to apply one range of keys.
namespace tarn::cdc {

TARN_SERIALIZABLE(Counts, events, stale, inserted, updated, deleted, ties, tied_deletes, incomplete,
                  skipped)

// Serializes all of a target but its table, which the task itself carries.
void SerializeTarget(Serializer& out, const Target& target);
Target DeserializeTarget(engine::Task& task);

// A file of events that has been written for a worker.
struct ShippedEvents {
  std::string path;
  table::Predicate keys;  // True of every row that has one of the events' keys.
};

// Events reach a worker through a file in the table's state folder, since they may not fit in
// memory.
ShippedEvents WriteEvents(storage::ObjectStore& store, const Target& target,
                          const dd::ColumnDataCollection& events, table::PendingFiles& scratch);
Events ReadEvents(ClientContext& context, const Target& target, const std::string& path);

}  // namespace tarn::cdc
