#pragma once

#include <optional>
#include <string>
#include <string_view>

// A path is a local one, with or without "file:", or a URI. As in Iceberg, nothing in it is
// percent-encoded.
namespace tarn::storage {

std::string JoinPath(std::string_view folder, std::string_view name);
std::string_view FileName(std::string_view path);
std::string_view Parent(std::string_view path);

// "s3" for "s3://bucket/key"; empty for a local path.
std::string_view RemoteScheme(std::string_view path);

// Hadoop's s3a:// and s3n:// too.
bool IsS3(std::string_view path);
// Such a path as s3://, without any last slash.
std::string PlainS3Path(std::string_view path);

// `path` without any "file:" prefix.
std::string_view WithoutFileScheme(std::string_view path);

// What follows `folder` in `path`, from the slash on; nothing if `path` lies elsewhere.
std::optional<std::string_view> Beneath(std::string_view path, std::string_view folder);

// Whether `path` lies beneath `folder`, and does not climb out of it again.
bool IsInside(std::string_view path, std::string_view folder);

}  // namespace tarn::storage
