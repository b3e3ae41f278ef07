#include <aws/core/Aws.h>
#include <aws/core/auth/AWSCredentialsProviderChain.h>
#include <aws/core/client/DefaultRetryStrategy.h>
#include <aws/core/config/EndpointResolver.h>
#include <aws/core/utils/HashingUtils.h>
#include <aws/core/utils/stream/PreallocatedStreamBuf.h>
#include <aws/s3/S3Client.h>
#include <aws/s3/model/AbortMultipartUploadRequest.h>
#include <aws/s3/model/CompleteMultipartUploadRequest.h>
#include <aws/s3/model/CreateMultipartUploadRequest.h>
#include <aws/s3/model/DeleteObjectRequest.h>
#include <aws/s3/model/GetObjectRequest.h>
#include <aws/s3/model/HeadObjectRequest.h>
#include <aws/s3/model/ListObjectsV2Request.h>
#include <aws/s3/model/PutObjectRequest.h>
#include <aws/s3/model/UploadPartRequest.h>

#include <cstdlib>
#include <mutex>

#include "io/transport/transport.h"

namespace tarn::transport {
namespace {

namespace model = Aws::S3::Model;
using Aws::S3::S3Client;
using http::S3Encryption;
using http::S3Reply;
using http::S3Request;

// The key of the user metadata that holds S3Request::write_id.
constexpr const char* kWriteIdKey = "tarn-write";

// The credentials of the request that this thread is sending. Passing them this way lets tables
// with different credentials share one client and its connections.
thread_local const Aws::Auth::AWSCredentials* signing_keys = nullptr;

struct ThreadCredentials final : Aws::Auth::AWSCredentialsProvider {
  Aws::Auth::AWSCredentials GetAWSCredentials() override {
    return signing_keys != nullptr ? *signing_keys : Aws::Auth::AWSCredentials();
  }
};

std::unique_ptr<S3Client> MakeClient(const http::S3Access& access, int64_t timeout_ms) {
  // A bucket reports its own region, so the EC2 instance metadata service is not asked for a
  // region.
  Aws::S3::S3ClientConfiguration config(
      Aws::Client::ClientConfigurationInitValues{.shouldDisableIMDS = true});
  if (!access.region.empty()) config.region = access.region;
  config.endpointOverride = access.endpoint.empty() ? Aws::Config::EndpointResolver::EndpointSource(
                                                          "S3", Aws::Auth::GetConfigProfileName())
                                                    : access.endpoint;
  config.useVirtualAddressing = !access.is_path_style.value_or(!config.endpointOverride.empty());
  config.retryStrategy = std::make_shared<Aws::Client::DefaultRetryStrategy>(0);
  config.connectTimeoutMs = config.requestTimeoutMs = timeout_ms;
  config.maxConnections = 256;
  config.disableExpectHeader = true;
  config.allowSystemProxy = true;
  config.followRedirects = Aws::Client::FollowRedirectsPolicy::NEVER;
  // Many compatible stores refuse the SDK's newer checksums.
  config.checksumConfig.requestChecksumCalculation =
      Aws::Client::RequestChecksumCalculation::WHEN_REQUIRED;
  config.checksumConfig.responseChecksumValidation =
      Aws::Client::ResponseChecksumValidation::WHEN_REQUIRED;
  const char* bundle = std::getenv("AWS_CA_BUNDLE");
  config.caFile = bundle != nullptr ? bundle : CertificateFile();
  return std::make_unique<S3Client>(std::make_shared<ThreadCredentials>(), nullptr, config);
}

// The initialized AWS SDK, with one client for each distinct configuration. Thread-safe.
class Sdk {
 public:
  // The SDK is never shut down, since another thread may be sending as the process exits.
  static Sdk& Get() {
    static Sdk& sdk = *new Sdk();
    return sdk;
  }

  const S3Client& ClientFor(const http::S3Access& access, int64_t timeout_ms) {
    const std::scoped_lock lock(mutex_);
    auto& client = clients_[{access.endpoint, access.region, access.is_path_style, timeout_ms}];
    if (!client) client = MakeClient(access, timeout_ms);
    return *client;
  }

  Aws::Auth::AWSCredentials CredentialsFor(const http::S3Keys& keys) {
    if (!keys.id.empty()) return {keys.id, keys.secret, keys.token};
    std::call_once(has_chain_, [&] { chain_ = std::make_unique<Chain>(); });
    return chain_->GetAWSCredentials();
  }

 private:
  using Chain = Aws::Auth::DefaultAWSCredentialsProviderChain;

  Sdk() {
    options_.httpOptions.initAndCleanupCurl = false;
    options_.httpOptions.preservePathSeparators = true;
    options_.httpOptions.compliantRfc3986Encoding = true;
    Aws::InitAPI(options_);
  }

  Aws::SDKOptions options_;
  std::mutex mutex_;
  std::map<std::tuple<std::string, std::string, std::optional<bool>, int64_t>,
           std::unique_ptr<S3Client>>
      clients_;
  std::once_flag has_chain_;
  std::unique_ptr<Chain> chain_;
};

template <typename Request>
Request NewRequest(const S3Request& request) {
  Request made;
  made.SetBucket(request.bucket);
  made.SetKey(request.key);
  return made;
}

// A customer's key (SSE-C) goes with every request that reads or writes an object. The other kinds
// of encryption are named only by the requests that create an object.
template <typename Request>
Request NewRequest(const S3Request& request, const S3Encryption& encryption) {
  using Aws::Utils::HashingUtils;
  auto made = NewRequest<Request>(request);
  if (encryption.type == S3Encryption::kCustomerKey) {
    const Aws::Utils::ByteBuffer key = HashingUtils::Base64Decode(encryption.key);
    made.SetSSECustomerAlgorithm("AES256");
    made.SetSSECustomerKey(encryption.key);
    made.SetSSECustomerKeyMD5(HashingUtils::Base64Encode(HashingUtils::CalculateMD5(
        Aws::String(key.GetUnderlyingData(), key.GetUnderlyingData() + key.GetLength()))));
  }
  if constexpr (requires { made.SetSSEKMSKeyId(encryption.key); }) {
    using Kind = model::ServerSideEncryption;
    if (encryption.type == S3Encryption::kS3) made.SetServerSideEncryption(Kind::AES256);
    if (encryption.type == S3Encryption::kKms || encryption.type == S3Encryption::kDoubleKms) {
      made.SetServerSideEncryption(encryption.type == S3Encryption::kKms ? Kind::aws_kms
                                                                         : Kind::aws_kms_dsse);
      if (!encryption.key.empty()) made.SetSSEKMSKeyId(encryption.key);
    }
  }
  return made;
}

// Converts the SDK's outcome to a reply. On success, take(result, reply) fills in the details.
template <typename Outcome, typename Take>
S3Reply ReplyOf(Outcome outcome, const Take& take) {
  S3Reply reply;
  if (outcome.IsSuccess()) {
    reply.status = 200;
    take(outcome.GetResult(), reply);
    return reply;
  }
  const auto& error = outcome.GetError();
  const int status = static_cast<int>(error.GetResponseCode());
  // A reply with a success status can still be cut short, or end in an error.
  reply.status = status < 300 ? 0 : status;
  if (error.GetErrorType() == Aws::S3::S3Errors::INVALID_PARAMETER_COMBINATION ||
      error.GetErrorType() == Aws::S3::S3Errors::VALIDATION ||
      static_cast<Aws::Client::CoreErrors>(error.GetErrorType()) ==
          Aws::Client::CoreErrors::ENDPOINT_RESOLUTION_FAILURE) {
    reply.status = 400;
  }
  reply.code = error.GetExceptionName();
  reply.message = error.GetMessage();
  reply.headers = error.GetResponseHeaders();
  return reply;
}

constexpr auto kTakeNothing = [](const auto&, S3Reply&) {};
constexpr auto kTakeEtag = [](const auto& result, S3Reply& reply) {
  reply.object.etag = result.GetETag();
};

S3Reply Get(const S3Client& client, const S3Request& request, const S3Encryption& encryption) {
  auto get = NewRequest<model::GetObjectRequest>(request, encryption);
  get.SetRange(request.range);
  if (!request.if_match.empty()) get.SetIfMatch(request.if_match);
  return ReplyOf(client.GetObject(get), [](const model::GetObjectResult& result, S3Reply& reply) {
    std::streambuf& body = *result.GetBody().rdbuf();
    reply.body.resize(result.GetContentLength());
    reply.body.resize(body.sgetn(reply.body.data(), std::ssize(reply.body)));
    reply.body.append(std::istreambuf_iterator(&body), {});  // A chunked reply has no length.
    reply.object = {.size_bytes = reply.body.size(), .etag = result.GetETag()};
    // The range looks like "bytes 0-9/100". It is empty if the server sent the whole object.
    const std::string& range = result.GetContentRange();
    if (range.empty()) return;
    reply.first_byte = std::strtoull(range.c_str() + (range.find(' ') + 1), nullptr, 10);
    reply.object.size_bytes = std::strtoull(range.c_str() + (range.find('/') + 1), nullptr, 10);
  });
}

S3Reply Head(const S3Client& client, const S3Request& request, const S3Encryption& encryption) {
  return ReplyOf(client.HeadObject(NewRequest<model::HeadObjectRequest>(request, encryption)),
                 [&](const model::HeadObjectResult& result, S3Reply& reply) {
                   reply.object = {.key = request.key,
                                   .size_bytes = static_cast<uint64_t>(result.GetContentLength()),
                                   .modified_ms = result.GetLastModified().Millis(),
                                   .etag = result.GetETag()};
                   const auto write_id = result.GetMetadata().find(kWriteIdKey);
                   if (write_id != result.GetMetadata().end()) reply.write_id = write_id->second;
                 });
}

S3Reply List(const S3Client& client, const S3Request& request) {
  model::ListObjectsV2Request list;
  list.SetBucket(request.bucket);
  list.SetPrefix(request.key);
  list.SetEncodingType(model::EncodingType::url);  // XML cannot represent every key.
  if (request.is_one_level) list.SetDelimiter("/");
  if (request.max_keys > 0) list.SetMaxKeys(request.max_keys);
  if (!request.start_after.empty()) list.SetStartAfter(request.start_after);
  if (!request.page_token.empty()) list.SetContinuationToken(request.page_token);
  return ReplyOf(client.ListObjectsV2(list), [](const auto& result, S3Reply& reply) {
    for (const model::Object& object : result.GetContents()) {
      reply.listed.push_back({.key = object.GetKey(),
                              .size_bytes = static_cast<uint64_t>(object.GetSize()),
                              .modified_ms = object.GetLastModified().Millis(),
                              .etag = object.GetETag()});
    }
    for (const model::CommonPrefix& folder : result.GetCommonPrefixes())
      reply.listed.push_back({.key = folder.GetPrefix()});
    reply.is_encoded = result.GetEncodingType() == model::EncodingType::url;
    if (result.GetIsTruncated()) reply.next_page_token = result.GetNextContinuationToken();
    // A reply that names no bucket is some other web page, and must not pass for an empty folder.
    if (result.GetName().empty())
      reply = {{.status = 502, .message = "the reply is not a bucket listing"}};
  });
}

S3Reply Put(const S3Client& client, const S3Request& request, const S3Encryption& encryption) {
  Aws::Utils::Stream::PreallocatedStreamBuf bytes(
      reinterpret_cast<unsigned char*>(const_cast<char*>(request.body.data())),
      request.body.size());
  const auto body = std::make_shared<Aws::IOStream>(&bytes);
  if (request.verb == S3Request::kPutPart) {
    auto part = NewRequest<model::UploadPartRequest>(request, encryption);
    part.SetUploadId(request.upload_id);
    part.SetPartNumber(request.part_number);
    part.SetBody(body);
    return ReplyOf(client.UploadPart(part), kTakeEtag);
  }
  auto put = NewRequest<model::PutObjectRequest>(request, encryption);
  put.SetBody(body);
  put.AddMetadata(kWriteIdKey, request.write_id);
  if (request.only_if_absent) put.SetIfNoneMatch("*");
  return ReplyOf(client.PutObject(put), kTakeEtag);
}

S3Reply Begin(const S3Client& client, const S3Request& request, const S3Encryption& encryption) {
  auto begin = NewRequest<model::CreateMultipartUploadRequest>(request, encryption);
  begin.AddMetadata(kWriteIdKey, request.write_id);
  return ReplyOf(client.CreateMultipartUpload(begin), [](const auto& result, S3Reply& reply) {
    reply.upload_id = result.GetUploadId();
  });
}

S3Reply Complete(const S3Client& client, const S3Request& request, const S3Encryption& encryption) {
  model::CompletedMultipartUpload parts;
  int number = 0;
  for (const std::string& etag : request.part_etags)
    parts.AddParts(model::CompletedPart().WithPartNumber(++number).WithETag(etag));
  auto complete = NewRequest<model::CompleteMultipartUploadRequest>(request, encryption);
  complete.SetUploadId(request.upload_id);
  complete.SetMultipartUpload(std::move(parts));
  if (request.only_if_absent) complete.SetIfNoneMatch("*");
  return ReplyOf(client.CompleteMultipartUpload(complete), kTakeEtag);
}

S3Reply Dispatch(const S3Client& client, const S3Request& request, const S3Encryption& encryption) {
  switch (request.verb) {
    case S3Request::kGet:
      return Get(client, request, encryption);
    case S3Request::kHead:
      return Head(client, request, encryption);
    case S3Request::kList:
      return List(client, request);
    case S3Request::kPut:
    case S3Request::kPutPart:
      return Put(client, request, encryption);
    case S3Request::kBegin:
      return Begin(client, request, encryption);
    case S3Request::kComplete:
      return Complete(client, request, encryption);
    case S3Request::kAbort:
      return ReplyOf(client.AbortMultipartUpload(
                         NewRequest<model::AbortMultipartUploadRequest>(request).WithUploadId(
                             request.upload_id)),
                     kTakeNothing);
    case S3Request::kDelete:
      return ReplyOf(client.DeleteObject(NewRequest<model::DeleteObjectRequest>(request)),
                     kTakeNothing);
  }
}

// Some servers echo the request's headers in their error messages.
void MaskSecret(const std::string& secret, std::string& text) {
  for (size_t at = 0; secret.size() > 3 && (at = text.find(secret, at)) != std::string::npos;)
    text.replace(at, secret.size(), "***");
}

}  // namespace

S3Reply SendS3(const http::S3Access& access, const S3Request& request, int64_t timeout_ms) {
  Sdk& sdk = Sdk::Get();
  const S3Client& client = sdk.ClientFor(access, timeout_ms);
  const Aws::Auth::AWSCredentials credentials = sdk.CredentialsFor(access.keys);
  signing_keys = &credentials;
  S3Reply reply = Dispatch(client, request, access.encryption);
  signing_keys = nullptr;
  reply.was_signed = !credentials.IsEmpty();
  MaskSecret(credentials.GetAWSSecretKey(), reply.message);
  MaskSecret(credentials.GetSessionToken(), reply.message);
  if (access.encryption.type == S3Encryption::kCustomerKey)
    MaskSecret(access.encryption.key, reply.message);
  return reply;
}

}  // namespace tarn::transport
