#pragma once

#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/json.h"
#include "catalog/catalog.h"
#include "catalog/rest/tokens.h"

namespace tarn::catalog::rest {

struct Call {
  std::string method;
  std::string route;  // as the OpenAPI document has it, after "/v1/{prefix}"
  TableName name;     // fills the route in
  Json body;
  std::string query;
  bool is_repeatable = false;  // though it is not a read
  std::string token;           // a table's own, which is tried first
};

// The requests of one REST catalog. The first fetches its configuration. Thread-safe.
class Client {
 public:
  Client(const std::string& catalog, const table::Properties& options);

  // The options, between the server's defaults and its overrides.
  const table::Properties& settings() { return config().settings; }
  // What CREATE CATALOG said.
  const table::Properties& options() const { return options_; }
  bool Offers(const std::string& method, const std::string& route);

  // Repeats it while the fault may pass, unless it may have changed something.
  http::HttpReply Send(const Call& call);
  // The body of its reply; nothing if that is a 404.
  std::optional<Json> Fetch(const Call& call);
  // The elements of `member` on all pages; none after a 404.
  std::vector<Json> List(Call call, const char* member);

  // The body of a good reply. Any other is thrown.
  Json Read(const Call& call, const http::Reply& reply);
  [[noreturn]] void FailReply(const Call& call, const http::Reply& reply);
  std::string Describe(const http::Reply& reply);

  // As in a path or a query.
  std::string Encode(const std::string& ns);
  void Hide(const std::string& secret) { tokens_.Hide(secret); }

 private:
  struct Config {
    table::Properties settings;
    std::set<std::string> endpoints;  // empty if the server does not say
  };

  const Config& config();
  std::string UrlOf(const Call& call);
  http::HttpReply SendTo(const std::string& url, const Call& call);

  const std::string catalog_;
  const table::Properties options_;
  Tokens tokens_;
  std::mutex mutex_;
  std::optional<Config> config_;
};

}  // namespace tarn::catalog::rest
