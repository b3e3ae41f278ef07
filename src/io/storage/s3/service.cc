#include "io/storage/s3/service.h"

#include <algorithm>

#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "io/http/client.h"
#include "io/storage/path.h"

namespace tarn::storage::s3 {
namespace {

using http::S3Reply;
using http::S3Request;

bool IsRetryable(const S3Reply& reply) {
  return http::Retries::IsRetryable(reply) || reply.code == "RequestTimeout" ||
         reply.code == "RequestTimeTooSkewed" || reply.code == "ConditionalRequestConflict";
}

// Whether the credentials may have expired. A reply to HEAD has no body, and so no error code.
bool MayBeExpired(const S3Reply& reply) {
  return reply.status == 403 ||
         (reply.status == 400 && (reply.code.empty() || reply.code.ends_with("Token")));
}

bool IsName(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char c) {
    return (c < 128 && std::isalnum(c) != 0) || c == '-' || c == '.' || c == '_';
  });
}

}  // namespace

S3Request RequestFor(S3Request::Verb verb, const std::string& path) {
  const std::string_view rest = std::string_view(path).substr(path.find("://") + 3);
  const size_t slash = std::min(rest.find('/'), rest.size());
  S3Request request{.verb = verb,
                    .bucket = std::string(rest.substr(0, slash)),
                    .key = std::string(rest.substr(std::min(slash + 1, rest.size())))};
  // The path may hold a password, so the message leaves it out.
  if (!IsName(request.bucket))
    Fail(sqlstate::kBadName,
         "An S3 path must be s3://bucket/key, with nothing else before the key");
  // A server would resolve "." and "..", perhaps into another bucket.
  for (const std::string& part : Split(rest, '/')) {
    if (part == "." || part == ".." || part.find('\0') != std::string::npos)
      FailOnFile(sqlstate::kBadName, path, "The S3 path '{}' holds '.', '..' or a zero byte",
                 Excerpt(path));
  }
  if (request.key.size() > limits::kS3KeyBytes) {
    FailOnFile(sqlstate::kLimit, path, "The S3 path '{}' is longer than {} bytes", Excerpt(path),
               limits::kS3KeyBytes);
  }
  return request;
}

void FailReply(std::string_view action, const std::string& path, const S3Reply& reply) {
  const std::string message = http::Redact(reply.message, {});
  if (reply.status == 0)
    FailOnFile(sqlstate::kIo, path, "Cannot {} '{}': S3 did not answer. {}", action, path, message);
  const std::string_view state = reply.status == 404   ? sqlstate::kNoFile
                                 : reply.status == 403 ? sqlstate::kPermission
                                                       : sqlstate::kIo;
  FailOnFile(state, path, "Cannot {} '{}': S3 answered {}. {}{}", action, path,
             Trim(Format("{} {}", reply.status, http::Redact(reply.code, {}))), message,
             reply.status == 403 && !reply.was_signed
                 ? " No credentials were found: set AWS_PROFILE, or AWS_ACCESS_KEY_ID and "
                   "AWS_SECRET_ACCESS_KEY."
                 : "");
}

S3Reply S3Service::SendOnce(const std::string& path, const S3Request& request) {
  // One send may be spent on learning the bucket's region, and another on finding that the keys
  // have expired.
  constexpr int kMaxSends = 3;
  for (int sends = 1;; ++sends) {
    http::S3Access access = keyring_->AccessTo(path);
    const std::pair bucket(access.endpoint, request.bucket);
    if (const std::scoped_lock lock(mutex_); regions_.contains(bucket))
      access.region = regions_[bucket];
    S3Reply reply = http::Send(access, request);
    if (reply.status < 300 || reply.status > 403 || sends == kMaxSends) return reply;
    if (const std::string& region = reply.headers["x-amz-bucket-region"];
        IsName(region) && region != access.region) {
      const std::scoped_lock lock(mutex_);
      regions_[bucket] = region;
    } else if (!MayBeExpired(reply) || !keyring_->Renew(path, access.keys)) {
      return reply;
    }
  }
}

S3Reply S3Service::Send(const std::string& path, const S3Request& request) {
  for (http::Retries retries;;) {
    S3Reply reply = SendOnce(path, request);
    if (!IsRetryable(reply) || !retries.Wait(reply)) return reply;
  }
}

S3Service::WriteResult S3Service::Write(const std::string& path, const S3Request& request) {
  bool may_have_written = false;
  S3Reply reply;
  try {
    for (http::Retries retries;;) {
      reply = SendOnce(path, request);
      if (reply.is_ok()) return {PublishOutcome::kDone, reply};
      // libcurl or a proxy may have sent the request twice, so even the first attempt can be
      // refused because this same write succeeded.
      const bool already_exists = reply.status == 412;
      const bool may_be_ours =
          already_exists || reply.is_ambiguous() || reply.code == "NoSuchUpload";
      may_have_written |= may_be_ours || reply.status == 409;
      if (may_be_ours) {
        const S3Request head = RequestFor(S3Request::kHead, path);
        const S3Reply found = already_exists ? Send(path, head) : SendOnce(path, head);
        if (found.is_ok() && found.write_id == request.write_id)
          return {PublishOutcome::kDone, found};
        if (found.is_ok() && request.only_if_absent) return {PublishOutcome::kAlreadyExists, found};
      }
      if (!IsRetryable(reply) || !retries.Wait(reply)) break;
    }
  } catch (const Error& error) {
    if (!may_have_written) throw;
    reply = {{.message = std::string(error.message())}};
  }
  if (!may_have_written || reply.status == 501) FailReply("write", path, reply);
  return {PublishOutcome::kUnknown, reply};
}

void S3Service::List(const std::string& folder, bool is_one_level, const std::string& after,
                     const std::function<void(http::S3Object&)>& visit) {
  S3Request request = RequestFor(S3Request::kList, JoinPath(folder, ""));
  request.is_one_level = is_one_level;
  if (!after.empty()) request.start_after = request.key + after;
  for (;;) {
    S3Reply reply = Send(folder, request);
    if (!reply.is_ok()) FailReply("list", folder, reply);
    for (http::S3Object& object : reply.listed) {
      if (reply.is_encoded) {
        std::ranges::replace(object.key, '+', ' ');
        object.key = PercentDecode(object.key);
      }
      if (!object.key.starts_with(request.key)) continue;
      object.key.erase(0, request.key.size());
      visit(object);
    }
    if (!reply.next_page_token) return;
    if (reply.next_page_token->empty() || *reply.next_page_token == request.page_token)
      Fail(sqlstate::kIo,
           "Cannot list '{}': the server truncated the listing without a new continuation token",
           folder);
    request.page_token = *reply.next_page_token;
  }
}

}  // namespace tarn::storage::s3
