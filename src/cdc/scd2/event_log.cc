#include "cdc/scd2/event_log.h"

#include "base/text.h"
#include "cdc/state/tombstones.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/duck/types/exact_values.h"
#include "engine/scan/scan.h"

namespace tarn::cdc {
namespace {

// The flags that say which parts of a header follow.
enum HeaderPart : uint8_t { kHasList = 1, kHasLastFieldId = 2 };

}  // namespace

EventHeader EventHeader::Decode(std::string_view bytes) {
  ByteReader in(bytes);
  EventHeader header{.kind = static_cast<Kind>(in.Little<uint8_t>())};
  if (header.kind < kErasedUntil || header.kind > kCarried)
    Fail(sqlstate::kCorrupt, "An event in the type 2 event log has an unknown kind");
  if (!in.done()) header.rank = in.Varint();
  const uint8_t parts = in.done() ? 0 : in.Little<uint8_t>();
  if ((parts & kHasLastFieldId) != 0) header.last_field_id = in.Varint();
  if ((parts & kHasList) != 0) header.listed = in.Take(in.remaining());
  return header;
}

std::string EventHeader::Encode() const {
  std::string bytes(1, kind);
  AppendVarint(bytes, rank);
  bytes.push_back(
      static_cast<char>((listed ? kHasList : 0) | (last_field_id ? kHasLastFieldId : 0)));
  if (last_field_id) AppendVarint(bytes, *last_field_id);
  if (listed) bytes.append(*listed);
  return bytes;
}

std::vector<table::DataFile> EraseFromLog(ClientContext& context, const Target& target,
                                          const std::vector<table::DataFile>& log,
                                          std::span<const table::FileRows> deleted,
                                          table::PendingFiles& pending) {
  const Target::History& history = target.history.value();
  const size_t header_column = target.columns.size();
  std::vector<std::string> same_key;
  std::vector<std::string> keys;
  for (const size_t key : target.keys) {
    same_key.push_back(Format("l.c{0} = d.c{0}", key));
    keys.push_back(Format("d.c{}", key));
  }
  // Matches a logged upsert `l` to the deleted row version `d` that covers its sequence. A row that
  // no event wrote has a null _cdc, and so no upserts to erase.
  static constexpr const char* kWithin =
      R"({0} AND d.c{3} IS NOT NULL AND l.c{3} >= '\x{4:02x}'::BLOB
      AND (d.c{1} IS NULL OR l.c{1} >= d.c{1})
      AND (d.c{2} IS NULL OR l.c{1} IS NULL OR l.c{1} < d.c{2}))";
  const std::string within = Format(kWithin, Join(same_key, " AND "), history.start, history.end,
                                    header_column, static_cast<int>(EventHeader::kUpsert));
  const auto joined = [&](dd::JoinType type) {
    return duck::Join(ScanStateFiles(target, StateFileFields(target), log, "l"), type,
                      engine::ScanRef(engine::ScanInternal(*target.table, target.AllColumns(),
                                                           engine::Untagged(deleted)),
                                      "d"),
                      duck::Expr(context, within));
  };
  std::vector<std::string> erasure(header_column, "NULL");
  for (const size_t key : target.keys) erasure[key] = Format("d.c{}", key);
  erasure[history.start] = Format("d.c{}", history.start);
  erasure[history.end] = Format("coalesce(d.c{}, max(l.c{}))", history.end, history.start);
  erasure.push_back(Format("if(d.c{} IS NULL, '\\x{:02x}', '\\x{:02x}')::BLOB", history.end,
                           static_cast<int>(EventHeader::kErasedThrough),
                           static_cast<int>(EventHeader::kErasedUntil)));

  dd::vector<QueryNodePtr> parts;
  parts.push_back(duck::SelectFrom(context, "SELECT l.*", joined(dd::JoinType::ANTI)));
  parts.push_back(
      duck::SelectFrom(context,
                       Format("SELECT {} GROUP BY {}, d.c{}, d.c{}", Join(erasure, ", "),
                              Join(keys, ", "), history.start, history.end),
                       joined(dd::JoinType::INNER)));
  duck::ParquetWriter writer(context, StateFileFields(target), StateFileOptions(target), pending);
  duck::WriteSink sink(writer);
  const duck::BinaryCollation keys_by_bytes(context);
  duck::Drain(context, duck::UnionAll(std::move(parts)), sink);
  return writer.Finish();
}

}  // namespace tarn::cdc
