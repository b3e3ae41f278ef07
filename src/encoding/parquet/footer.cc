#include "encoding/parquet/footer.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/limits.h"
#include "encoding/parquet/fields.h"

namespace tarn::parquet {
namespace {

constexpr std::string_view kMagic = "PAR1";
constexpr size_t kTrailerBytes = 8;

bool Has(const Thrift& element, int id, int64_t number) {
  const Thrift* field = element.Find(id);
  return field != nullptr && field->number == number;
}

Node TakeNode(std::span<Thrift>& elements, int depth) {
  constexpr int kMaxDepth = 4 * limits::kMaxVariantDepth;
  if (elements.empty() || depth > kMaxDepth) {
    Fail(sqlstate::kCorrupt, "the Parquet schema is cut short, or nests too deeply");
  }
  Node node(std::move(elements.front()));
  elements = elements.subspan(1);
  const Thrift* count = node.element().Find(kChildCount);
  for (int64_t i = 0; count != nullptr && i < count->number; ++i) {
    node.children.push_back(TakeNode(elements, depth + 1));
  }
  return node;
}

Node ToTree(Thrift list) {
  if (list.element_type != Thrift::kStruct)
    Fail(sqlstate::kCorrupt, "the Parquet schema is not a list of elements");
  std::span<Thrift> elements = list.children;
  return TakeNode(elements, 0);
}

void Flatten(const Node& node, std::vector<Thrift>& elements) {
  elements.push_back(node.element());
  if (!node.children.empty())
    elements.back().Set(Thrift::I32(kChildCount, std::ssize(node.children)));
  for (const Node& child : node.children) Flatten(child, elements);
}

Thrift ToList(const Node& root) {
  Thrift list{.type = Thrift::kList, .id = kSchema, .element_type = Thrift::kStruct};
  Flatten(root, list.children);
  return list;
}

void ListPaths(const Node& group, Thrift& path, std::vector<Thrift>& paths) {
  for (const Node& node : group.children) {
    path.children.push_back(Thrift::Binary(0, node.name()));
    node.children.empty() ? paths.push_back(path) : ListPaths(node, path, paths);
    path.children.pop_back();
  }
}

// The footer's length, or nothing unless `end` is the end of an unencrypted Parquet file.
std::optional<size_t> FooterBytes(std::string_view end) {
  if (end.size() < kTrailerBytes || !end.ends_with(kMagic)) return std::nullopt;
  return ByteReader(end.substr(end.size() - kTrailerBytes)).Little<uint32_t>();
}

std::string_view FooterIn(std::string_view tail) {
  const std::optional<size_t> size = FooterBytes(tail);
  if (!size || *size + kTrailerBytes > tail.size())
    Fail(sqlstate::kCorrupt, "there is no Parquet footer");
  return tail.substr(tail.size() - kTrailerBytes - *size, *size);
}

// The footer's bytes, or nothing unless `file` is an unencrypted Parquet file.
std::optional<std::string> ReadFooter(const storage::ReadableFile& file) {
  if (file.size() < kTrailerBytes) return std::nullopt;
  const uint64_t end = file.size() - kTrailerBytes;
  const std::optional<size_t> size = FooterBytes(file.Read(end, kTrailerBytes));
  if (!size || *size > end) return std::nullopt;
  return file.Read(end - *size, *size);
}

const Thrift& Required(const Thrift& parent, int id) {
  if (const Thrift* field = parent.Find(id)) return *field;
  Fail(sqlstate::kCorrupt, "the Parquet footer lacks a required field");
}

std::string WithTrailer(std::string footer) {
  AppendLittle(footer, static_cast<uint32_t>(footer.size()));
  return footer.append(kMagic);
}

// A view of a file in which `tail` replaces everything from the offset `start` on.
class FileWithTail final : public storage::ReadableFile {
 public:
  FileWithTail(std::unique_ptr<ReadableFile> file, uint64_t start, std::string tail)
      : file_(std::move(file)), start_(start), tail_(std::move(tail)) {}

  uint64_t size() const override { return start_ + tail_.size(); }

  void ReadInto(uint64_t offset, std::span<char> out) const override {
    if (offset > size() || out.size() > size() - offset) {
      Fail(sqlstate::kCorrupt, "a read goes past the end of the file");
    }
    const size_t head = offset < start_ ? std::min<uint64_t>(out.size(), start_ - offset) : 0;
    if (head > 0) file_->ReadInto(offset, out.first(head));
    if (head < out.size()) tail_.copy(out.data() + head, out.size() - head, offset + head - start_);
  }

 private:
  std::unique_ptr<ReadableFile> file_;
  uint64_t start_;
  std::string tail_;
};

}  // namespace

Node Node::Group(const std::string& name, bool required) {
  Node group({.children = {Thrift::I32(kRepetition, required ? kRequired : kOptional)}});
  group.SetName(name);
  return group;
}

std::string Node::name() const {
  const Thrift* name = element_.Find(kName);
  return name != nullptr ? name->bytes : "";
}

bool Node::is_required() const { return Has(element_, kRepetition, kRequired); }
bool Node::is_list() const { return Has(element_, kConvertedType, kConvertedList); }

bool Node::is_variant() const {
  const Thrift* type = element_.Find(kLogicalType);
  return type != nullptr && type->Find(kLogicalVariant) != nullptr;
}

void Node::SetName(const std::string& name) { element_.Set(Thrift::Binary(kName, name)); }

void Node::SetRequired() { element_.Set(Thrift::I32(kRepetition, kRequired)); }
void Node::SetFieldId(int id) { element_.Set(Thrift::I32(kFieldId, id)); }

void Node::SetVariant(bool is_variant) {
  std::erase_if(element_.children, [](const Thrift& field) { return field.id == kLogicalType; });
  if (!is_variant) return;
  const Thrift version{.type = Thrift::kByte, .id = 1, .bytes = "\x01"};
  element_.Set({.id = kLogicalType, .children = {{.id = kLogicalVariant, .children = {version}}}});
}

std::unique_ptr<storage::ReadableFile> WithFooter(std::unique_ptr<storage::ReadableFile> file,
                                                  const std::function<bool(std::string&)>& edit) {
  std::string footer = ReadFooter(*file).value_or("");
  if (footer.empty()) return file;
  const uint64_t body_bytes = file->size() - kTrailerBytes - footer.size();
  if (!edit(footer)) return file;
  return std::make_unique<FileWithTail>(std::move(file), body_bytes,
                                        WithTrailer(std::move(footer)));
}

// Only the schema is decoded, since the row groups make up most of a footer.
bool EditSchema(std::string& footer, const ParquetSchemaEdit& edit) {
  ByteReader input(footer);
  if (!Thrift::SkipTo(input, kSchema)) return false;
  const size_t start = footer.size() - input.remaining();
  Node root = ToTree(Thrift::Read(input, Thrift::kList));
  if (!edit(root)) return false;
  std::string schema;
  ToList(root).Write(schema);
  footer.replace(start, footer.size() - input.remaining() - start, schema);
  return true;
}

void CheckRowCount(std::string_view footer, int64_t rows) {
  ByteReader input(footer);
  if (Thrift::SkipTo(input, kRows) && Thrift::Read(input, Thrift::kI64).number == rows) return;
  // Some writers record a total that disagrees with the row groups. Readers go by the row groups.
  ByteReader whole(footer);
  const Thrift metadata = Thrift::Read(whole, Thrift::kStruct);
  uint64_t found = 0;
  for (const Thrift& group : Required(metadata, kRowGroups).children)
    found += Required(group, kGroupRows).number;
  if (std::cmp_not_equal(found, rows))
    Fail(sqlstate::kCorrupt, "it has {} rows, but should have {}", found, rows);
}

void AmendTail(std::string& tail, const ParquetSchemaEdit& edit) {
  const std::string_view old = FooterIn(tail);
  Node root = ReadSchema(tail);
  if (!edit(root)) return;
  ByteReader input(old);
  Thrift footer = Thrift::Read(input, Thrift::kStruct);
  footer.Set(ToList(root));

  Thrift path{.type = Thrift::kList, .id = kChunkPath, .element_type = Thrift::kBinary};
  std::vector<Thrift> paths;
  ListPaths(root, path, paths);
  for (Thrift& group : footer.Find(kRowGroups)->children) {
    std::vector<Thrift>& chunks = group.Find(kGroupColumns)->children;
    if (chunks.size() != paths.size()) Fail(sqlstate::kInternal, "A schema lost or gained leaves");
    for (size_t i = 0; i < chunks.size(); ++i) chunks[i].Find(kChunkMetadata)->Set(paths[i]);
  }
  std::string amended;
  footer.Write(amended);
  tail.replace(old.data() - tail.data(), std::string::npos, WithTrailer(std::move(amended)));
}

Node ReadSchema(std::string_view file) {
  ByteReader input(FooterIn(file));
  if (!Thrift::SkipTo(input, kSchema)) Fail(sqlstate::kCorrupt, "the Parquet footer has no schema");
  return ToTree(Thrift::Read(input, Thrift::kList));
}

uint64_t ColumnBytes(const storage::ReadableFile& file, std::string_view name) {
  const std::optional<std::string> footer = ReadFooter(file);
  if (!footer) Fail(sqlstate::kCorrupt, "there is no Parquet footer");
  ByteReader input(*footer);
  const Thrift metadata = Thrift::Read(input, Thrift::kStruct);
  uint64_t bytes = 0;
  for (const Thrift& group : Required(metadata, kRowGroups).children) {
    for (const Thrift& chunk : Required(group, kGroupColumns).children) {
      const Thrift& chunk_metadata = Required(chunk, kChunkMetadata);
      const std::vector<Thrift>& path = Required(chunk_metadata, kChunkPath).children;
      if (!path.empty() && path[0].bytes == name)
        bytes += Required(chunk_metadata, kChunkBytes).number;
    }
  }
  return bytes;
}

}  // namespace tarn::parquet
