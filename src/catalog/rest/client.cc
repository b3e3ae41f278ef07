#include "catalog/rest/client.h"

#include <utility>

#include "base/text.h"
#include "catalog/options.h"
#include "io/http/client.h"

namespace tarn::catalog::rest {
namespace {

std::string_view StateOf(int status) {
  switch (status) {
    case 400:
    case 422:
      return sqlstate::kBadParameter;
    case 401:
    case 419:
      return sqlstate::kBadPassword;
    case 403:
      return sqlstate::kPermission;
    case 404:
      return sqlstate::kNoObject;
    case 405:
    case 406:
    case 501:
      return sqlstate::kUnsupported;
    case 409:
      return sqlstate::kCommitConflict;
    default:
      return sqlstate::kIo;
  }
}

// Makes text from the server safe in a URL. The text should be percent-encoded already, so '%' and
// '/' are kept, but it might hold any character.
std::string KeepEncoding(std::string_view text) {
  std::string kept;
  for (const char c : text)
    kept += c == '%' || c == '/' ? std::string(1, c) : http::PercentEncode({&c, 1});
  return kept;
}

}  // namespace

RestClient::RestClient(const std::string& catalog, const table::Properties& options)
    : catalog_(catalog), options_(options), tokens_(catalog, options) {}

const RestClient::Config& RestClient::config() {
  const std::scoped_lock lock(mutex_);
  if (config_) return *config_;
  Call call{"GET", "/config"};
  if (options_.contains("warehouse"))
    call.query = "warehouse=" + http::PercentEncode(options_.at("warehouse"));
  const Json reply = Read(call, SendTo(options_.at("uri") + "/v1/config", call));
  Config config{StringMap(reply, "overrides")};
  config.settings.merge(StorageSettings(options_));
  config.settings.merge(table::Properties(options_));
  config.settings.merge(StringMap(reply, "defaults"));
  for (const Json& endpoint : ArrayMember(reply, "endpoints"))
    config.endpoints.insert(As<std::string>(endpoint, "endpoint"));
  return config_.emplace(std::move(config));
}

bool RestClient::Supports(const std::string& method, const std::string& route) {
  const std::set<std::string>& endpoints = config().endpoints;
  if (endpoints.empty()) return method != "HEAD" && route.find("/views") == std::string::npos;
  return endpoints.contains(method + " /v1/{prefix}" + route);
}

std::string RestClient::EncodeNamespace(const std::string& ns) {
  std::vector<std::string> parts = Split(ns, '.');
  for (std::string& part : parts) part = http::PercentEncode(part);
  const auto separator = settings().find("namespace-separator");
  return Join(parts, separator == settings().end() ? "%1F" : KeepEncoding(separator->second));
}

// The server's configuration cannot override 'uri', since the token would then go to that address.
std::string RestClient::UrlOf(const Call& call) {
  std::string url = options_.at("uri") + "/v1";
  if (const auto prefix = settings().find("prefix");
      prefix != settings().end() && !prefix->second.empty())
    url += "/" + KeepEncoding(prefix->second);
  for (const std::string& part : Split(call.route.substr(1), '/')) {
    url += "/" + (part == "{namespace}"   ? EncodeNamespace(call.name.ns)
                  : part.starts_with('{') ? http::PercentEncode(call.name.name)
                                          : part);
  }
  return url;
}

http::HttpReply RestClient::Send(const Call& call) { return SendTo(UrlOf(call), call); }

http::HttpReply RestClient::SendTo(const std::string& url, const Call& call) {
  http::HttpRequest request{call.method, call.query.empty() ? url : url + "?" + call.query};
  if (!call.body.is_null()) request.body = call.body.dump();
  bool has_own_token = !call.token.empty();
  bool has_renewed = false;
  for (http::Retries retries;;) {
    const std::string token = has_own_token ? call.token : tokens_.Current();
    if (HasControlCharacter(token))
      Fail(sqlstate::kBadPassword, "A token of catalog {} holds a control character", catalog_);
    request.headers = {"Accept: application/json", "Content-Type: application/json",
                       "X-Iceberg-Access-Delegation: vended-credentials"};
    if (!token.empty()) request.headers.push_back("Authorization: Bearer " + token);
    http::HttpReply reply = http::Send(request);
    if (StateOf(reply.status) == sqlstate::kBadPassword) {
      if (std::exchange(has_own_token, false)) continue;
      if (!std::exchange(has_renewed, true) && tokens_.Renew(token)) continue;
    }
    const bool is_harmless =
        request.only_reads() || call.is_idempotent || !reply.was_sent || !reply.is_ambiguous();
    if (!is_harmless || !http::Retries::IsRetryable(reply) || !retries.Wait(reply)) return reply;
  }
}

std::optional<Json> RestClient::Fetch(const Call& call) {
  const http::HttpReply reply = Send(call);
  return reply.status == 404 ? std::nullopt : std::optional(Read(call, reply));
}

std::vector<Json> RestClient::List(Call call, const char* member) {
  const std::string query = call.query.empty() ? "" : call.query + "&";
  std::vector<Json> elements;
  std::set<std::string> pages;
  // An empty page token asks for the first page, and tells the server that this client can page.
  for (std::string page; pages.insert(page).second;) {
    call.query = query + "pageToken=" + http::PercentEncode(page);
    const http::HttpReply sent = Send(call);
    if (sent.status == 404 && page.empty()) return {};
    const Json reply = Read(call, sent);
    for (const Json& element : ArrayMember(reply, member)) elements.push_back(element);
    page = GetOptional<std::string>(reply, "next-page-token").value_or("");
    if (page.empty()) return elements;
  }
  Fail(sqlstate::kIo, "Catalog {} gives the same page of its {} again and again", catalog_, member);
}

Json RestClient::Read(const Call& call, const http::Reply& reply) {
  if (!reply.is_ok()) FailReply(call, reply);
  try {
    return reply.body.empty() && call.method != "GET" ? Json::object() : ParseJson(reply.body);
  } catch (const Error&) {
    // The parser's error would quote the body, which may hold credentials.
    Fail(sqlstate::kIo, "Catalog {} at {} does not answer in JSON. Is it an Iceberg REST catalog?",
         catalog_, options_.at("uri"));
  }
}

std::string RestClient::Describe(const http::Reply& reply) {
  if (reply.status == 0) return reply.message;
  std::string message;
  try {
    message = Get<std::string>(Member(ParseJson(reply.body), "error"), "message");
  } catch (const Error&) {
    message = reply.body;
  }
  return std::string(Trim(Format("HTTP {} {}", reply.status, tokens_.Redact(message))));
}

void RestClient::FailReply(const Call& call, const http::Reply& reply) {
  const TableName& name = call.name;
  const std::string about =
      name.ns.empty() ? ""
                      : Format(" for {}{}{}", name.ns, name.name.empty() ? "" : ".", name.name);
  Fail(StateOf(reply.status), "Catalog {} at {} failed a request{}: {}", catalog_,
       options_.at("uri"), about, Describe(reply));
}

}  // namespace tarn::catalog::rest
