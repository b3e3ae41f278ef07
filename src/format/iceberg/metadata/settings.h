#pragma once

#include <array>

#include "format/iceberg/metadata/metadata.h"

// Reads the table properties that writers honour. An invalid value is an error.
namespace tarn::iceberg {

constexpr const char* kMetadataPathKey = "write.metadata.path";
// The first of these properties that is set applies. The second and third are older names.
constexpr std::array kDataPathKeys = {"write.data.path", "write.object-storage.path",
                                      "write.folder-storage.path"};

table::Settings ReadSettings(const TableMetadata& metadata);

// Where a table with that metadata writes its new files.
std::string DataFolder(const Json& document);
std::string MetadataFolder(const Json& document);

bool IsEncrypted(const TableMetadata& metadata);

// Fails if a property is invalid, so that the statement which sets it fails rather than a later
// write.
void CheckProperties(const TableMetadata& metadata);

// The number of small manifests at which a commit merges them.
int64_t ManifestsBeforeMerge(const TableMetadata& metadata);

}  // namespace tarn::iceberg
