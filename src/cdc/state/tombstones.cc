#include "cdc/state/tombstones.h"

#include "base/options.h"
#include "base/text.h"
#include "base/time.h"
#include "engine/duck/query/query.h"
#include "engine/duck/types/exact_values.h"
#include "engine/scan/scan.h"

namespace tarn::cdc {
namespace {

// Only a late event opens these files, so merging them sooner would cost more than it saves.
constexpr size_t kFilesBeforeMerge = 32;

QueryNodePtr MergeQuery(ClientContext& context, const Target& target,
                        const std::vector<table::DataFile>& files) {
  std::vector<std::string> names;
  for (size_t i = 0; i < target.keys.size(); ++i)
    names.push_back(Format("c{}", target.history ? target.keys[i] : i));
  const std::string keys = Join(names, ", ");
  return duck::SelectFrom(context,
                          target.history ? "SELECT * ORDER BY " + keys
                                         : Format("SELECT {0}, max(c{1}) GROUP BY {0} ORDER BY {0}",
                                                  keys, names.size()),
                          ScanStateFiles(target, StateFileFields(target), files, "t"));
}

}  // namespace

std::vector<table::Field> StateFileColumns(const Target& target) {
  std::vector<table::Field> fields = target.AllColumns();
  // State files use the fields' own ids, even if the table's data files use other ids or none.
  table::EditEachField(fields, [](table::Field& field) { field.stored_id = 0; });
  for (table::Field& field : fields) field.id = target.FirstId(field.id);
  return fields;
}

std::vector<table::Field> StateFileFields(const Target& target) {
  std::vector<table::Field> all = StateFileColumns(target);
  if (target.history) return all;
  std::vector<table::Field> fields;
  for (const size_t key : target.keys) fields.push_back(all[key]);
  fields.push_back(all.back());
  return fields;
}

duck::ParquetOptions StateFileOptions(const Target& target) {
  return {.folder = table::StateFolder(*target.table), .packs_deltas = true};
}

LiveFiles AsLiveFiles(const std::vector<table::DataFile>& files) {
  LiveFiles live;
  for (const table::DataFile& file : files) live.push_back(std::make_shared<table::LiveFile>(file));
  return live;
}

TableRefPtr ScanStateFiles(const Target& target, std::vector<table::Field> fields,
                           const std::vector<table::DataFile>& files, const std::string& alias) {
  std::vector<engine::ScanFile> scanned;
  for (table::LiveFilePtr& file : AsLiveFiles(files)) scanned.push_back({{std::move(file)}});
  return engine::ScanRef(engine::ScanInternal(*target.table, std::move(fields), std::move(scanned)),
                         alias);
}

void ExpireTombstones(storage::ObjectStore& store, const Target& target,
                      std::vector<table::DataFile>& files) {
  const auto seconds =
      FindInteger(target.table->properties(), "pipelines.cdc.tombstoneGCThresholdInSeconds", 0);
  if (!seconds || target.history) return;
  std::erase_if(files, [&](const table::DataFile& file) {
    const auto entry = store.Stat(file.path);
    return entry && (NowMillis() - entry->modified_ms) / 1000 >= *seconds;
  });
}

void MergeStateFiles(ClientContext& context, const Target& target,
                     std::vector<table::DataFile>& files, table::PendingFiles& pending) {
  if (files.size() <= kFilesBeforeMerge) return;
  // An older file joins the merge unless it has over twice as many rows as all the newer files.
  auto first = files.end() - 1;
  int64_t rows = first->row_count;
  while (first != files.begin() && (first - 1)->row_count <= 2 * rows) rows += (--first)->row_count;
  if (files.end() - first < 2) return;

  duck::ParquetWriter writer(context, StateFileFields(target), StateFileOptions(target), pending);
  duck::WriteSink sink(writer);
  const duck::BinaryCollation keys_by_bytes(context);
  duck::Drain(context, MergeQuery(context, target, {first, files.end()}), sink);
  files.erase(first, files.end());
  for (table::DataFile& file : writer.Finish()) files.push_back(std::move(file));
}

}  // namespace tarn::cdc
