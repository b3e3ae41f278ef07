#include "cdc/change_log/key_change_notes.h"

#include "base/bytes.h"
#include "cdc/state/tombstones.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/duck/types/types.h"
#include "engine/scan/scan.h"

namespace tarn::cdc {
namespace {

std::vector<table::Field> FieldsOf(const Target& target) {
  std::vector<table::Field> fields = StateFileColumns(target);
  for (table::Field& field : fields) field.required = false;
  return fields;
}

std::string Encode(const Target& target, const KeyChangeNote& note) {
  std::string bytes(1, note.kind);
  const auto append = [&](std::string_view text) {
    AppendVarint(bytes, text.size());
    bytes += text;
  };
  append(note.sequence);
  append(note.old_key);
  for (const auto& [column, sequence] : note.columns) {
    AppendVarint(bytes, static_cast<uint64_t>(target.FirstId(target.columns[column].id)) << 1 |
                            (sequence ? 1 : 0));
    if (sequence) append(*sequence);
  }
  return bytes;
}

KeyChangeNote Decode(const Target& target, std::string_view bytes) {
  ByteReader in(bytes);
  KeyChangeNote note{.kind = static_cast<KeyChangeNote::Kind>(in.Little<uint8_t>())};
  if (note.kind < KeyChangeNote::kInsert || note.kind > KeyChangeNote::kMovingDelete)
    Fail(sqlstate::kCorrupt, "A key change note has an unknown kind");
  note.sequence = in.Take(in.Varint());
  note.old_key = in.Take(in.Varint());
  while (!in.done()) {
    const uint64_t entry = in.Varint();
    std::optional<std::string> sequence;
    if ((entry & 1) != 0) sequence = in.Take(in.Varint());
    // The column may have been dropped since.
    for (size_t i = 0; i < target.columns.size(); ++i) {
      if (std::cmp_equal(target.FirstId(target.columns[i].id), entry >> 1))
        note.columns[i] = sequence;
    }
  }
  return note;
}

}  // namespace

std::vector<Value> NullRowOf(const Target& target) {
  std::vector<Value> row;
  for (const table::Field& column : target.columns) row.emplace_back(duck::ToDuck(column.type));
  return row;
}

std::vector<KeyChangeNote> ReadKeyChangeNotes(ClientContext& context, const Target& target,
                                              const std::vector<table::DataFile>& files) {
  std::vector<KeyChangeNote> notes;
  if (files.empty()) return notes;
  std::mutex mutex;
  duck::Drain(context,
              duck::Select(duck::ListOf(duck::Star()),
                           ScanStateFiles(target, FieldsOf(target), files, "t")),
              [&](DataChunk& rows) {
                const std::scoped_lock lock(mutex);
                for (const auto& bytes : rows.data.back().Values<string_t>()) {
                  KeyChangeNote& note = notes.emplace_back(
                      Decode(target, bytes.IsValid() ? View(bytes.GetValue()) : ""));
                  for (size_t i = 0; i < target.columns.size(); ++i)
                    note.row.push_back(rows.GetValue(i, bytes.GetIndex()));
                }
              });
  return notes;
}

std::vector<table::DataFile> WriteKeyChangeNotes(ClientContext& context, const Target& target,
                                                 std::span<const KeyChangeNote> notes,
                                                 table::PendingFiles& pending) {
  const std::vector<table::Field> fields = FieldsOf(target);
  duck::ParquetWriter writer(context, fields, StateFileOptions(target), pending);
  duck::ParquetWriter::Stream stream(writer);
  while (!notes.empty()) {
    const auto some = notes.first(std::min<size_t>(notes.size(), STANDARD_VECTOR_SIZE));
    notes = notes.subspan(some.size());
    DataChunk rows;
    rows.Initialize(context, duck::ToDuck(fields));
    for (const KeyChangeNote& note : some) {
      for (size_t i = 0; i < note.row.size(); ++i) rows.data[i].Append(note.row[i]);
      rows.data.back().Append(Value::BLOB_RAW(Encode(target, note)));
    }
    rows.CheckCardinality(some.size());
    stream.Append(rows);
  }
  stream.Flush();
  return writer.Finish();
}

}  // namespace tarn::cdc
