#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Whole-buffer compression for metadata. Output past limits::kMetadataBytes is an error.
namespace tarn {

std::string Deflate(std::string_view bytes);
std::string Inflate(std::string_view bytes);
std::string Gunzip(std::string_view bytes);
std::string Unsnappy(std::string_view bytes);
std::string Unzstd(std::string_view bytes);
std::string Unbzip2(std::string_view bytes);
std::string Unxz(std::string_view bytes);

bool IsGzip(std::string_view bytes);
uint32_t Crc32(std::string_view bytes);

}  // namespace tarn
