#include <deque>
#include <future>
#include <utility>

#include "base/error.h"
#include "base/ids.h"
#include "io/storage/s3/objects.h"

namespace tarn::storage::s3 {
namespace {

using http::S3Request;

constexpr size_t kMaxPartsInFlight = 3;

// An upload may have at most 10,000 parts, so later parts are larger. That allows 1.2 TB in all.
size_t PartBytes(size_t parts_before) {
  return (size_t{8} << 20) << std::min<size_t>(parts_before / 500, 5);
}

// Sends the write and caches the object's tail, since a new file is likely to be read soon.
S3Service::WriteResult WriteAndCache(S3Context& context, const std::string& path,
                                     const S3Request& request, ObjectTail tail) {
  const uint64_t epoch = context.cache.epoch();
  S3Service::WriteResult written = context.service.Write(path, request);
  if (written.outcome == PublishOutcome::kDone) tail.etag = written.reply.object.etag;
  context.cache.Add(path, std::make_shared<ObjectTail>(std::move(tail)), epoch);
  return written;
}

class S3WritableFile final : public WritableFile {
 public:
  S3WritableFile(std::shared_ptr<S3Context> context, std::string path, bool only_if_absent)
      : context_(std::move(context)),
        path_(std::move(path)),
        request_(RequestFor(S3Request::kBegin, path_)) {
    request_.only_if_absent = only_if_absent;
    request_.write_id = RandomUuid();
  }

  ~S3WritableFile() override {
    in_flight_.clear();
    if (request_.upload_id.empty()) return;
    try {
      request_.verb = S3Request::kAbort;
      context_->service.Send(path_, request_);
    } catch (const std::exception&) {
      return;  // Leftover parts only take up storage, and the first error is the one to report.
    }
  }

  void Append(std::string_view bytes) override {
    size_bytes_ += bytes.size();
    while (!bytes.empty()) {
      if (buffer_.size() == PartBytes(parts_)) SendPart();
      const std::string_view taken = bytes.substr(0, PartBytes(parts_) - buffer_.size());
      buffer_ += taken;
      bytes.remove_prefix(taken.size());
    }
  }

  void Finish() override {
    const auto [outcome, reply] =
        parts_ == 0 ? PutObject(*context_, path_, buffer_, request_.only_if_absent) : Complete();
    if (outcome == PublishOutcome::kAlreadyExists)
      Fail(sqlstate::kFileExists, "Cannot create '{}': it exists", path_);
    if (outcome == PublishOutcome::kUnknown) FailReply("write", path_, reply);
    request_.upload_id.clear();
  }

 private:
  void SendPart() {
    if (request_.upload_id.empty()) {
      const http::S3Reply reply = context_->service.Send(path_, request_);
      if (!reply.is_ok()) FailReply("create", path_, reply);
      request_.upload_id = reply.upload_id;
    }
    AwaitParts(kMaxPartsInFlight - 1);
    S3Request part = RequestFor(S3Request::kPutPart, path_);
    part.upload_id = request_.upload_id;
    part.part_number = static_cast<int>(++parts_);
    in_flight_.push_back(
        std::async(std::launch::async, [this, part, bytes = std::exchange(buffer_, {})]() mutable {
          part.body = bytes;
          const http::S3Reply reply = context_->service.Send(path_, part);
          if (!reply.is_ok()) FailReply("write", path_, reply);
          return reply.object.etag;
        }));
  }

  // Waits until at most `left` parts are in flight.
  void AwaitParts(size_t left) {
    for (; in_flight_.size() > left; in_flight_.pop_front())
      request_.part_etags.push_back(in_flight_.front().get());
  }

  S3Service::WriteResult Complete() {
    ObjectTail tail{.size_bytes = size_bytes_,
                    .bytes = buffer_.substr(buffer_.size() - std::min(buffer_.size(), kTailBytes))};
    SendPart();
    AwaitParts(0);
    request_.verb = S3Request::kComplete;
    return WriteAndCache(*context_, path_, request_, std::move(tail));
  }

  const std::shared_ptr<S3Context> context_;
  const std::string path_;
  S3Request request_;
  std::string buffer_;
  uint64_t size_bytes_ = 0;
  size_t parts_ = 0;
  std::deque<std::future<std::string>> in_flight_;  // Each future gives its part's ETag.
};

}  // namespace

std::unique_ptr<WritableFile> CreateObject(std::shared_ptr<S3Context> context,
                                           const std::string& path, bool only_if_absent) {
  return std::make_unique<S3WritableFile>(std::move(context), path, only_if_absent);
}

S3Service::WriteResult PutObject(S3Context& context, const std::string& path,
                                 std::string_view bytes, bool only_if_absent) {
  S3Request request = RequestFor(S3Request::kPut, path);
  if (request.key.empty()) Fail(sqlstate::kIo, "'{}' is a bucket, not a file", path);
  request.body = bytes;
  request.only_if_absent = only_if_absent;
  request.write_id = RandomUuid();
  const size_t kept = std::min(bytes.size(), PartBytes(0));
  return WriteAndCache(
      context, path, request,
      {.size_bytes = bytes.size(), .bytes = std::string(bytes.substr(bytes.size() - kept))});
}

}  // namespace tarn::storage::s3
