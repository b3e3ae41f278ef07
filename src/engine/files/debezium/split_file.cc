#include "engine/files/debezium/split_file.h"

#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/files/debezium/envelope_part.h"

namespace tarn::files::debezium {
namespace {

std::string LastPart(std::string_view name) { return Lower(name.substr(name.rfind('.') + 1)); }

// A part that has no rows, and gives each of its records to a callback.
class SortingPart final : public EnvelopePart {
 public:
  // `source` is null for a malformed record.
  using Visit =
      std::function<void(const SourceInfo* source, int64_t line, std::string_view record)>;

  SortingPart(text::Block block, text::JsonLayout layout)
      : EnvelopePart(std::move(block), layout) {}

  bool Read(RowBatch&) override { return false; }

  // Visits the records that are not routinely skipped, and returns the number of all records.
  int64_t Sort(const ErrorReporter& reporter, const Visit& visit) {
    int64_t count = 0;
    ForEachRecord(reporter, nullptr, [&](std::string_view record) {
      ++count;
      const SourceInfo* source = nullptr;
      try {
        if (!OpenEvent(record)) return;
        found_.has_deletes |= event_.op == "d";
        source = &source_info_;
      } catch (const std::exception&) {
        source = nullptr;  // Each stream meets the error again, and applies its own 'on_error'.
      }
      visit(source, line(), record);
    });
    return count;
  }

  const Findings& found() const { return found_; }
};

// Stands for the records that a stream need not parse, and reports what they would have shown.
class SkippedPart final : public Part {
 public:
  SkippedPart(DebeziumLog& log, Findings findings, int64_t count)
      : log_(log), findings_(std::move(findings)), count_(count) {}

  void Observe(InferredType&, const ErrorReporter&) override { log_.Add(findings_); }
  bool Read(RowBatch& batch) override {
    batch.CountSkipped(count_);
    return false;
  }

 private:
  DebeziumLog& log_;
  Findings findings_;
  int64_t count_;
};

}  // namespace

// Gathers each group's records into pieces, and packs the pieces into blocks.
class SplitFile::Splitter {
 public:
  explicit Splitter(SplitFile& split) : split_(split) {}

  void Add(const SourceInfo* source, int64_t line, std::string_view record) {
    // If blocks have spilled, a stream loads a block for each piece, so pieces must not be small.
    constexpr size_t kPieceBytes = size_t{64} << 10;
    Open& open = source != nullptr ? OpenFor(*source) : malformed_;
    ++open.group->records;
    text::AppendNumbered(open.piece, line, record);
    if (open.piece.size() >= kPieceBytes) EndPiece(open);
  }

  void Finish() {
    EndPiece(malformed_);
    for (auto& [name, open] : open_) EndPiece(open);
    EndBlock();
  }

 private:
  // A group, and its records that are in no block yet.
  struct Open {
    Group* group = nullptr;
    std::string piece;
  };

  Open& OpenFor(const SourceInfo& source) {
    std::string table;
    source.QualifiedName(table);
    Open& open = open_[key_.assign(source.prefix).append(1, '\0').append(table)];
    if (open.group == nullptr)
      open.group =
          &split_.groups_.emplace(LastPart(table), Group{table, std::string(source.prefix)})
               ->second;
    return open;
  }

  void EndPiece(Open& open) {
    constexpr size_t kBlockBytes = size_t{256} << 10;
    if (open.piece.empty()) return;
    open.group->pieces.push_back({split_.blocks_.size(), block_.size(), open.piece.size()});
    block_ += open.piece;
    open.piece.clear();
    if (block_.size() >= kBlockBytes) EndBlock();
  }

  void EndBlock() {
    if (block_.empty()) return;
    dd::BufferHandle pinned =
        split_.buffers_.Allocate(dd::MemoryTag::EXTENSION, block_.size(), /*can_destroy=*/false);
    std::memcpy(pinned.GetDataMutable(), block_.data(), block_.size());
    split_.blocks_.push_back(pinned.GetBlockHandle());
    block_.clear();
  }

  SplitFile& split_;
  std::unordered_map<std::string, Open> open_;
  Open malformed_{&split_.malformed_};
  std::string key_;
  std::string block_;
};

// Reads the pieces of some groups.
class SplitFile::GroupReader final : public Reader {
 public:
  GroupReader(const SplitFile& split, std::vector<Piece> pieces, std::unique_ptr<Part> skipped,
              MakePart make)
      : split_(split),
        pieces_(std::move(pieces)),
        skipped_(std::move(skipped)),
        make_(std::move(make)) {}

  bool Describe(InferredType&) override { return true; }

  std::unique_ptr<Part> Next(const ErrorReporter&) override {
    constexpr size_t kPartBytes = size_t{1} << 20;
    if (next_ == pieces_.size()) return std::move(skipped_);
    const size_t first = next_;
    text::Block block;
    while (next_ < pieces_.size() && block.size < kPartBytes) block.size += pieces_[next_++].size;
    block.bytes = std::make_shared_for_overwrite<char[]>(block.size + text::kPaddingBytes);
    char* end = block.bytes.get();
    for (const Piece& piece : std::span(pieces_).subspan(first, next_ - first)) {
      dd::shared_ptr<dd::BlockHandle> handle = split_.blocks_[piece.block];
      dd::BufferHandle pinned = split_.buffers_.Pin(handle);
      std::memcpy(end, pinned.Ptr() + piece.offset, piece.size);
      end += piece.size;
    }
    std::memset(end, 0, text::kPaddingBytes);
    return make_(std::move(block), text::JsonLayout::kNumbered);
  }

 private:
  const SplitFile& split_;
  const std::vector<Piece> pieces_;
  size_t next_ = 0;
  std::unique_ptr<Part> skipped_;
  MakePart make_;
};

std::shared_ptr<const SplitFile> SplitFile::Read(ClientContext& context, const Source& source,
                                                 const File& file) try {
  const auto split = std::make_shared<SplitFile>(dd::BufferManager::GetBufferManager(context));
  const Request request{.context = context,
                        .store = duck::EnvironmentOf(context).io.store,
                        .options = AllOptions(source)};
  ErrorPolicy policy;
  const ErrorReporter reporter(file.path, "line", policy);
  JsonReader reader(request, file, reporter,
                    std::make_unique<SortingPart, text::Block, text::JsonLayout>);
  Splitter splitter(*split);
  while (const std::unique_ptr<Part> part = reader.Next(reporter)) {
    auto& records = static_cast<SortingPart&>(*part);
    split->records_ += records.Sort(reporter, std::bind_front(&Splitter::Add, &splitter));
    split->has_tombstones_ |= records.found().has_tombstones;
    split->has_deletes_ |= records.found().has_deletes;
  }
  splitter.Finish();
  return split;
} catch (const Error&) {
  return nullptr;
}

std::vector<const SplitFile::Group*> SplitFile::GroupsFor(const std::string& table) const {
  std::vector<const Group*> groups;
  for (auto [found, end] = groups_.equal_range(LastPart(table)); found != end; ++found) {
    const Group& group = found->second;
    if (MatchesTable(table, NameAsChosen(table, group.table, group.prefix)))
      groups.push_back(&group);
  }
  return groups;
}

bool SplitFile::Concerns(const std::string& table) const {
  // Tombstones without deletes may show that a flattened table's deletes are being lost.
  return malformed_.records > 0 || (has_tombstones_ && !has_deletes_) || !GroupsFor(table).empty();
}

size_t SplitFile::BytesFor(const std::string& table) const {
  size_t bytes = 0;
  for (const Group* group : GroupsFor(table)) {
    for (const Piece& piece : group->pieces) bytes += piece.size;
  }
  return bytes;
}

std::unique_ptr<Reader> SplitFile::Open(DebeziumLog& log, MakePart make) const {
  std::vector<const Group*> groups = GroupsFor(log.options().table.value());
  Findings findings{.has_tombstones = has_tombstones_};
  if (groups.empty()) {
    for (const auto& [last_part, group] : groups_)
      findings.other_tables.insert(group.table.empty() ? kNoNamedTable : group.table);
  }
  groups.push_back(&malformed_);
  std::vector<Piece> pieces;
  int64_t skipped = records_;
  for (const Group* group : groups) {
    pieces.insert(pieces.end(), group->pieces.begin(), group->pieces.end());
    skipped -= group->records;
  }
  return std::make_unique<GroupReader>(
      *this, std::move(pieces), std::make_unique<SkippedPart>(log, std::move(findings), skipped),
      std::move(make));
}

}  // namespace tarn::files::debezium
