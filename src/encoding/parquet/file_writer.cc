#include "encoding/parquet/file_writer.h"

#include "encoding/parquet/fields.h"

namespace tarn::parquet {
namespace {

constexpr std::string_view kFileMagic = "PAR1";

Thrift StatisticsOf(const Thrift& column, const ColumnChunk& chunk) {
  Thrift statistics = Thrift::Struct(kChunkStatistics, {Thrift::I64(kNullCount, chunk.null_count)});
  if (chunk.nan_count) statistics.Set(Thrift::I64(kNanCount, *chunk.nan_count));
  if (!chunk.lower || !chunk.upper) return statistics;
  statistics.Set(Thrift::Binary(kMax, *chunk.upper));
  statistics.Set(Thrift::Binary(kMin, *chunk.lower));
  statistics.Set(Thrift::Bool(kIsMaxExact, chunk.is_upper_exact));
  statistics.Set(Thrift::Bool(kIsMinExact, chunk.is_lower_exact));
  // Older readers know only the deprecated bounds, which are right for numbers alone.
  if (NumberOf(column, kPhysicalType) < kByteArray) {
    statistics.Set(Thrift::Binary(kSignedMax, *chunk.upper));
    statistics.Set(Thrift::Binary(kSignedMin, *chunk.lower));
  }
  return statistics;
}

// Readers learn from these counts whether a dictionary has all of a chunk's values.
Thrift PageCountsOf(const ColumnChunk& chunk) {
  Thrift counts = Thrift::List(kChunkPageCounts, Thrift::kStruct, {});
  const auto add = [&](PageType type, Encoding encoding, int64_t count) {
    if (count == 0) return;
    counts.children.push_back(
        Thrift::Struct(0, {Thrift::I32(kCountedType, type), Thrift::I32(kCountedEncoding, encoding),
                           Thrift::I32(kCountedPages, count)}));
  };
  add(kDictionaryPage, kPlain, chunk.dictionary_page.empty() ? 0 : 1);
  add(kDataPage, kRleDictionary, chunk.index_pages);
  add(kDataPage, kDeltaBinaryPacked, chunk.delta_pages);
  add(kDataPage, kPlain, std::ssize(chunk.data_pages) - chunk.index_pages - chunk.delta_pages);
  return counts;
}

}  // namespace

FileWriter::FileWriter(std::unique_ptr<storage::WritableFile> file, std::vector<Thrift> columns,
                       Codec codec, std::map<std::string, std::string> metadata)
    : file_(std::move(file)),
      columns_(std::move(columns)),
      codec_(codec),
      metadata_(std::move(metadata)) {
  Append(kFileMagic);
}

void FileWriter::Append(std::string_view bytes) {
  constexpr size_t kMinWriteBytes = size_t{64} << 10;
  size_bytes_ += std::ssize(bytes);
  if (unwritten_.size() + bytes.size() < kMinWriteBytes) {
    unwritten_ += bytes;
    return;
  }
  file_->Append(unwritten_);
  file_->Append(bytes);
  unwritten_.clear();
}

Thrift FileWriter::AddChunk(int64_t rows, const Thrift& column, const ColumnChunk& chunk) {
  const int64_t start = size_bytes_;
  Append(chunk.dictionary_page);
  const int64_t data_start = size_bytes_;
  for (const std::string& page : chunk.data_pages) Append(page);

  std::vector<Thrift> encodings = {Thrift::I32(0, kPlain), Thrift::I32(0, kRle)};
  if (data_start > start) encodings.push_back(Thrift::I32(0, kRleDictionary));
  if (chunk.delta_pages > 0) encodings.push_back(Thrift::I32(0, kDeltaBinaryPacked));
  Thrift metadata = Thrift::Struct(
      kChunkMetadata,
      {Thrift::I32(kChunkType, NumberOf(column, kPhysicalType)),
       Thrift::List(kChunkEncodings, Thrift::kI32, std::move(encodings)),
       Thrift::List(kChunkPath, Thrift::kBinary, {Thrift::Binary(0, column.Find(kName)->bytes)}),
       Thrift::I32(kChunkCodec, static_cast<int>(codec_)), Thrift::I64(kChunkValues, rows),
       Thrift::I64(kChunkRawBytes, chunk.uncompressed_bytes),
       Thrift::I64(kChunkBytes, size_bytes_ - start), Thrift::I64(kChunkDataOffset, data_start)});
  if (data_start > start) metadata.Set(Thrift::I64(kChunkDictionaryOffset, start));
  metadata.Set(StatisticsOf(column, chunk));
  metadata.Set(PageCountsOf(chunk));
  Thrift described = Thrift::Struct(0, {Thrift::I64(kChunkFileOffset, 0)});
  described.Set(std::move(metadata));
  return described;
}

void FileWriter::AddRowGroup(int64_t rows, std::span<const ColumnChunk> chunks) {
  const int64_t start = size_bytes_;
  int64_t raw_bytes = 0;
  std::vector<Thrift> described;
  for (size_t i = 0; i < chunks.size(); ++i) {
    described.push_back(AddChunk(rows, columns_[i], chunks[i]));
    raw_bytes += chunks[i].uncompressed_bytes;
  }
  Thrift& group = row_groups_.emplace_back(Thrift::Struct(
      0, {Thrift::I64(kGroupRawBytes, raw_bytes), Thrift::I64(kGroupRows, rows),
          Thrift::I64(kGroupOffset, start), Thrift::I64(kGroupBytes, size_bytes_ - start)}));
  group.Set(Thrift::List(kGroupColumns, Thrift::kStruct, std::move(described)));
  row_count_ += rows;
}

void FileWriter::Finish() {
  std::vector<Thrift> schema = {Thrift::Struct(
      0, {Thrift::Binary(kName, "schema"), Thrift::I32(kChildCount, std::ssize(columns_))})};
  schema.insert(schema.end(), columns_.begin(), columns_.end());
  const Thrift order_of_type = Thrift::Struct(0, {Thrift::Struct(kTypeOrder, {})});
  // Java's reader ignores the bounds of strings unless the writer's name has this form.
  Thrift file = Thrift::Struct(0, {Thrift::I32(kFileVersion, 1), Thrift::I64(kRows, row_count_),
                                   Thrift::Binary(kCreatedBy, "Tarn version " TARN_VERSION)});
  file.Set(Thrift::List(kSchema, Thrift::kStruct, std::move(schema)));
  file.Set(Thrift::List(kRowGroups, Thrift::kStruct, std::move(row_groups_)));
  file.Set(Thrift::List(kColumnOrders, Thrift::kStruct, {columns_.size(), order_of_type}));
  std::vector<Thrift> pairs;
  for (const auto& [key, value] : metadata_)
    pairs.push_back(Thrift::Struct(0, {Thrift::Binary(kKey, key), Thrift::Binary(kValue, value)}));
  if (!pairs.empty()) file.Set(Thrift::List(kKeyValues, Thrift::kStruct, std::move(pairs)));

  std::string footer;
  file.Write(footer);
  AppendLittle<uint32_t>(footer, footer.size());
  Append(footer.append(kFileMagic));
  file_->Append(unwritten_);
  file_->Finish();
}

}  // namespace tarn::parquet
