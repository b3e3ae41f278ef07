#pragma once

#include "frontend/cli/log.h"
#include "frontend/server/server.h"

namespace tarn::cli {

struct ServeOptions {
  server::Options server;
  std::string password_file;
  std::vector<std::string> allowed;
};

// Until SIGINT or SIGTERM.
void Serve(DatabaseOptions database, ServeOptions options, const Log& log);

}  // namespace tarn::cli
