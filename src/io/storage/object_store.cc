#include "io/storage/object_store.h"

#include "base/error.h"
#include "base/limits.h"
#include "io/storage/path.h"

namespace tarn::storage {

std::string ReadableFile::Read(uint64_t offset, uint64_t count) const {
  if (offset > size() || count > size() - offset) {
    Fail(sqlstate::kCorrupt, "it has {} bytes, too few to hold {} at offset {}", size(), count,
         offset);
  }
  std::string bytes(count, '\0');
  ReadInto(offset, bytes);
  return bytes;
}

std::string ObjectStore::ReadWhole(const std::string& path) {
  const auto file = Open(path);
  if (file->size() > limits::kMetadataBytes) {
    FailOnFile(sqlstate::kLimit, path,
               "'{}' is larger than the limit of {} bytes for a metadata file", path,
               limits::kMetadataBytes);
  }
  return file->Read(0, file->size());
}

void ObjectStore::WriteWhole(const std::string& path, std::string_view bytes) {
  const auto file = Create(path);
  file->Append(bytes);
  file->Finish();
}

std::unique_ptr<WritableFile> ObjectStore::Overwrite(const std::string& path) {
  Remove(path);
  return Create(path);
}

void ObjectStore::RemoveAll(std::span<const std::string> paths) {
  for (const std::string& path : paths) Remove(path);
}

std::vector<FileStatus> ObjectStore::ListAfter(const std::string& folder, const std::string& name) {
  std::vector<FileStatus> entries = List(folder);
  std::erase_if(entries, [&](const FileStatus& entry) { return FileName(entry.path) <= name; });
  return entries;
}

std::vector<FileStatus> ObjectStore::ListFiles(const std::string& folder) {
  std::vector<FileStatus> files;
  for (FileStatus& entry : List(folder)) {
    if (entry.is_folder) {
      for (FileStatus& inner : ListFiles(entry.path)) files.push_back(std::move(inner));
    } else {
      files.push_back(std::move(entry));
    }
  }
  return files;
}

}  // namespace tarn::storage
