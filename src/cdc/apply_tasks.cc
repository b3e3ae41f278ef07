#include "cdc/apply_tasks.h"

#include <duckdb/common/serializer/binary_deserializer.hpp>
#include <duckdb/common/serializer/binary_serializer.hpp>
#include <duckdb/common/serializer/memory_stream.hpp>

#include "base/ids.h"
#include "cdc/state/state.h"
#include "engine/duck/environment.h"

namespace tarn::cdc {

TARN_SERIALIZABLE(FieldToReconcile, id, path, ignore_null, is_listed, column_id, name_id,
                  is_unstored, may_be_unwritten, has_default)
TARN_SERIALIZABLE(Target::History, start, end, is_tracked, has_older_rules)

namespace {

// A file of events is a series of blocks. Each block has its length, and then whole chunks.
constexpr size_t kBlockBytes = size_t{8} << 20;

template <typename T>
auto AllButTable(T& target) {
  auto& [table, loaded, columns, keys, fields, versions, has_lists, history, truncate_watermark,
         new_truncate_watermark, is_snapshot, fetched_row_bytes, has_defaults, first_ids,
         rewritten] = target;
  return std::tie(columns, keys, fields, versions, has_lists, history, truncate_watermark,
                  new_truncate_watermark, is_snapshot, fetched_row_bytes, has_defaults, first_ids,
                  rewritten);
}

}  // namespace

void SerializeTarget(Serializer& out, const Target& target) {
  std::apply(out, AllButTable(target));
}

Target DeserializeTarget(engine::Task& task) {
  Target target{task.table};
  std::apply(task.rest, AllButTable(target));
  return target;
}

ShippedEvents WriteEvents(storage::ObjectStore& store, const Target& target,
                          const dd::ColumnDataCollection& events, table::PendingFiles& scratch) {
  ShippedEvents shipped{scratch.Track(StateFilePath(*target.table, RandomUuid() + ".events"))};
  const auto file = store.Create(shipped.path);
  dd::MemoryStream block;
  const auto flush = [&] {
    file->Append(Serialize(uint64_t{block.GetPosition()}));
    file->Append({reinterpret_cast<const char*>(block.GetData()), block.GetPosition()});
    block.Rewind();
  };
  std::vector<table::ColumnStats> bounds(target.keys.size());
  for (DataChunk& chunk : events.Chunks()) {
    for (size_t i = 0; i < bounds.size(); ++i)
      duck::MergeStats(bounds[i], duck::MeasureColumn(chunk.data[target.keys[i]]));
    dd::BinarySerializer::Serialize(chunk, block);
    if (block.GetPosition() >= kBlockBytes) flush();
  }
  flush();
  file->Finish();
  shipped.keys = KeysWithin(target, bounds);
  return shipped;
}

Events ReadEvents(ClientContext& context, const Target& target, const std::string& path) {
  const auto file = duck::StoreOf(context).Open(path);
  auto events = std::make_unique<dd::ColumnDataCollection>(context, target.EventTypes());
  for (uint64_t offset = 0; offset < file->size();) {
    const auto length = ByteReader(file->Read(offset, sizeof(uint64_t))).Little<uint64_t>();
    std::string bytes = file->Read(offset + sizeof(uint64_t), length);
    offset += sizeof(uint64_t) + length;
    dd::MemoryStream block(reinterpret_cast<dd::data_ptr_t>(bytes.data()), bytes.size());
    while (block.GetPosition() < bytes.size()) {
      dd::BinaryDeserializer in(block);
      in.Set<ClientContext&>(context);
      DataChunk chunk;
      in.Begin();
      chunk.Deserialize(in);
      in.End();
      events->Append(chunk);
    }
  }
  return events;
}

}  // namespace tarn::cdc
