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

// One request to a REST catalog.
struct Call {
  std::string method;
  std::string route;  // The path template from the OpenAPI document, after "/v1/{prefix}".
  TableName name;     // Fills in the route's placeholders.
  Json body;
  std::string query;
  // The call may be retried after an unclear reply, though it is not a read.
  bool is_idempotent = false;
  // A token that the server issued for one table. It is tried before the catalog's token.
  std::string token;
};

// The HTTP client of one Iceberg REST catalog. It authenticates and retries requests, and fetches
// the server's configuration before the first request. Thread-safe.
class RestClient {
 public:
  RestClient(const std::string& catalog, const table::Properties& options);

  // The effective settings. The server's overrides beat the catalog's options, which beat the
  // server's defaults.
  const table::Properties& settings() { return config().settings; }
  // The options of CREATE CATALOG alone.
  const table::Properties& options() const { return options_; }
  // Whether the server has the endpoint. A server that lists no endpoints is assumed to have all
  // but HEAD requests and views.
  bool Supports(const std::string& method, const std::string& route);

  // Sends the call, and returns the last reply, even if that is an error. Transient errors are
  // retried, unless the call may have changed something and is not idempotent.
  http::HttpReply Send(const Call& call);
  // Sends the call, and returns the reply's body. Returns nothing for a 404, and fails for any
  // other error.
  std::optional<Json> Fetch(const Call& call);
  // Fetches every page of a listing, and returns the elements of the array `member`. Empty if the
  // first page is a 404.
  std::vector<Json> List(Call call, const char* member);

  // Parses the body of a successful reply. Fails for any other reply.
  Json Read(const Call& call, const http::Reply& reply);
  [[noreturn]] void FailReply(const Call& call, const http::Reply& reply);
  // The reply's status and error text for a message, with secrets redacted.
  std::string Describe(const http::Reply& reply);

  // Encodes a dotted namespace for a URL's path or query.
  std::string EncodeNamespace(const std::string& ns);
  // Keeps `secret` out of later error messages.
  void Hide(const std::string& secret) { tokens_.Hide(secret); }

 private:
  // The server's reply to GET /v1/config, merged with the catalog's options.
  struct Config {
    table::Properties settings;
    std::set<std::string> endpoints;  // Empty if the server does not list them.
  };

  const Config& config();
  std::string UrlOf(const Call& call);
  http::HttpReply SendTo(const std::string& url, const Call& call);

  const std::string catalog_;
  const table::Properties options_;
  TokenManager tokens_;
  std::mutex mutex_;
  std::optional<Config> config_;
};

}  // namespace tarn::catalog::rest
