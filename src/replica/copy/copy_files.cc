#include "replica/copy/copy_files.h"

#include "base/compression.h"
#include "base/numbers.h"
#include "base/text.h"
#include "format/table/serialization.h"
#include "io/storage/path.h"

namespace tarn::connector {
TARN_SERIALIZABLE(Range, part, first, end)
}  // namespace tarn::connector

namespace tarn::replica {

TARN_SERIALIZABLE(CopyFiles::Plan, details, base, schema, column_ids, key_ids, start, ranges)

namespace {

// The encoding may change in any release, so a file starts with the release that wrote it.
constexpr std::string_view kCopyFormat = "tarn copy 1 " TARN_VERSION "\n";
constexpr std::string_view kRangePrefix = "range-";

}  // namespace

CopyFiles::CopyFiles(storage::ObjectStore& store, const table::TableDefinition& table,
                     const std::string& copy_id)
    : store_(store),
      folder_(storage::JoinPath(table::StateFolder(table),
                                "copy-" + std::string(storage::FileName(copy_id)))) {}

// A process that died before it recorded its progress may have left a file of the same name.
void CopyFiles::Save(const std::string& name, const std::string& body) const {
  std::string bytes(kCopyFormat);
  AppendLittle(bytes, Crc32(body));
  const std::string path = storage::JoinPath(folder_, name);
  store_.Remove(path);
  store_.WriteWhole(path, bytes + body);
}

std::optional<std::string> CopyFiles::Load(const std::string& name) const {
  const std::string path = storage::JoinPath(folder_, name);
  if (!store_.Stat(path)) return std::nullopt;
  const std::string bytes = store_.ReadWhole(path);
  if (!bytes.starts_with(kCopyFormat) || bytes.size() < kCopyFormat.size() + sizeof(uint32_t))
    return std::nullopt;
  ByteReader reader(std::string_view(bytes).substr(kCopyFormat.size()));
  const auto checksum = reader.Little<uint32_t>();
  const std::string_view body = reader.Take(reader.remaining());
  return Crc32(body) == checksum ? std::optional(std::string(body)) : std::nullopt;
}

void CopyFiles::SavePlan(const Plan& plan) const { Save("plan", Serialize(plan)); }

std::optional<CopyFiles::Plan> CopyFiles::LoadPlan() const {
  const std::optional<std::string> body = Load("plan");
  return body ? std::optional(Deserializer(*body).Next<Plan>()) : std::nullopt;
}

void CopyFiles::SaveRange(size_t index, const std::vector<table::DataFile>& files) const {
  Save(Format("{}{}", kRangePrefix, index), Serialize(files));
}

std::map<size_t, std::vector<table::DataFile>> CopyFiles::LoadRanges() const {
  std::map<size_t, std::vector<table::DataFile>> ranges;
  for (const storage::FileStatus& file : store_.List(folder_)) {
    const std::string name(storage::FileName(file.path));
    if (!name.starts_with(kRangePrefix)) continue;
    const std::optional<int64_t> index = ParseInteger(name.substr(kRangePrefix.size()));
    const std::optional<std::string> body = Load(name);
    if (index && body) ranges[*index] = Deserializer(*body).Next<std::vector<table::DataFile>>();
  }
  return ranges;
}

void CopyFiles::SaveKeys(int64_t index, const Keys& keys) const {
  Save(Format("keys-{}", index), Serialize(keys));
}

CopyFiles::Keys CopyFiles::LoadKeys(int64_t index) const {
  const std::optional<std::string> body = Load(Format("keys-{}", index));
  if (!body) Fail(sqlstate::kMustCopy, "A file of its unfinished copy is missing or damaged");
  return Deserializer(*body).Next<Keys>();
}

void CopyFiles::Remove() const try {
  std::vector<std::string> paths;
  for (const storage::FileStatus& file : store_.List(folder_)) paths.push_back(file.path);
  if (paths.empty()) return;
  store_.RemoveAll(paths);
  store_.Remove(folder_);
} catch (const Error&) {
  return;
}

}  // namespace tarn::replica
