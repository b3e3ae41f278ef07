#pragma once

#include "frontend/cli/log.h"
#include "frontend/monitor/monitor.h"

namespace tarn::cli {

// Starts the monitor that --listen asks for, and logs its address. Returns null without an address.
inline std::unique_ptr<monitor::Monitor> Listen(
    const std::optional<monitor::ListenAddress>& address,
    std::function<monitor::Snapshot()> snapshot, const Logger& log) {
  if (!address) return nullptr;
  auto started = std::make_unique<monitor::Monitor>(*address, std::move(snapshot));
  log.Info("The status page is at " + started->url(),
           {{"event", JsonString("monitoring")}, {"url", JsonString(started->url())}});
  return started;
}

}  // namespace tarn::cli
