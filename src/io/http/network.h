#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The interface between Tarn and its transport library, which sends single HTTP and S3 requests.
// Nothing here retries, and a failed request is reported in its reply rather than thrown.
namespace tarn::http {

// The parts that HTTP and S3 replies share.
struct Reply {
  int status = 0;  // 0 if no complete reply arrived. `message` then says why.
  std::string message;
  std::map<std::string, std::string> headers;  // By name, in lower case.
  std::string body;

  bool is_ok() const { return status >= 200 && status < 300; }
  // Whether the request may have taken effect, or may still do so, although the reply is not a
  // success.
  bool is_ambiguous() const { return status == 0 || status == 408 || status >= 500; }
};

// A plain HTTP request, such as a call to a REST catalog.
struct HttpRequest {
  bool only_reads() const { return method == "GET" || method == "HEAD"; }

  std::string method;
  std::string url;
  std::vector<std::string> headers;  // Whole lines, as in "Accept: application/json".
  std::string body;
};

// The reply to an HttpRequest.
struct HttpReply : Reply {
  bool was_sent = true;  // False if no connection could be made.
};

// AWS credentials: an access key id, its secret, and a session token if they are temporary.
struct S3Keys {
  std::string id;
  std::string secret;
  std::string token;
};

// The server-side encryption to request for new objects.
struct S3Encryption {
  enum Type : uint8_t { kBucketDefault, kS3, kKms, kDoubleKms, kCustomerKey };

  Type type = kBucketDefault;
  std::string key;  // The id of a KMS key, or the customer's own key in base64.
};

// How to reach a bucket. A setting that is left empty comes from the AWS SDK's usual configuration.
struct S3Access {
  std::string endpoint;
  std::string region;
  std::optional<bool> is_path_style;
  S3Keys keys;
  S3Encryption encryption;
  bool may_delete = true;
};

// One call of the S3 API. Each verb uses only some of the members.
struct S3Request {
  // kBegin, kPutPart, kComplete and kAbort are the steps of a multipart upload.
  enum Verb : uint8_t { kGet, kHead, kPut, kDelete, kList, kBegin, kPutPart, kComplete, kAbort };

  Verb verb = kGet;
  std::string bucket;
  std::string key;  // For kList, the prefix.

  // For reads and writes.
  std::string range;
  std::string if_match;
  bool only_if_absent = false;
  std::string write_id;  // Stored in the object's metadata, and returned by kHead.
  std::string_view body;

  // For multipart uploads.
  std::string upload_id;
  int part_number = 0;
  std::vector<std::string> part_etags;

  // For kList.
  bool is_one_level = false;  // Lists subfolders instead of the objects in them.
  int max_keys = 0;           // 0 leaves the page size to the server.
  std::string start_after;    // If not empty, only the keys that sort after this are listed.
  std::string page_token;
};

// What S3 reports about an object, or about a folder in a listing.
struct S3Object {
  std::string key;  // A folder's key ends with a slash.
  uint64_t size_bytes = 0;
  int64_t modified_ms = 0;
  std::string etag;
};

// The reply to an S3Request. Each verb fills only some of the members.
struct S3Reply : Reply {
  std::string code;         // S3's error code, such as "NoSuchKey".
  bool was_signed = true;   // False if no credentials were found.
  S3Object object;          // Has the size of the whole object, whatever range was read.
  uint64_t first_byte = 0;  // The offset of `body` in the object.
  std::string write_id;
  std::string upload_id;
  std::vector<S3Object> listed;
  bool is_encoded = false;                     // Whether the keys in `listed` are percent-encoded.
  std::optional<std::string> next_page_token;  // Set if the listing has more pages.
};

// Sends requests. The transport library has the only instance, which lasts as long as the process.
// Thread-safe.
class Network {
 public:
  virtual ~Network() = default;

  // A request fails once no bytes have been transferred for `timeout_ms`.
  virtual HttpReply Send(const HttpRequest& request, int64_t timeout_ms) = 0;
  virtual S3Reply Send(const S3Access& access, const S3Request& request, int64_t timeout_ms) = 0;
};

}  // namespace tarn::http

// The only symbol that the transport library exports.
extern "C" tarn::http::Network* TarnNetwork();
