#include <algorithm>
#include <utility>

#include "base/concurrently.h"
#include "base/error.h"
#include "io/storage/s3/objects.h"

namespace tarn::storage::s3 {
namespace {

using http::S3Request;

constexpr uint64_t kPieceBytes = uint64_t{4} << 20;
constexpr uint64_t kLeastWindowBytes = uint64_t{64} << 10;
constexpr uint64_t kMostWindowBytes = uint64_t{16} << 20;

TailPtr FetchTail(Client& client, const std::string& path) {
  S3Request request = RequestFor(S3Request::kGet, path);
  if (request.key.empty()) FailOnFile(sqlstate::kIo, path, "'{}' is a bucket, not a file", path);
  request.range = Format("bytes=-{}", kTailBytes);
  const uint64_t epoch = client.cache.epoch();
  http::S3Reply reply = client.service.Send(path, request);
  // An empty object has no range.
  if (reply.status == 416) reply = client.service.Send(path, RequestFor(S3Request::kHead, path));
  if (!reply.is_ok()) FailReply("open", path, reply);
  if (reply.first_byte + reply.body.size() != reply.object.size_bytes) reply.body.clear();
  auto tail =
      std::make_shared<Tail>(reply.object.size_bytes, reply.object.tag, std::move(reply.body));
  client.cache.Add(path, tail, epoch);
  return tail;
}

bool CopyFrom(std::string_view held, uint64_t held_offset, uint64_t offset, std::span<char> out) {
  if (offset < held_offset || offset + out.size() > held_offset + held.size()) return false;
  held.copy(out.data(), out.size(), offset - held_offset);
  return true;
}

class Reader final : public ReadableFile {
 public:
  Reader(std::shared_ptr<Client> client, std::string path, TailPtr tail)
      : client_(std::move(client)), path_(std::move(path)), tail_(std::move(tail)) {}

  uint64_t size() const override { return tail_->size_bytes; }

  void ReadInto(uint64_t offset, std::span<char> out) const override {
    if (offset > size() || out.size() > size() - offset)
      FailOnFile(sqlstate::kCorrupt, path_, "'{}' ends early, at byte {}", path_, size());
    const uint64_t end = offset + out.size();
    const uint64_t split = std::clamp(tail_->first_byte(), offset, end);
    CopyFrom(tail_->bytes, tail_->first_byte(), split, out.subspan(split - offset));
    if (split == offset) return;
    const uint64_t epoch = client_->cache.epoch();
    ReadBeforeTail(offset, out.first(split - offset));
    // What is read whole is metadata, and will be again.
    if (out.size() == size() && size() <= kMostWindowBytes) {
      client_->cache.Add(
          path_, std::make_shared<Tail>(size(), tail_->tag, std::string(out.begin(), out.end())),
          epoch);
    }
  }

 private:
  // Small reads are joined, in a window that doubles for as long as they follow each other.
  void ReadBeforeTail(uint64_t offset, std::span<char> out) const {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) return Fetch(offset, out);
    const bool follows = std::exchange(next_offset_, offset + out.size()) == offset;
    if (CopyFrom(window_, window_offset_, offset, out)) return;
    ahead_bytes_ = follows ? std::min(2 * std::max(ahead_bytes_, out.size()), kMostWindowBytes)
                           : kLeastWindowBytes;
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
    Concurrently((out.size() + kPieceBytes - 1) / kPieceBytes, kWidth, [&](size_t piece) {
      const uint64_t skipped = piece * kPieceBytes;
      FetchPiece(offset + skipped,
                 out.subspan(skipped, std::min(kPieceBytes, out.size() - skipped)));
    });
  }

  void FetchPiece(uint64_t offset, std::span<char> out) const {
    S3Request request = RequestFor(S3Request::kGet, path_);
    request.range = Format("bytes={}-{}", offset, offset + out.size() - 1);
    request.if_match = tail_->tag;
    const http::S3Reply reply = client_->service.Send(path_, request);
    if (reply.status == 412 || (reply.is_ok() && reply.object.tag != tail_->tag)) {
      client_->cache.Saw(path_, "");
      FailOnFile(sqlstate::kIo, path_, "'{}' was replaced while it was being read", path_);
    }
    if (!reply.is_ok()) FailReply("read", path_, reply);
    if (!CopyFrom(reply.body, reply.first_byte, offset, out))
      FailOnFile(sqlstate::kIo, path_, "Cannot read '{}': S3 sent other bytes than were asked for",
                 path_);
  }

  const std::shared_ptr<Client> client_;
  const std::string path_;
  const TailPtr tail_;

  mutable std::mutex mutex_;
  mutable std::string window_;
  mutable uint64_t window_offset_ = 0;
  mutable uint64_t next_offset_ = UINT64_MAX;
  mutable uint64_t ahead_bytes_ = 0;
};

}  // namespace

std::unique_ptr<ReadableFile> OpenObject(std::shared_ptr<Client> client, const std::string& path) {
  TailPtr tail = client->cache.FindOrFetch(path, [&] { return FetchTail(*client, path); });
  return std::make_unique<Reader>(std::move(client), path, std::move(tail));
}

}  // namespace tarn::storage::s3
