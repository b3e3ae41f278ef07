#include "replica/local_files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "base/json.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "catalog/replica_record.h"
#include "io/storage/local/store.h"
#include "io/storage/path.h"

namespace tarn::replica {
namespace {

constexpr int kSourceFileFormat = 1;

std::string FolderOf(const std::string& warehouse) {
  return storage::JoinPath(warehouse, catalog::kReplicaFolder);
}

std::string SourcePath(const std::string& warehouse, const std::string& replica_id) {
  return storage::JoinPath(FolderOf(warehouse), replica_id + ".json");
}

}  // namespace

std::optional<SourceFile> SourceFile::Load(const std::string& warehouse,
                                           const std::string& replica_id) {
  const auto store = storage::MakeLocalStore();
  const std::string path = SourcePath(warehouse, replica_id);
  if (!store->Stat(path)) return std::nullopt;
  return InFile(path, [&] {
    const Json json = ParseJson(store->ReadWhole(path));
    if (const int version = Get<int>(json, "version"); version > kSourceFileFormat)
      Fail(sqlstate::kUnsupported, "it has format version {}, which needs a newer Tarn", version);
    SourceFile file{.uri = Get<std::string>(json, "uri"), .options = StringMap(json, "options")};
    const auto home = Get<std::string>(json, "warehouse");
    std::error_code ignored;
    if (std::filesystem::exists(SourcePath(home, replica_id), ignored) &&
        !std::filesystem::equivalent(home, warehouse, ignored))
      file.original = home;
    return file;
  });
}

void SourceFile::Save(const std::string& warehouse, const std::string& replica_id) const {
  const Json json = {
      {"version", kSourceFileFormat}, {"warehouse", warehouse}, {"uri", uri}, {"options", options}};
  storage::MakeLocalStore()->Replace(SourcePath(warehouse, replica_id), json.dump());
}

void SourceFile::Remove(const std::string& warehouse, const std::string& replica_id) {
  storage::MakeLocalStore()->Remove(SourcePath(warehouse, replica_id));
}

ReplicaLock::ReplicaLock(const std::string& warehouse, const std::string& full_name) {
  storage::MakeFolders(FolderOf(warehouse));
  const std::string path =
      storage::JoinPath(FolderOf(warehouse), catalog::FolderName(Lower(full_name)) + ".lock");
  descriptor_ = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ >= 0 && ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return;
  const int code = errno;
  if (descriptor_ >= 0) ::close(descriptor_);
  if (code == EWOULDBLOCK) Fail(sqlstate::kInUse, "The replica {} is running elsewhere", full_name);
  Fail(sqlstate::kIo, "Cannot lock '{}': {}", path, std::generic_category().message(code));
}

ReplicaLock::~ReplicaLock() { ::close(descriptor_); }

}  // namespace tarn::replica
