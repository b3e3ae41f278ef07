#include <algorithm>
#include <utility>

#include "base/concurrently.h"
#include "base/error.h"
#include "io/storage/s3/objects.h"

namespace tarn::storage::s3 {
namespace {

using http::S3Request;

constexpr uint64_t kPieceBytes = uint64_t{4} << 20;
constexpr uint64_t kMinWindowBytes = uint64_t{64} << 10;
constexpr uint64_t kMaxWindowBytes = uint64_t{16} << 20;

ObjectTailPtr FetchTail(S3Context& context, const std::string& path) {
  S3Request request = RequestFor(S3Request::kGet, path);
  if (request.key.empty()) FailOnFile(sqlstate::kIo, path, "'{}' is a bucket, not a file", path);
  request.range = Format("bytes=-{}", kTailBytes);
  const uint64_t epoch = context.cache.epoch();
  http::S3Reply reply = context.service.Send(path, request);
  // S3 refuses any range of an empty object.
  if (reply.status == 416) reply = context.service.Send(path, RequestFor(S3Request::kHead, path));
  if (!reply.is_ok()) FailReply("open", path, reply);
  if (reply.first_byte + reply.body.size() != reply.object.size_bytes) reply.body.clear();
  auto tail = std::make_shared<ObjectTail>(reply.object.size_bytes, reply.object.etag,
                                           std::move(reply.body));
  context.cache.Add(path, tail, epoch);
  return tail;
}

// Fills `out` with the object's bytes at `offset`, if `buffer` has them all. `buffer` holds the
// bytes from `buffer_offset` on.
bool CopyFrom(std::string_view buffer, uint64_t buffer_offset, uint64_t offset,
              std::span<char> out) {
  if (offset < buffer_offset || offset + out.size() > buffer_offset + buffer.size()) return false;
  buffer.copy(out.data(), out.size(), offset - buffer_offset);
  return true;
}

class S3ReadableFile final : public ReadableFile {
 public:
  S3ReadableFile(std::shared_ptr<S3Context> context, std::string path, ObjectTailPtr tail)
      : context_(std::move(context)), path_(std::move(path)), tail_(std::move(tail)) {}

  uint64_t size() const override { return tail_->size_bytes; }

  void ReadInto(uint64_t offset, std::span<char> out) const override {
    if (offset > size() || out.size() > size() - offset)
      FailOnFile(sqlstate::kCorrupt, path_, "'{}' ends early, at byte {}", path_, size());
    const uint64_t end = offset + out.size();
    const uint64_t split = std::clamp(tail_->first_byte(), offset, end);
    CopyFrom(tail_->bytes, tail_->first_byte(), split, out.subspan(split - offset));
    if (split == offset) return;
    const uint64_t epoch = context_->cache.epoch();
    ReadBeforeTail(offset, out.first(split - offset));
    // A file that is read whole is metadata, and is likely to be read again.
    if (out.size() == size() && size() <= kMaxWindowBytes) {
      context_->cache.Add(
          path_,
          std::make_shared<ObjectTail>(size(), tail_->etag, std::string(out.begin(), out.end())),
          epoch);
    }
  }

 private:
  // Serves small reads from a read-ahead window, which doubles while the reads are sequential.
  void ReadBeforeTail(uint64_t offset, std::span<char> out) const {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return Fetch(offset, out);
    const bool is_sequential = std::exchange(next_offset_, offset + out.size()) == offset;
    if (CopyFrom(window_, window_offset_, offset, out)) return;
    ahead_bytes_ = is_sequential ? std::min(2 * std::max(ahead_bytes_, out.size()), kMaxWindowBytes)
                                 : kMinWindowBytes;
    if (out.size() >= ahead_bytes_) {
      lock.unlock();
      return Fetch(offset, out);
    }
    std::string window(std::min(ahead_bytes_, tail_->first_byte() - offset), '\0');
    Fetch(offset, window);
    window_ = std::move(window);
    window_offset_ = offset;
    CopyFrom(window_, window_offset_, offset, out);
  }

  void Fetch(uint64_t offset, std::span<char> out) const {
    Concurrently((out.size() + kPieceBytes - 1) / kPieceBytes, kMaxConcurrentRequests,
                 [&](size_t piece) {
                   const uint64_t skipped = piece * kPieceBytes;
                   FetchPiece(offset + skipped,
                              out.subspan(skipped, std::min(kPieceBytes, out.size() - skipped)));
                 });
  }

  void FetchPiece(uint64_t offset, std::span<char> out) const {
    S3Request request = RequestFor(S3Request::kGet, path_);
    request.range = Format("bytes={}-{}", offset, offset + out.size() - 1);
    request.if_match = tail_->etag;
    const http::S3Reply reply = context_->service.Send(path_, request);
    if (reply.status == 412 || (reply.is_ok() && reply.object.etag != tail_->etag)) {
      context_->cache.Observe(path_, "");
      FailOnFile(sqlstate::kIo, path_, "'{}' was replaced while it was being read", path_);
    }
    if (!reply.is_ok()) FailReply("read", path_, reply);
    if (!CopyFrom(reply.body, reply.first_byte, offset, out))
      FailOnFile(sqlstate::kIo, path_, "Cannot read '{}': S3 did not send the requested byte range",
                 path_);
  }

  const std::shared_ptr<S3Context> context_;
  const std::string path_;
  const ObjectTailPtr tail_;

  mutable std::mutex mutex_;
  mutable std::string window_;
  mutable uint64_t window_offset_ = 0;
  mutable uint64_t next_offset_ = UINT64_MAX;
  mutable uint64_t ahead_bytes_ = 0;
};

}  // namespace

std::unique_ptr<ReadableFile> OpenObject(std::shared_ptr<S3Context> context,
                                         const std::string& path) {
  ObjectTailPtr tail = context->cache.FindOrFetch(path, [&] { return FetchTail(*context, path); });
  return std::make_unique<S3ReadableFile>(std::move(context), path, std::move(tail));
}

}  // namespace tarn::storage::s3
