#include "pipeline/sources/files/shared_files.h"

#include "engine/duck/environment.h"
#include "pipeline/sources/files/growing_file.h"
#include "pipeline/sources/files/moved_files.h"

namespace tarn::pipeline {
namespace {

std::shared_ptr<const SharedFile> ReadShared(ClientContext& context, const files::Source& source,
                                             const files::File& file) try {
  storage::ObjectStore& store = duck::StoreOf(context);
  SharedFile shared{
      .entry = {.size_bytes = file.size_bytes, .modified_ms = file.modified_ms, .etag = file.etag},
      .events = files::debezium::SplitFile::Read(context, source, file)};
  if (file.etag.empty())
    shared.entry.checksum = ChecksumOfEnds(*store.Open(file.path), file.size_bytes);
  const std::optional<storage::FileStatus> now = store.Stat(file.path);
  if (!shared.events || !now || !IsUnchanged(*now, shared.entry)) return nullptr;
  return std::make_shared<SharedFile>(std::move(shared));
} catch (const Error&) {
  return nullptr;
}

}  // namespace

SharedFiles::Slots::iterator SharedFiles::Drop(Slots::iterator slot) {
  bytes_ -= (*slot)->bytes;
  by_key_.erase((*slot)->key);
  return slots_.erase(slot);
}

std::shared_ptr<const SharedFile> SharedFiles::Take(ClientContext& context,
                                                    const files::Source& source,
                                                    const files::File& file, uint64_t position,
                                                    size_t readers) {
  // A flow that is parked takes nothing, so there must be a bound. It is two batches of the default
  // size, and what does not fit in memory spills.
  constexpr uint64_t kMaxBytes = uint64_t{2} << 30;
  constexpr uint64_t kMinBytesPerFile = uint64_t{256} << 10;
  const std::string key =
      Format("{} {} {}", position, FindText(files::AllOptions(source), "encoding").value_or(""),
             file.path);
  std::unique_lock lock(mutex_);
  if (!by_key_.contains(key)) {
    while (bytes_ > kMaxBytes) Drop(slots_.begin());
    by_key_[key] = slots_.insert(
        slots_.end(),
        std::make_shared<Slot>(key, position, std::max(file.size_bytes, kMinBytesPerFile)));
    bytes_ += slots_.back()->bytes;
  }
  const std::shared_ptr<Slot> slot = *by_key_.at(key);
  if (++slot->takes >= readers) Drop(by_key_.at(key));
  lock.unlock();

  const std::scoped_lock slot_lock(slot->mutex);
  if (!slot->is_read) slot->file = ReadShared(context, source, file);
  slot->is_read = true;
  return slot->file;
}

void SharedFiles::DropUpTo(uint64_t position) {
  const std::scoped_lock lock(mutex_);
  for (auto slot = slots_.begin(); slot != slots_.end();)
    slot = (*slot)->position <= position ? Drop(slot) : std::next(slot);
}

}  // namespace tarn::pipeline
