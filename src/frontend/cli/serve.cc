#include "frontend/cli/serve.h"

#include "base/error.h"
#include "frontend/cli/input.h"
#include "frontend/cli/listen.h"
#include "frontend/cli/on_signal.h"

namespace tarn::cli {
namespace {

std::string ReadPassword(const std::string& file) {
  const std::string text = ReadFile(file);
  std::string password = text.substr(0, text.find_first_of("\r\n"));
  if (password.empty())
    Fail(sqlstate::kBadParameter, "The first line of '{}' is empty, and must be the password",
         file);
  return password;
}

}  // namespace

void Serve(DatabaseOptions database, ServeOptions options, const Logger& log) {
  std::signal(SIGPIPE, SIG_IGN);
  database.allowed_folders = options.allowed;
  if (!options.password_file.empty()) options.server.password = ReadPassword(options.password_file);
  options.server.on_refusal = [&](const std::string& address, const Error& error) {
    log.Warn(Format("{}: {}", address, error.message()),
             {{"client", JsonString(address)}, {"sqlstate", JsonString(error.sqlstate())}});
  };
  const Database opened(database);
  server::Server server(opened, options.server);
  const auto snapshot = [&] {
    return monitor::Snapshot{
        .title = database.warehouse, .database = opened.activity(), .server = server.activity()};
  };
  const auto monitor = Listen(options.listen, snapshot, log);
  const OnSignal stop({SIGINT, SIGTERM}, OnSignal::kOnce, [&] { server.Stop(); });
  if (!server.listener().is_loopback() && options.server.certificate_file.empty())
    log.Warn("Without --tls-cert and --tls-key, statements and rows cross the network in the clear",
             {});
  const std::string& host = options.server.host;
  const int port = server.listener().port();
  log.Info(Format("Serving '{}'{}. Connect with: psql -h {} -p {} lake", database.warehouse,
                  database.is_read_only ? ", read-only" : "", host, port),
           {{"event", JsonString("listening")},
            {"host", JsonString(host)},
            {"port", std::to_string(port)}});
  server.Run();
}

}  // namespace tarn::cli
