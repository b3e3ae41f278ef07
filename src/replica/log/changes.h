#pragma once

#include "connector/log.h"
#include "engine/duck/duckdb.h"

// Holds the changes that have been read from a source's log and not yet applied.
namespace tarn::replica {

using connector::PartId;
using connector::Position;

// Where a change is in the log.
struct Stamp {
  std::pair<Position, uint32_t> order() const { return {transaction.position, ordinal}; }

  connector::Transaction transaction;
  uint32_t ordinal = 0;  // The change's place in its transaction, from 1. Copied rows have 0.
};

// The changes of one part, as the log gave them, in blocks that spill to disk past the memory
// limit. Once sealed, the object is thread-safe.
class PartChanges {
 public:
  explicit PartChanges(dd::BufferManager& buffers) : buffers_(buffers) {}

  void Add(const Stamp& stamp, const std::shared_ptr<const connector::RowLayout>& layout,
           std::string_view change);
  void AddTruncate(const Stamp& stamp) { truncates_.push_back(stamp); }
  // Notes a change that the log does not show. Only the last one is kept.
  void Invalidate(const Stamp& stamp, const std::string& reason) {
    invalidation_ = {stamp, reason};
  }
  // Call this before reading.
  void Seal();

  // Reads the changes of one block.
  class Reader {
   public:
    Reader(const PartChanges& part, size_t block);

    // Returns false after the last change.
    bool Next();

    Stamp stamp;
    const connector::RowLayout* layout = nullptr;
    std::string_view change;

   private:
    const PartChanges& part_;
    dd::BufferHandle pin_;
    ByteReader rest_;
  };

  size_t block_count() const { return blocks_.size(); }
  size_t size_bytes() const { return size_bytes_; }
  const std::vector<Stamp>& truncates() const { return truncates_; }
  const std::optional<std::pair<Stamp, std::string>>& invalidation() const { return invalidation_; }

 private:
  void CloseBlock();

  dd::BufferManager& buffers_;
  std::vector<std::shared_ptr<const connector::RowLayout>> layouts_;
  std::vector<std::pair<dd::shared_ptr<dd::BlockHandle>, size_t>>
      blocks_;  // With their used bytes.
  std::string open_block_;
  size_t size_bytes_ = 0;
  std::vector<Stamp> truncates_;
  std::optional<std::pair<Stamp, std::string>> invalidation_;
};

// Some changes of one table: any number of runs of the changes of each of its parts.
using TableChanges = std::multimap<PartId, std::shared_ptr<const PartChanges>>;

// Whole transactions from the log, up to one point.
struct Batch {
  TableChanges Of(std::span<const PartId> table_parts) const;

  Position end = 0;
  connector::Transaction last;        // As in connector::Progress.
  std::optional<std::string> origin;  // As Log::OriginAt gives it.
  std::map<PartId, std::shared_ptr<PartChanges>> parts;
  size_t size_bytes = 0;
};

}  // namespace tarn::replica
