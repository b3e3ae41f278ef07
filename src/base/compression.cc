#include "base/compression.h"

#define ZLIB_CONST
#include <aws/checksums/crc.h>
#include <libdeflate.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <bzlib.h>
#include <lzma.h>
#include <array>
#include <memory>

#include "base/error.h"
#include "base/limits.h"

namespace tarn {
namespace {

constexpr int kRawWindow = -MAX_WBITS;
constexpr int kGzipWindow = MAX_WBITS + 16;

void CheckSize(size_t bytes) {
  if (bytes > limits::kMetadataBytes) {
    Fail(sqlstate::kLimit, "it decompresses to more than {} bytes", limits::kMetadataBytes);
  }
}

// Calls `run` on a stream of zlib, bzip2 or xz, whose buffers have the same names, and then
// advances `in` and `out` as the stream did.
template <typename Stream, typename Run>
auto RunStream(Stream& stream, std::string_view& in, std::span<char>& out, const Run& run) {
  stream.next_in = reinterpret_cast<decltype(stream.next_in)>(const_cast<char*>(in.data()));
  stream.avail_in = in.size();
  stream.next_out = reinterpret_cast<decltype(stream.next_out)>(out.data());
  stream.avail_out = out.size();
  const auto status = run();
  in.remove_prefix(in.size() - stream.avail_in);
  out = out.last(stream.avail_out);
  return status;
}

class ZlibDecompressor final : public Decompressor {
 public:
  explicit ZlibDecompressor(int window) {
    if (inflateInit2(&stream_, window) != Z_OK) throw std::bad_alloc();
  }
  ~ZlibDecompressor() override { inflateEnd(&stream_); }

  bool Step(std::string_view& in, std::span<char>& out) override {
    const int status = RunStream(stream_, in, out, [&] { return inflate(&stream_, Z_NO_FLUSH); });
    if (status != Z_OK && status != Z_STREAM_END) FailDamagedCompression();
    if (status == Z_STREAM_END) inflateReset(&stream_);
    return status == Z_STREAM_END;
  }

 private:
  z_stream stream_{};
};

class ZstdDecompressor final : public Decompressor {
 public:
  bool Step(std::string_view& in, std::span<char>& out) override {
    ZSTD_inBuffer input{in.data(), in.size(), 0};
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    const size_t pending = ZSTD_decompressStream(context_.get(), &output, &input);
    if (ZSTD_isError(pending) != 0) FailDamagedCompression();
    in.remove_prefix(input.pos);
    out = out.subspan(output.pos);
    return pending == 0;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

// Reads a single bzip2 stream, not several that are concatenated.
class Bzip2Decompressor final : public Decompressor {
 public:
  Bzip2Decompressor() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }
  ~Bzip2Decompressor() override { BZ2_bzDecompressEnd(&stream_); }

  bool Step(std::string_view& in, std::span<char>& out) override {
    const int status = RunStream(stream_, in, out, [&] { return BZ2_bzDecompress(&stream_); });
    if (status != BZ_OK && status != BZ_STREAM_END) FailDamagedCompression();
    return status == BZ_STREAM_END;
  }

 private:
  bz_stream stream_{};
};

// Reads a single xz stream, not several that are concatenated.
class XzDecompressor final : public Decompressor {
 public:
  XzDecompressor() {
    if (lzma_stream_decoder(&stream_, limits::kMetadataBytes, 0) != LZMA_OK) throw std::bad_alloc();
  }
  ~XzDecompressor() override { lzma_end(&stream_); }

  bool Step(std::string_view& in, std::span<char>& out) override {
    const lzma_ret status =
        RunStream(stream_, in, out, [&] { return lzma_code(&stream_, LZMA_RUN); });
    if (status != LZMA_OK && status != LZMA_STREAM_END) FailDamagedCompression();
    return status == LZMA_STREAM_END;
  }

 private:
  lzma_stream stream_ = LZMA_STREAM_INIT;
};

// `is_member` says whether the bytes that follow a member start another member. If `is_member` is
// null, only the first member is read.
std::string DecompressWhole(Decompressor&& decompressor, std::string_view in,
                            bool (*is_member)(std::string_view rest) = nullptr) {
  std::string out;
  std::array<char, size_t{64} << 10> buffer;
  while (true) {
    const size_t unread = in.size();
    std::span<char> room(buffer);
    const bool has_ended = decompressor.Step(in, room);
    const size_t count = buffer.size() - room.size();
    // The check comes first, since growing past the limit would take twice that much memory.
    CheckSize(out.size() + count);
    out.append(buffer.data(), count);
    if (has_ended && (is_member == nullptr || !is_member(in))) return out;
    if (!has_ended && count == 0 && in.size() == unread) FailDamagedCompression();
  }
}

}  // namespace

std::unique_ptr<Decompressor> Decompressor::ForGzip() {
  return std::make_unique<ZlibDecompressor>(kGzipWindow);
}

std::unique_ptr<Decompressor> Decompressor::ForZstd() {
  return std::make_unique<ZstdDecompressor>();
}

void FailDamagedCompression() {
  Fail(sqlstate::kCorrupt, "its compressed data is damaged or cut short");
}

std::string Zstd(std::string_view bytes, ZstdInput input) {
  thread_local std::unique_ptr<ZSTD_CCtx, size_t (*)(ZSTD_CCtx*)> context(ZSTD_createCCtx(),
                                                                          ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_minMatch, 7);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_hashLog, input == ZstdInput::kText ? 12 : 8);
  const size_t room = ZSTD_compressBound(bytes.size());
  const auto out = std::make_unique_for_overwrite<char[]>(room);
  const size_t size = ZSTD_compress2(context.get(), out.get(), room, bytes.data(), bytes.size());
  // With so much room, only a lack of memory makes compression fail.
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  return {out.get(), size};
}

std::string Snappy(std::string_view bytes) {
  std::string out;
  snappy::Compress(bytes.data(), bytes.size(), &out);
  return out;
}

std::string Deflate(std::string_view bytes) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kRawWindow, 8, 0) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> end(&stream, deflateEnd);
  std::string out(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = out.size();
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) Fail(sqlstate::kInternal, "deflate failed");
  out.resize(stream.total_out);
  return out;
}

std::string Inflate(std::string_view bytes) {
  return DecompressWhole(ZlibDecompressor(kRawWindow), bytes);
}

std::string Gunzip(std::string_view bytes) {
  return DecompressWhole(ZlibDecompressor(kGzipWindow), bytes, IsGzip);
}

std::string Unsnappy(std::string_view bytes) {
  size_t size = 0;
  std::string out;
  if (snappy::GetUncompressedLength(bytes.data(), bytes.size(), &size)) {
    CheckSize(size);
    if (snappy::Uncompress(bytes.data(), bytes.size(), &out)) return out;
  }
  Fail(sqlstate::kCorrupt, "its Snappy data is damaged");
}

std::string Unzstd(std::string_view bytes) {
  return DecompressWhole(ZstdDecompressor(), bytes,
                         [](std::string_view rest) { return !rest.empty(); });
}

std::string Unbzip2(std::string_view bytes) { return DecompressWhole(Bzip2Decompressor(), bytes); }

std::string Unxz(std::string_view bytes) { return DecompressWhole(XzDecompressor(), bytes); }

bool IsGzip(std::string_view bytes) { return bytes.starts_with("\x1F\x8B"); }

bool IsZstd(std::string_view bytes) { return bytes.starts_with("\x28\xB5\x2F\xFD"); }

// On x86, neither zlib nor AWS's library has vector code for this checksum, which covers every byte
// of a binary log.
uint32_t Crc32(std::string_view bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

uint64_t Crc64(std::string_view bytes) {
  return aws_checksums_crc64nvme_ex(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(),
                                    0);
}

}  // namespace tarn
