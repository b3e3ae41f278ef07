#include "pipeline/views/row_keys.h"

#include "engine/commit/row_mapping.h"
#include "engine/scan/table_reader.h"

namespace tarn::pipeline {
namespace {

void AddFromPositions(uint64_t first_key, const table::Positions& positions, KeySet& keys) {
  std::vector<uint64_t> batch;
  const auto flush = [&] {
    Vector values(LogicalType::BIGINT, batch.size());
    std::ranges::copy(batch, FlatVector::GetDataMutable<int64_t>(values));
    FlatVector::SetSize(values, batch.size());
    keys.Add({&values, 1});
    batch.clear();
  };
  positions.ForEach([&](uint64_t position) {
    batch.push_back(first_key + position);
    if (batch.size() == STANDARD_VECTOR_SIZE) flush();
  });
  if (!batch.empty()) flush();
}

}  // namespace

void AddRowKeys(ClientContext& context, const ViewScan& scan, std::span<const table::FileRows> rows,
                KeySet& keys) {
  const bool by_id = scan.key == ViewScan::kRowId;
  std::vector<table::Positions> done(rows.size());
  if (by_id && !rows.empty()) {
    done = engine::FindStoredIds(context, *scan.spec->source.value().table, rows,
                                 [&](const Vector& ids) { keys.Add({&ids, 1}); });
  }
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto& [file, only] = rows[i];
    if (by_id && !file->first_row_id) throw NotIncremental("Some changed rows have no row id.");
    table::Positions rest = only ? *only : file->ReadLive();
    rest.Remove(done[i]);
    AddFromPositions(by_id ? file->first_row_id.value() : engine::TableReader::FirstPlace(*file),
                     rest, keys);
  }
}

}  // namespace tarn::pipeline
