#include "format/iceberg/deletes/delete_index.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/error.h"

namespace tarn::iceberg {
namespace {

std::string PartitionOf(const EntryRef& file) {
  return table::PartitionKey(file.manifest->spec.get(), file->partition);
}

template <typename Lists, typename Visit>
void ForEachAt(const Lists& lists, const std::string& key, const Visit& visit) {
  if (const auto found = lists.find(key); found != lists.end()) {
    std::ranges::for_each(found->second, visit);
  }
}

}  // namespace

std::optional<int64_t> AppliedDeletes::Count() const {
  if (!equalities.empty() || !positions.empty()) return std::nullopt;
  // A vector whose entry says that it is empty is still read, which checks the entry.
  if (vector && vector->record_count == 0) return std::nullopt;
  return vector ? vector->record_count : 0;
}

bool AppliedDeletes::SameAs(const AppliedDeletes& other) const {
  const auto same_vector = vector && other.vector ? IdOf(*vector.entry) == IdOf(*other.vector.entry)
                                                  : vector.entry == other.vector.entry;
  const auto path = [](const auto& file) { return std::string_view(file->entry()->path); };
  const auto extent = [](const Equality& equality) {
    return std::pair(equality.files.size(), std::string_view(equality.files.back()->path));
  };
  return same_vector && std::ranges::equal(positions, other.positions, {}, path, path) &&
         std::ranges::equal(equalities, other.equalities, {}, extent, extent);
}

std::vector<EntryRef> AppliedDeletes::FileScoped() const {
  std::vector<EntryRef> files;
  if (vector) files.push_back(vector);
  for (const auto& file : positions) {
    if (ReferencedDataFile(*file->entry().entry)) files.push_back(file->entry());
  }
  return files;
}

table::Positions IcebergFile::ReadVector() const {
  return deletes.vector ? ReadDeletionVector(*access, *deletes.vector.entry) : table::Positions();
}

table::Positions ReadDeletionVector(const FileAccess& access, const ManifestEntry& entry) {
  const std::string vector_path = access.Locate(entry.path);
  return InFile(vector_path, [&] {
    table::Positions positions = table::Positions::FromFramedVector(
        access.io.store->Open(vector_path)
            ->Read(entry.content_offset.value(), entry.content_size.value()));
    if (std::cmp_not_equal(positions.size(), entry.record_count)) {
      Fail(sqlstate::kCorrupt, "a deletion vector holds {} rows, but its manifest says {}",
           positions.size(), entry.record_count);
    }
    return positions;
  });
}

table::Positions IcebergFile::ReadDeletes() const {
  table::Positions positions = ReadVector();
  for (const auto& file : deletes.positions) positions.Add(file->Read(*access, data->path));
  for (const auto& equality : deletes.equalities)
    positions.Add(equality.group->Read(*access, *this));
  return positions;
}

DeleteIndex::DeleteIndex(std::vector<EntryRef> files, const TableMetadata& metadata,
                         const FileAccess& access)
    : access_(access), files_(std::move(files)) {
  std::ranges::sort(files_, {}, [](const EntryRef& file) { return std::string_view(file->path); });
  std::map<std::pair<std::string, std::set<int64_t>>, std::vector<EntryRef>> equalities;
  for (const EntryRef& file : files_) {
    if (file->content == Content::kEqualityDeletes) {
      equalities[{file.manifest->spec->is_partitioned() ? PartitionOf(file) : "",
                  {file->equality_ids.begin(), file->equality_ids.end()}}]
          .push_back(file);
    } else if (!file->is_deletion_vector()) {
      const std::optional<std::string> only = ReferencedDataFile(*file.entry);
      (only ? positions_by_path_[access.Canonical(*only)]
            : positions_by_partition_[PartitionOf(file)])
          .push_back(std::make_shared<PositionDeletes>(file));
    } else if (!file->referenced_path || !file->content_size) {
      Fail(sqlstate::kCorrupt, "A deletion vector in '{}' lacks its data file or size", file->path);
    } else if (!vectors_by_path_.emplace(access.Canonical(*file->referenced_path), file).second) {
      Fail(sqlstate::kCorrupt, "One snapshot lists a deletion vector for '{}' twice",
           *file->referenced_path);
    }
  }
  for (auto& [key, group] : equalities) {
    equalities_by_partition_[key.first].push_back(
        std::make_shared<EqualityDeletes>(std::move(group), metadata));
  }
}

AppliedDeletes DeleteIndex::For(const EntryRef& data) const {
  AppliedDeletes deletes;
  if (files_.empty()) return deletes;
  const std::string path = access_.Canonical(data->path);
  const std::string partition = PartitionOf(data);
  const auto vector = vectors_by_path_.find(path);
  if (vector != vectors_by_path_.end() &&
      vector->second->sequence_number >= data->sequence_number) {
    deletes.vector = vector->second;
  } else {
    const auto add = [&](const auto& file) {
      if (file->entry()->sequence_number >= data->sequence_number)
        deletes.positions.push_back(file);
    };
    ForEachAt(positions_by_path_, path, add);
    ForEachAt(positions_by_partition_, partition, add);
  }
  for (const std::string& scope : {std::string(), partition}) {
    ForEachAt(equalities_by_partition_, scope, [&](const auto& group) {
      const std::span<const EntryRef> files = group->FilesFor(*data.entry);
      if (!files.empty()) deletes.equalities.push_back({group, files});
    });
  }
  return deletes;
}

std::vector<EntryRef> DeleteIndex::Unused(std::span<const EntryRef> data) const {
  std::set<const ManifestEntry*> used;
  for (const EntryRef& file : data) {
    const AppliedDeletes deletes = For(file);
    used.insert(deletes.vector.entry.get());
    for (const auto& positions : deletes.positions) used.insert(positions->entry().entry.get());
    for (const auto& [group, files] : deletes.equalities) {
      group->ForEachApplicableFile(*file.entry,
                                   [&](size_t i) { used.insert(group->files()[i].entry.get()); });
    }
  }
  std::vector<EntryRef> unused = files_;
  std::erase_if(unused, [&](const EntryRef& file) { return used.contains(file.entry.get()); });
  return unused;
}

}  // namespace tarn::iceberg
