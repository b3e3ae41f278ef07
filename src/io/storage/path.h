#pragma once

#include <optional>
#include <string>
#include <string_view>

// String operations on paths. A path is a URI, or a local path with or without "file:". As in
// Iceberg, paths are not percent-encoded.
namespace tarn::storage {

std::string JoinPath(std::string_view folder, std::string_view name);
std::string_view FileName(std::string_view path);
// The folder that holds `path`. Empty for "/" and for a bare name.
std::string_view Parent(std::string_view path);

// "s3" for "s3://bucket/key"; empty for a local path.
std::string_view RemoteScheme(std::string_view path);

// Whether the scheme is s3://, or Hadoop's s3a:// or s3n://.
bool IsS3(std::string_view path);
// The canonical form of an S3 path: with the scheme s3://, and without trailing slashes.
std::string PlainS3Path(std::string_view path);

// `path` without any "file:" prefix.
std::string_view WithoutFileScheme(std::string_view path);

// The rest of `path` after `folder`, starting with a slash. Empty if the two are equal, and nothing
// if `path` is not under `folder`.
std::optional<std::string_view> Beneath(std::string_view path, std::string_view folder);

// Whether `path` is at or under `folder`, with no "/../" that could lead out of the folder.
bool IsInside(std::string_view path, std::string_view folder);

}  // namespace tarn::storage
