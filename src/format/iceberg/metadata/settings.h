#pragma once

#include <array>

#include "format/iceberg/metadata/metadata.h"

// The table properties that writers honour. A value that makes no sense is an error.
namespace tarn::iceberg {

constexpr const char* kMetadataPathKey = "write.metadata.path";
// The first of these that is set counts. The others are its earlier names.
constexpr std::array kDataPathKeys = {"write.data.path", "write.object-storage.path",
                                      "write.folder-storage.path"};

table::Settings ReadSettings(const Metadata& metadata);

// Where a table with that metadata writes its new files.
std::string DataFolder(const Json& document);
std::string MetadataFolder(const Json& document);

bool IsEncrypted(const Metadata& metadata);

// Refuses new properties now, rather than at the write that would meet them.
void CheckProperties(const Metadata& metadata);

// How many small manifests a commit lets gather before it merges them.
int64_t ManifestsBeforeMerge(const Metadata& metadata);

}  // namespace tarn::iceberg
