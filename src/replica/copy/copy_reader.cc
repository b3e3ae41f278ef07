#include "replica/copy/copy_reader.h"

#include "engine/duck/types/chunks.h"
#include "engine/write/change_writer.h"
#include "replica/rows/row_builder.h"
#include "replica/rows/row_counts.h"

namespace tarn::replica {
namespace {

using connector::Cell;

// Writes the rows that `read` gives, or only those whose keys are among `keys`, each once.
std::vector<table::DataFile> WriteRows(
    const CopyReader& reader, RowCounts* keys,
    const std::function<void(const connector::RowConsumer&)>& read) {
  engine::ChangeWriter writer(reader.context, reader.table, reader.mapping.Fields(),
                              {.with_lineage = false, .needs_change_files = false}, reader.pending);
  writer.ExpectRows();
  engine::ChangeWriter::Stream stream(writer);
  RowBuilder builder(reader.context, reader.mapping, [&](DataChunk& rows) {
    reader.on_rows(keys != nullptr ? 0 : rows.size());
    if (keys == nullptr) return stream.Append(rows);
    DataChunk kept;
    KeepRows(rows, DigestRows(duck::ColumnsAt(rows, reader.mapping.key)),
             std::bind_front(&RowCounts::Take, keys), kept);
    if (kept.size() > 0) stream.Append(kept);
  });
  read(std::bind_front(&RowBuilder::Add, &builder));
  builder.Flush();
  stream.Flush();
  return writer.Finish().files.added;
}

// Asks the source for the rows of one part's keys, a batch at a time. `wanted` gets each key's
// digest before the key's row is given to `consume`.
class KeyReader {
 public:
  KeyReader(const CopyReader& reader, PartId part, RowCounts& wanted,
            const connector::RowConsumer& consume)
      : reader_(reader),
        part_(part),
        wanted_(wanted),
        consume_(consume),
        batch_(reader.mapping.key.size()) {}

  // `texts` are as in CopyFiles::Keys.
  void Add(std::span<const std::string> texts) {
    const Mapping& mapping = reader_.mapping;
    const size_t width = mapping.key.size();
    std::span<const std::string> rest = texts;
    RowBuilder keys(reader_.context, mapping, mapping.key, [&](DataChunk& chunk) {
      for (const Digest& digest : DigestRows(duck::FirstColumns(chunk, width))) {
        // The source may take two different keys for equal, as with case-insensitive text.
        const bool is_new = !wanted_.Contains(digest) && wanted_.Add(digest, 1);
        for (size_t i = 0; is_new && i < width; ++i) batch_[i].push_back(rest[i]);
        rest = rest.subspan(width);
      }
      if (batch_[0].size() >= kBatchKeys) Flush();
    });
    std::vector<Cell> cells(mapping.columns.size());
    for (size_t first = 0; first + width <= texts.size(); first += width) {
      for (size_t i = 0; i < width; ++i)
        cells[mapping.key[i]] = {.kind = Cell::kText, .text = texts[first + i]};
      keys.Add(cells);
    }
    keys.Flush();
  }

  void Flush() {
    if (batch_[0].empty()) return;
    reader_.database.ReadKeys({.table = reader_.source, .column_ids = reader_.mapping.SourceIds()},
                              part_, reader_.mapping.KeyIds(), batch_, consume_);
    for (std::vector<std::string>& texts : batch_) texts.clear();
  }

 private:
  static constexpr size_t kBatchKeys = 10'000;

  const CopyReader& reader_;
  const PartId part_;
  RowCounts& wanted_;
  const connector::RowConsumer& consume_;
  std::vector<std::vector<std::string>> batch_;
};

}  // namespace

std::vector<table::DataFile> CopyReader::ReadRange(const connector::Range& range) const {
  return WriteRows(*this, nullptr, [&](const connector::RowConsumer& consume) {
    database.ReadRange({.table = source, .column_ids = mapping.SourceIds()}, range, consume);
  });
}

std::vector<table::DataFile> CopyReader::ReadAll() const {
  return WriteRows(*this, nullptr, [&](const connector::RowConsumer& consume) {
    database.ReadAll({.table = source, .column_ids = mapping.SourceIds()}, consume);
  });
}

void CopyReader::ReadChangedKeys(const CopyFiles& progress, int64_t key_files,
                                 CopiedRows& rows) const {
  uint64_t count = 0;
  for (int64_t i = 0; i < key_files; ++i) {
    for (const auto& [part, texts] : progress.LoadKeys(i))
      count += texts.size() / mapping.key.size();
  }
  if (count == 0) return;
  std::vector<table::LiveFilePtr> copied;
  for (const table::DataFile& file : rows.files)
    copied.push_back(std::make_shared<table::LiveFile>(file));
  std::vector<table::Positions> outdated(copied.size());
  const size_t shares = RowCounts::CountShares(context, count);
  for (size_t share = 0; share < shares; ++share) {
    RowCounts changed(share, shares);
    const auto read = [&](const connector::RowConsumer& consume) {
      std::map<PartId, KeyReader> parts;
      for (int64_t i = 0; i < key_files; ++i) {
        for (const auto& [part, texts] : progress.LoadKeys(i))
          parts.try_emplace(part, *this, part, changed, consume).first->second.Add(texts);
      }
      for (auto& [part, keys] : parts) keys.Flush();
    };
    std::ranges::move(WriteRows(*this, &changed, read), std::back_inserter(rows.files));
    FindRows(context, table, mapping.KeyFields(), copied,
             std::bind_front(&RowCounts::Contains, &changed), outdated);
  }
  for (size_t i = 0; i < copied.size(); ++i) {
    if (!outdated[i].empty()) rows.outdated[copied[i]->path] = std::move(outdated[i]);
  }
}

}  // namespace tarn::replica
