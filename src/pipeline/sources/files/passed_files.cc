#include "pipeline/sources/files/passed_files.h"

#include "base/json.h"
#include "base/text.h"

namespace tarn::pipeline {
namespace {

size_t TraitOf(const std::string& etag, int64_t modified_ms) {
  return etag.empty() ? static_cast<size_t>(modified_ms) : std::hash<std::string>()(etag);
}

}  // namespace

void PassedFiles::Index(uint64_t number, Entry entry) {
  entry.second.is_passed = true;
  const auto [stored, is_new] = by_number_.emplace(number, std::move(entry));
  if (!is_new) return;
  const auto& [path, seen_file] = stored->second;
  by_path_.emplace(path, number);
  by_trait_.emplace(TraitOf(seen_file.etag, seen_file.modified_ms), number);
}

void PassedFiles::Load() {
  const std::scoped_lock lock(mutex_);
  if (is_loaded_) return;
  for (const auto& [number, text] :
       log_.WithFile([&](catalog::ProgressFile& file) { return file.Files(AsText(source_)); }))
    Index(number, InFile(log_.path(), [&] { return ParseSeenFile(ParseJson(text)); }));
  is_loaded_ = true;
}

std::optional<SeenFile> PassedFiles::Find(const std::string& path,
                                          const table::Positions& numbers) const {
  const std::shared_lock lock(mutex_);
  for (auto [found, end] = by_path_.equal_range(path); found != end; ++found) {
    if (numbers.Contains(found->second)) return by_number_.at(found->second).second;
  }
  return std::nullopt;
}

void PassedFiles::FindResembling(const storage::FileStatus& file, const table::Positions& numbers,
                                 SeenFiles& found) const {
  const std::shared_lock lock(mutex_);
  for (auto [one, end] = by_trait_.equal_range(TraitOf(file.etag, file.modified_ms)); one != end;
       ++one) {
    if (numbers.Contains(one->second)) found.insert(by_number_.at(one->second));
  }
}

bool PassedFiles::Has(uint64_t number) const {
  const std::shared_lock lock(mutex_);
  return by_number_.contains(number);
}

size_t PassedFiles::size() const {
  const std::shared_lock lock(mutex_);
  return by_number_.size();
}

void PassedFiles::Add(const SeenFiles& files, table::Positions& numbers) {
  const std::scoped_lock lock(mutex_);
  std::vector<Entry> entries;
  std::vector<std::string> texts;
  for (const auto& [path, seen_file] : files) {
    const SeenFile entry{.size_bytes = seen_file.size_bytes,
                         .modified_ms = seen_file.modified_ms,
                         .etag = seen_file.etag,
                         .checksum = seen_file.checksum};
    const auto [first, end] = by_path_.equal_range(path);
    const auto known = std::find_if(first, end, [&](const auto& one) {
      const SeenFile& other = by_number_.at(one.second).second;
      return std::tie(other.size_bytes, other.modified_ms, other.etag, other.checksum) ==
             std::tie(entry.size_bytes, entry.modified_ms, entry.etag, entry.checksum);
    });
    // A flow has passed at most one version of a file.
    table::Positions earlier;
    std::for_each(first, end, [&](const auto& one) { earlier.Insert(one.second); });
    if (first != end) numbers.Remove(earlier);
    if (known != end) {
      numbers.Insert(known->second);
      continue;
    }
    texts.push_back(SeenFileToJson(path, entry).dump());
    entries.emplace_back(path, entry);
  }
  if (entries.empty()) return;
  const std::vector<int64_t> added = log_.WithFile(
      [&](catalog::ProgressFile& file) { return file.AddFiles(AsText(source_), texts); });
  for (size_t i = 0; i < added.size(); ++i) {
    Index(added[i], std::move(entries[i]));
    numbers.Insert(added[i]);
  }
}

void PassedFiles::Forget(const IsListed& is_listed) {
  const std::scoped_lock lock(mutex_);
  std::vector<int64_t> gone;
  for (const auto& [number, entry] : by_number_) {
    if (!is_listed(entry.first)) gone.push_back(static_cast<int64_t>(number));
  }
  if (!IsWorthForgetting(gone.size(), by_number_.size())) return;
  log_.WithFile([&](catalog::ProgressFile& file) { file.RemoveFiles(gone); });
  by_path_.clear();
  by_trait_.clear();
  for (const int64_t number : gone) by_number_.erase(number);
  for (auto& [number, entry] : std::exchange(by_number_, {})) Index(number, std::move(entry));
}

}  // namespace tarn::pipeline
