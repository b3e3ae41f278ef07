#include "cdc/tombstones.h"

#include "base/text.h"
#include "bridge/query.h"
#include "lake/scan.h"

namespace tarn::cdc {
namespace {

constexpr size_t kFilesBeforeMerge = 8;

QueryNodePtr MergeQuery(ClientContext& context, const Target& target,
                        const std::vector<table::DataFile>& files) {
  std::vector<lake::ScanFile> scanned;
  for (table::LiveFilePtr& file : AsLiveFiles(files)) scanned.push_back({{std::move(file)}});
  std::vector<std::string> names;
  for (size_t i = 0; i < target.keys.size(); ++i) names.push_back(Format("c{}", i));
  return bridge::SelectFrom(
      context,
      Format("SELECT {0}, max(c{1}) GROUP BY {0} ORDER BY {0}", Join(names, ", "), names.size()),
      lake::ScanRef(lake::ScanInternal(*target.table, TombstoneFields(target), std::move(scanned)),
                    "t"));
}

}  // namespace

std::vector<table::Field> TombstoneFields(const Target& target) {
  std::vector<table::Field> fields = target.KeyFields();
  fields.push_back(target.versions.value());
  for (table::Field& field : fields) field.stored_id = 0;  // whatever the table's own files do
  return fields;
}

bridge::ParquetOptions TombstoneOptions(const Target& target) {
  return {table::StateFolder(*target.table)};
}

LiveFiles AsLiveFiles(const std::vector<table::DataFile>& files) {
  LiveFiles live;
  for (const table::DataFile& file : files) live.push_back(std::make_shared<table::LiveFile>(file));
  return live;
}

void MergeTombstones(ClientContext& context, const Target& target,
                     std::vector<table::DataFile>& files, table::PendingFiles& pending) {
  if (files.size() <= kFilesBeforeMerge) return;
  // An older file joins the merge unless it is over twice the size of all that follow it.
  auto first = files.end() - 1;
  int64_t rows = first->row_count;
  while (first != files.begin() && (first - 1)->row_count <= 2 * rows) rows += (--first)->row_count;
  if (files.end() - first < 2) return;

  bridge::ParquetWriter writer(context, TombstoneFields(target), TombstoneOptions(target), pending);
  bridge::WriteSink sink(writer);
  bridge::Drain(context, MergeQuery(context, target, {first, files.end()}), sink);
  files.erase(first, files.end());
  for (table::DataFile& file : writer.Finish()) files.push_back(std::move(file));
}

}  // namespace tarn::cdc
