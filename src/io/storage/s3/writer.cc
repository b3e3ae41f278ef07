#include <deque>
#include <future>
#include <utility>

#include "base/error.h"
#include "base/ids.h"
#include "io/storage/s3/objects.h"

namespace tarn::storage::s3 {
namespace {

using http::S3Request;

constexpr size_t kPartsUnderWay = 3;

// An upload may have 10,000 parts, so they grow. That many come to 1.2 TB.
size_t PartBytes(size_t parts_before) {
  return (size_t{8} << 20) << std::min<size_t>(parts_before / 500, 5);
}

// What we have just written, we are likely to read next.
Service::Written Finish(Client& client, const std::string& path, const S3Request& request,
                        Tail tail) {
  const uint64_t epoch = client.cache.epoch();
  Service::Written written = client.service.Write(path, request);
  if (written.outcome == Published::kDone) tail.tag = written.reply.object.tag;
  client.cache.Add(path, std::make_shared<Tail>(std::move(tail)), epoch);
  return written;
}

class Writer final : public WritableFile {
 public:
  Writer(std::shared_ptr<Client> client, std::string path, bool only_if_absent)
      : client_(std::move(client)),
        path_(std::move(path)),
        request_(RequestFor(S3Request::kBegin, path_)) {
    request_.only_if_absent = only_if_absent;
    request_.mark = RandomUuid();
  }

  ~Writer() override {
    under_way_.clear();
    if (request_.upload.empty()) return;
    try {
      request_.verb = S3Request::kAbort;
      client_->service.Send(path_, request_);
    } catch (const std::exception&) {
      return;  // the parts only take space, and the first error is the one to report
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
        parts_ == 0 ? PutObject(*client_, path_, buffer_, request_.only_if_absent) : Complete();
    if (outcome == Published::kTaken)
      Fail(sqlstate::kFileExists, "Cannot create '{}': it exists", path_);
    if (outcome == Published::kUnknown) FailReply("write", path_, reply);
    request_.upload.clear();
  }

 private:
  void SendPart() {
    if (request_.upload.empty()) {
      const http::S3Reply reply = client_->service.Send(path_, request_);
      if (!reply.is_ok()) FailReply("create", path_, reply);
      request_.upload = reply.upload;
    }
    AwaitParts(kPartsUnderWay - 1);
    S3Request part = RequestFor(S3Request::kPutPart, path_);
    part.upload = request_.upload;
    part.part = static_cast<int>(++parts_);
    under_way_.push_back(
        std::async(std::launch::async, [this, part, bytes = std::exchange(buffer_, {})]() mutable {
          part.body = bytes;
          const http::S3Reply reply = client_->service.Send(path_, part);
          if (!reply.is_ok()) FailReply("write", path_, reply);
          return reply.object.tag;
        }));
  }

  void AwaitParts(size_t left) {
    for (; under_way_.size() > left; under_way_.pop_front())
      request_.part_tags.push_back(under_way_.front().get());
  }

  Service::Written Complete() {
    Tail tail{size_bytes_, "",
              buffer_.substr(buffer_.size() - std::min(buffer_.size(), kTailBytes))};
    SendPart();
    AwaitParts(0);
    request_.verb = S3Request::kComplete;
    return s3::Finish(*client_, path_, request_, std::move(tail));
  }

  const std::shared_ptr<Client> client_;
  const std::string path_;
  S3Request request_;
  std::string buffer_;
  uint64_t size_bytes_ = 0;
  size_t parts_ = 0;
  std::deque<std::future<std::string>> under_way_;  // each gives its part's tag
};

}  // namespace

std::unique_ptr<WritableFile> CreateObject(std::shared_ptr<Client> client, const std::string& path,
                                           bool only_if_absent) {
  return std::make_unique<Writer>(std::move(client), path, only_if_absent);
}

Service::Written PutObject(Client& client, const std::string& path, std::string_view bytes,
                           bool only_if_absent) {
  S3Request request = RequestFor(S3Request::kPut, path);
  if (request.key.empty()) Fail(sqlstate::kIo, "'{}' is a bucket, not a file", path);
  request.body = bytes;
  request.only_if_absent = only_if_absent;
  request.mark = RandomUuid();
  const size_t kept = std::min(bytes.size(), PartBytes(0));
  return Finish(client, path, request,
                {bytes.size(), "", std::string(bytes.substr(bytes.size() - kept))});
}

}  // namespace tarn::storage::s3
