#include "catalog/catalog.h"

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/ids.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "io/storage/path.h"
#include "io/storage/s3/store.h"

namespace tarn::catalog {

std::optional<std::string> Catalog::FindNamespace(const std::string& ns) {
  const std::vector<std::string> namespaces = ListNamespaces();
  const auto position = FindName(namespaces, ns);
  return position ? std::optional(namespaces[*position]) : std::nullopt;
}

std::optional<Entry> Catalog::Find(const TableName& name) {
  const auto ns = FindNamespace(name.ns);
  if (!ns) return std::nullopt;
  const std::vector<Entry> entries = List(*ns);
  const auto position = FindName(NamesOf(entries), name.name);
  return position ? std::optional(entries[*position]) : std::nullopt;
}

void Catalog::Purge(const Entry& entry) {
  Fail(sqlstate::kPermission,
       "The files of {} cannot be removed: its catalog has 's3.delete-enabled' = 'false'",
       FullName(entry.name));
}

std::string Catalog::FullName(const TableName& table) const {
  return Format("{}.{}{}{}", name(), table.ns, table.ns.empty() ? "" : ".", table.name);
}

bool Catalog::IsExternal(const Entry& entry, const table::Table& table) {
  if (entry.is_followed) return true;
  std::vector<std::string> homes = {NamespaceLocation(""), NamespaceLocation(entry.name.ns)};
  std::erase(homes, "");
  return !homes.empty() && std::ranges::none_of(homes, [&](const std::string& home) {
    return storage::Beneath(table.location(), home).has_value();
  });
}

std::vector<std::string> NamesOf(std::span<const Entry> entries) {
  std::vector<std::string> names;
  for (const Entry& entry : entries) names.push_back(entry.name.name);
  return names;
}

void CheckName(std::string_view kind, const std::string& name) {
  if (name.size() > limits::kNameBytes) {
    Fail(sqlstate::kLimit, "The {} name '{}' is longer than {} bytes", kind, Excerpt(name),
         limits::kNameBytes);
  }
  if (name.empty() || HasControlCharacter(name)) {
    Fail(sqlstate::kBadName, "The {} name '{}' is empty or holds a control character", kind,
         Excerpt(name));
  }
}

void FailChanged(const std::string& name) {
  Fail(sqlstate::kCommitConflict, "Another writer changed {}, and nothing was committed", name);
}

void FailNotEmpty(const std::string& name, const std::string& held) {
  Fail(sqlstate::kNamespaceNotEmpty,
       "Namespace {} is not empty: it holds {}. CASCADE drops what it holds too.", name, held);
}

std::string FolderName(const std::string& name) {
  constexpr size_t kLength = 64;
  std::string folder = name.substr(0, kLength);
  std::ranges::replace_if(
      folder, [](unsigned char c) { return c > 'z' || (std::isalnum(c) == 0 && c != '-'); }, '_');
  // Other engines ignore folders that start with an underscore.
  if (folder.starts_with('_')) folder.insert(0, "t");
  return folder;
}

std::string FreshFolder(storage::ObjectStore& store, const std::string& parent,
                        const TableName& name) {
  const std::string folder = FolderName(name.name);
  const std::string location = storage::JoinPath(parent, folder);
  const bool is_plain =
      FolderName(name.ns) == name.ns && folder == name.name && store.ListFiles(location).empty();
  return is_plain ? location : location + "-" + RandomUuid().substr(0, 8);
}

std::string FixedPart(const std::string& glob) {
  const size_t wildcard = glob.find_first_of("*?[{");
  return glob.substr(0, wildcard == std::string::npos ? wildcard : glob.rfind('/', wildcard));
}

std::string LocalPath(std::string_view what, const std::string& path) {
  if (!storage::IsS3(path)) return AbsolutePath(what, path);
  Fail(sqlstate::kUnsupported,
       "A {} must be on this machine. For tables on S3, use "
       "CREATE CATALOG name WITH ('type' = 'sqlite', 'uri' = 'catalog.db', "
       "'warehouse' = 's3://bucket/folder').",
       what);
}

std::string AbsolutePath(std::string_view what, const std::string& path) {
  if (const auto scheme = storage::RemoteScheme(path); !scheme.empty() && !storage::IsS3(path))
    Fail(sqlstate::kUnsupported, "A {} on '{}' storage is not supported", what, scheme);
  const std::string_view local = storage::WithoutFileScheme(path);
  if (local.empty()) Fail(sqlstate::kBadParameter, "The {}'s path is empty", what);
  // Table metadata records the path in JSON, which holds only text.
  if (!IsUtf8(path) || path.find('\0') != std::string::npos) {
    Fail(sqlstate::kBadName, "The {}'s path is not UTF-8 text", what);
  }
  if (storage::IsS3(path)) {
    storage::s3::CheckPath(path);
    return path.substr(0, path.find_last_not_of('/') + 1);
  }
  std::error_code error;
  std::string absolute = std::filesystem::weakly_canonical(std::filesystem::absolute(local), error);
  if (error) Fail(sqlstate::kIo, "Cannot use '{}': {}", Excerpt(path), error.message());
  if (absolute.size() > 1 && absolute.ends_with('/')) absolute.pop_back();
  return absolute;
}

std::string ToLocation(const std::string& path) {
  return (storage::IsS3(path) ? "" : "file://") + AbsolutePath("location", path);
}

}  // namespace tarn::catalog
