#include "connector/kafka/registry.h"

#include "base/text.h"
#include "base/time.h"
#include "catalog/options.h"
#include "io/http/client.h"

namespace tarn::connector::kafka {

Registry::Registry(OptionMap options)
    : options_(std::move(options)), url_(options_.at("schema_registry")) {
  catalog::CheckUrl("schema_registry", url_);
  while (url_.ends_with('/')) url_.pop_back();
}

// Returns nothing only if the registry itself says that it has no such schema. Any other 404 is
// more likely from a wrong address, and must not make records look bad.
std::optional<Json> Registry::Fetch(const std::string& path, const Patience& patience) const {
  constexpr int kNoSuchSchema = 40'403;
  http::HttpRequest request{
      .method = "GET",
      .url = url_ + path,
      .headers = {"Accept: application/vnd.schemaregistry.v1+json, application/json"}};
  std::vector<std::string> secrets;
  if (const std::optional<std::string> user = FindText(options_, "schema_registry_user")) {
    secrets = {catalog::ReadSecret(options_, "schema_registry_password")};
    secrets.push_back(ToBase64(*user + ":" + secrets[0]));
    request.headers.push_back("Authorization: Basic " + secrets[1]);
  }
  const int64_t start_ms = NowMillis();
  for (int attempt = 1;; ++attempt) {
    const http::HttpReply reply = http::Send(request);
    Json code = {{"error_code", nullptr}};
    const bool is_json = ExtractJsonScalars(reply.body, code);
    if (reply.is_ok() && is_json) return ParseJson(reply.body);
    if (is_json && code["error_code"] == kNoSuchSchema) return std::nullopt;
    if (!http::Retries::IsRetryable(reply) || NowMillis() - start_ms >= patience.millis) {
      Fail(reply.status == 401 || reply.status == 403 ? sqlstate::kPermission
                                                      : sqlstate::kConnectionFailed,
           "Cannot read the schema registry at {}: {}", request.url,
           reply.status == 0
               ? reply.message
               : Format("HTTP {} {}", reply.status, http::Redact(reply.body, secrets)));
    }
    BackOff(attempt, 0, patience.is_stopped);
    if (patience.is_stopped && patience.is_stopped())
      Fail(sqlstate::kCancelled, "The wait for {} was stopped", url_);
  }
}

void Registry::AddTexts(const Json& schema, std::set<std::string>& seen, RegisteredSchema& out,
                        const Patience& patience) const {
  constexpr size_t kMaxReferences = 1'000;
  for (const Json& reference : ArrayMember(schema, "references")) {
    // A version that has been deleted can still be referred to.
    const std::string path = Format("/subjects/{}/versions/{}?deleted=true",
                                    http::PercentEncode(Get<std::string>(reference, "subject")),
                                    Get<int>(reference, "version"));
    if (!seen.insert(path).second) continue;
    if (seen.size() > kMaxReferences)
      Fail(sqlstate::kLimit, "A schema refers to more than {} others", kMaxReferences);
    const std::optional<Json> other = Fetch(path, patience);
    if (!other)
      Fail(sqlstate::kConnectionFailed, "{} lacks {}, which a schema refers to", url_, path);
    AddTexts(*other, seen, out, patience);
  }
  out.texts.push_back(Get<std::string>(schema, "schema"));
}

std::shared_ptr<const RegisteredSchema> Registry::Find(uint32_t id, const Patience& patience) {
  std::unique_lock lock(mutex_);
  if (const auto known = schemas_.find(id); known != schemas_.end()) return known->second;
  lock.unlock();
  const std::optional<Json> json =
      id <= INT32_MAX ? Fetch(Format("/schemas/ids/{}", id), patience) : std::nullopt;
  if (!json) return nullptr;
  RegisteredSchema schema{.kind = GetOptional<std::string>(*json, "schemaType").value_or("AVRO")};
  std::set<std::string> seen;
  InFile(url_, [&] { AddTexts(*json, seen, schema, patience); });
  lock.lock();
  return schemas_[id] = std::make_shared<RegisteredSchema>(std::move(schema));
}

}  // namespace tarn::connector::kafka
