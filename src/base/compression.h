#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace tarn {

// Decompresses data that arrives in pieces, as a series of gzip members or Zstandard frames. Not
// thread-safe.
class Decompressor {
 public:
  static std::unique_ptr<Decompressor> ForGzip();
  static std::unique_ptr<Decompressor> ForZstd();

  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  // Advances `in` past the bytes consumed, and `out` past the bytes filled. Returns true if a
  // member or frame has just ended. Fails if the data is damaged.
  virtual bool Step(std::string_view& in, std::span<char>& out) = 0;
};

[[noreturn]] void FailDamagedCompression();

// The functions below work on whole buffers, such as metadata files. Decompressing to more than
// limits::kMetadataBytes is an error. Deflate and Inflate use raw DEFLATE, with no header.

// Zstd uses level 1. The default level takes twice as long, for a few percent fewer bytes. Arrays
// of numbers repeat only nearby, so a small table of matches compresses them as well, and sooner.
enum class ZstdInput : uint8_t { kText, kNumbers };
std::string Zstd(std::string_view bytes, ZstdInput input);
std::string Snappy(std::string_view bytes);
std::string Deflate(std::string_view bytes);
std::string Inflate(std::string_view bytes);
std::string Gunzip(std::string_view bytes);
std::string Unsnappy(std::string_view bytes);
std::string Unzstd(std::string_view bytes);
std::string Unbzip2(std::string_view bytes);
std::string Unxz(std::string_view bytes);

// Whether `bytes` start with the format's magic number.
bool IsGzip(std::string_view bytes);
bool IsZstd(std::string_view bytes);

uint32_t Crc32(std::string_view bytes);
// CRC-64/NVME.
uint64_t Crc64(std::string_view bytes);

}  // namespace tarn
