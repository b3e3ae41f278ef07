#pragma once

#include "frontend/cli/log.h"
#include "frontend/monitor/monitor.h"

namespace tarn::cli {

// The command-line arguments of `tarn serve`.
struct ServeOptions {
  server::ServerOptions server;
  std::string password_file;
  std::vector<std::string> allowed;  // The folders that --allow names.
  std::optional<monitor::ListenAddress> listen;
};

// Runs the server until SIGINT or SIGTERM arrives.
void Serve(DatabaseOptions database, ServeOptions options, const Logger& log);

}  // namespace tarn::cli
