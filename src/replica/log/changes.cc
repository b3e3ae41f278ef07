#include "replica/log/changes.h"

#include "engine/duck/io/blocks.h"

namespace tarn::replica {
namespace {

// What comes before each change in a block.
struct Header {
  Stamp stamp;
  uint32_t layout;
  uint32_t size;
};

}  // namespace

void PartChanges::Add(const Stamp& stamp, const std::shared_ptr<const connector::RowLayout>& layout,
                      std::string_view change) {
  // A log may have a layout for each kind of change, and go back and forth between them.
  constexpr size_t kRecentLayouts = 8;
  const auto recent = layouts_.end() - std::min(layouts_.size(), kRecentLayouts);
  const size_t index = std::find(recent, layouts_.end(), layout) - layouts_.begin();
  if (index == layouts_.size()) layouts_.push_back(layout);
  if (open_block_.size() + sizeof(Header) + change.size() > buffers_.GetBlockSize()) CloseBlock();
  AppendLittle(open_block_, Header{.stamp = stamp,
                                   .layout = static_cast<uint32_t>(index),
                                   .size = static_cast<uint32_t>(change.size())});
  open_block_ += change;
  size_bytes_ += sizeof(Header) + change.size();
}

void PartChanges::CloseBlock() {
  if (open_block_.empty()) return;
  blocks_.emplace_back(duck::StoreBlock(buffers_, open_block_), open_block_.size());
  open_block_.clear();
}

void PartChanges::Seal() {
  CloseBlock();
  open_block_.shrink_to_fit();
}

PartChanges::Reader::Reader(const PartChanges& part, size_t block) : part_(part), rest_("") {
  auto [handle, size] = part.blocks_[block];
  pin_ = part.buffers_.Pin(handle);
  rest_ = ByteReader({reinterpret_cast<const char*>(pin_.Ptr()), size});
}

bool PartChanges::Reader::Next() {
  if (rest_.done()) return false;
  const auto header = rest_.Little<Header>();
  stamp = header.stamp;
  layout = part_.layouts_[header.layout].get();
  change = rest_.Take(header.size);
  return true;
}

TableChanges Batch::Of(std::span<const PartId> table_parts) const {
  TableChanges changes;
  const auto add = [&](PartId part) {
    if (const auto found = parts.find(part); found != parts.end()) changes.insert(*found);
  };
  std::ranges::for_each(table_parts, add);
  add(connector::kEveryPart);
  return changes;
}

}  // namespace tarn::replica
