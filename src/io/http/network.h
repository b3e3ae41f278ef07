#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Single requests to other machines. Nothing here retries, or throws for what a server did.
namespace tarn::http {

struct Reply {
  int status = 0;  // 0 if no whole reply came, and `message` then says why
  std::string message;
  std::map<std::string, std::string> headers;  // by name in lower case
  std::string body;

  bool is_ok() const { return status >= 200 && status < 300; }
  // Whether the request may have taken effect, or may yet, though this does not say so.
  bool is_unclear() const { return status == 0 || status == 408 || status >= 500; }
};

struct HttpRequest {
  bool only_reads() const { return method == "GET" || method == "HEAD"; }

  std::string method;
  std::string url;
  std::vector<std::string> headers;  // whole lines
  std::string body;
};

struct HttpReply : Reply {
  bool was_sent = true;  // false if no connection could be made
};

struct S3Keys {
  std::string id;
  std::string secret;
  std::string token;
};

// How S3 is to encrypt the objects that it is sent.
struct S3Encryption {
  enum Type : uint8_t { kBucketDefault, kS3, kKms, kDoubleKms, kCustomerKey };

  Type type = kBucketDefault;
  std::string key;  // the id of a KMS key, or the customer's own key in base64
};

// Whatever is left empty comes from the AWS SDK's usual settings.
struct S3Access {
  std::string endpoint;
  std::string region;
  std::optional<bool> is_path_style;
  S3Keys keys;
  S3Encryption encryption;
  bool may_delete = true;
};

struct S3Request {
  enum Verb : uint8_t { kGet, kHead, kPut, kDelete, kList, kBegin, kPutPart, kComplete, kAbort };

  Verb verb = kGet;
  std::string bucket;
  std::string key;  // or the prefix of a listing

  std::string range;
  std::string if_match;
  bool only_if_absent = false;
  std::string mark;  // kept with the object, and given back by kHead
  std::string_view body;

  std::string upload;
  int part = 0;
  std::vector<std::string> part_tags;

  bool is_one_level = false;
  int most_keys = 0;  // 0 for as many as the server gives
  std::string page;
};

struct S3Object {
  std::string key;  // a folder's ends with a slash
  uint64_t size_bytes = 0;
  int64_t modified_ms = 0;
  std::string tag;
};

struct S3Reply : Reply {
  std::string code;  // as in "NoSuchKey"
  bool was_signed = true;
  S3Object object;  // its size is that of the whole object, whatever the range
  uint64_t first_byte = 0;
  std::string mark;
  std::string upload;
  std::vector<S3Object> listed;  // with their keys percent-encoded, if `is_encoded`
  bool is_encoded = false;
  std::optional<std::string> next_page;
};

// Thread-safe.
class Network {
 public:
  virtual ~Network() = default;

  // A request fails once nothing has moved for `timeout_ms`.
  virtual HttpReply Send(const HttpRequest& request, int64_t timeout_ms) = 0;
  virtual S3Reply Send(const S3Access& access, const S3Request& request, int64_t timeout_ms) = 0;
};

}  // namespace tarn::http

// All that the transport library exports.
extern "C" tarn::http::Network* TarnNetwork();
