#include "base/compression.h"

#define ZLIB_CONST
#include <aws/checksums/crc.h>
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
using Buffer = std::array<char, size_t{64} << 10>;

void CheckSize(size_t bytes) {
  if (bytes > limits::kMetadataBytes) {
    Fail(sqlstate::kLimit, "it unpacks to more than {} bytes", limits::kMetadataBytes);
  }
}

// Checks first, since growing past the limit would take twice that.
void Append(std::string& out, const Buffer& buffer, size_t count) {
  CheckSize(out.size() + count);
  out.append(buffer.data(), count);
}

std::string InflateWindow(std::string_view bytes, int window) {
  z_stream stream{};
  if (inflateInit2(&stream, window) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> end(&stream, inflateEnd);
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  std::string out;
  Buffer buffer;
  for (int status = Z_OK; status != Z_STREAM_END;) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      Fail(sqlstate::kCorrupt, "its compressed data is damaged or cut short");
    }
    Append(out, buffer, buffer.size() - stream.avail_out);
    // A gzip file may have several members.
    if (status == Z_STREAM_END && window == kGzipWindow &&
        IsGzip(bytes.substr(bytes.size() - stream.avail_in)))
      status = inflateReset(&stream);
  }
  return out;
}

}  // namespace

std::string Deflate(std::string_view bytes) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kRawWindow, 8, 0) != Z_OK) {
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

std::string Inflate(std::string_view bytes) { return InflateWindow(bytes, kRawWindow); }

std::string Gunzip(std::string_view bytes) { return InflateWindow(bytes, kGzipWindow); }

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
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                     ZSTD_freeDCtx);
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  std::string out;
  Buffer buffer;
  for (size_t pending = 1; pending != 0 || input.pos < input.size;) {
    ZSTD_outBuffer output{buffer.data(), buffer.size(), 0};
    pending = ZSTD_decompressStream(context.get(), &output, &input);
    const bool starved = pending != 0 && input.pos == input.size && output.pos < output.size;
    if (ZSTD_isError(pending) != 0 || starved) {
      Fail(sqlstate::kCorrupt, "its Zstandard data is damaged or cut short");
    }
    Append(out, buffer, output.pos);
  }
  return out;
}

std::string Unbzip2(std::string_view bytes) {
  bz_stream stream{};
  if (BZ2_bzDecompressInit(&stream, 0, 0) != BZ_OK) throw std::bad_alloc();
  const std::unique_ptr<bz_stream, decltype(&BZ2_bzDecompressEnd)> end(&stream,
                                                                       BZ2_bzDecompressEnd);
  stream.next_in = const_cast<char*>(bytes.data());
  stream.avail_in = bytes.size();
  std::string out;
  Buffer buffer;
  for (int status = BZ_OK; status != BZ_STREAM_END;) {
    stream.next_out = buffer.data();
    stream.avail_out = buffer.size();
    status = BZ2_bzDecompress(&stream);
    if (status != BZ_STREAM_END && (status != BZ_OK || stream.avail_out > 0))
      Fail(sqlstate::kCorrupt, "its bzip2 data is damaged or cut short");
    Append(out, buffer, buffer.size() - stream.avail_out);
  }
  return out;
}

std::string Unxz(std::string_view bytes) {
  lzma_stream stream = LZMA_STREAM_INIT;
  if (lzma_stream_decoder(&stream, limits::kMetadataBytes, 0) != LZMA_OK) throw std::bad_alloc();
  const std::unique_ptr<lzma_stream, decltype(&lzma_end)> end(&stream, lzma_end);
  stream.next_in = reinterpret_cast<const uint8_t*>(bytes.data());
  stream.avail_in = bytes.size();
  std::string out;
  Buffer buffer;
  for (lzma_ret status = LZMA_OK; status != LZMA_STREAM_END;) {
    stream.next_out = reinterpret_cast<uint8_t*>(buffer.data());
    stream.avail_out = buffer.size();
    status = lzma_code(&stream, LZMA_FINISH);
    if (status != LZMA_OK && status != LZMA_STREAM_END)
      Fail(sqlstate::kCorrupt, "its xz data is damaged or cut short");
    Append(out, buffer, buffer.size() - stream.avail_out);
  }
  return out;
}

bool IsGzip(std::string_view bytes) { return bytes.starts_with("\x1F\x8B"); }

// zlib's does not use the processor's own instructions, and deletion vectors run to megabytes.
uint32_t Crc32(std::string_view bytes) {
  return aws_checksums_crc32_ex(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size(), 0);
}

}  // namespace tarn
