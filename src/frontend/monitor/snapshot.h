#pragma once

#include "frontend/server/server.h"
#include "tarn/pipeline.h"

namespace tarn::monitor {

// What a process shows of itself at one moment.
struct Snapshot {
  std::string title;
  DatabaseActivity database;
  std::vector<FlowState> flows;
  std::optional<Error>
      reload_error;  // Set if the pipeline's files did not load at the last reload.
  std::optional<server::ServerActivity> server;
};

// Returns the snapshot in Prometheus's text format. It has no error messages.
std::string ToMetrics(const Snapshot& snapshot);

// Returns the JSON that the status page draws. An error's message may quote a row, so without
// `shows_messages` the JSON has only each error's SQLSTATE.
std::string ToStatusJson(const Snapshot& snapshot, bool shows_messages);

}  // namespace tarn::monitor
