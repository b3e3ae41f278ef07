#pragma once

#include "replica/log/changes.h"
#include "replica/schema/mapping.h"

namespace tarn::replica {

// One change to a row, with a cell for each of a Mapping's columns.
struct RowEvent {
  // Whether this is an update that gives the row another key.
  bool ChangesKey(const Mapping& mapping) const {
    return !before.empty() && !after.empty() &&
           std::ranges::any_of(mapping.key, [&](size_t i) { return before[i] != after[i]; });
  }

  // Whether the new row takes values from the old key's row, or edits some of its own.
  bool NeedsOldRow(const Mapping& mapping) const {
    return std::ranges::count(after, connector::Cell::kPatch, &connector::Cell::kind) > 0 ||
           (std::ranges::any_of(after, &connector::Cell::is_relative) && ChangesKey(mapping));
  }

  Stamp stamp;
  PartId part = 0;
  // Empty for an insert. Otherwise only the cells of Mapping::Identity have values.
  std::span<const connector::Cell> before;
  // Empty for a delete. Only an update, and only outside the identity, has relative cells.
  std::span<const connector::Cell> after;
};

// Decodes a table's changes, on all threads. Fails with kMustCopy if the log lacks something that
// is needed to apply them. The constructor's references must outlive the reader.
class ChangeReader {
 public:
  // `details` are those of Database::Compare. The transactions that `is_skipped` are left out.
  // If the others `may_be_applied` already, they must be harmless to apply again.
  ChangeReader(const connector::Database& source, const std::string& details,
               std::span<const PartId> parts, const Mapping& mapping, TableChanges changes,
               connector::TransactionFilter is_skipped, bool may_be_applied = false);

  // One thread's share of the changes, which come in no particular order.
  class Cursor {
   public:
    explicit Cursor(ChangeReader& reader);

    // Returns null after the last change. The event lasts until the next call.
    const RowEvent* Next();

   private:
    // How to read the changes of one layout.
    struct Decoding {
      std::unique_ptr<connector::RowDecoder> decoder;
      // For each of the mapping's columns, its place in the layout, if the layout has it.
      std::vector<std::optional<size_t>> places;
      std::vector<connector::Cell> older_rows;  // Stand for the columns that the layout lacks.
    };

    void Use(const connector::RowLayout& layout);
    void Translate();

    ChangeReader& reader_;
    std::optional<PartChanges::Reader> block_;
    const connector::RowLayout* layout_ = nullptr;
    std::map<const connector::RowLayout*, Decoding> decodings_;
    const Decoding* decoding_ = nullptr;
    std::vector<size_t> identity_;
    connector::RowChange change_;
    std::vector<connector::Cell> before_;
    std::vector<connector::Cell> after_;
    RowEvent event_;
  };

  // Calls `read` on each of some threads. Together their cursors give every change once.
  void Read(ClientContext& context, const std::function<void(Cursor&)>& read);

  // The truncates of the whole table, in order.
  const std::vector<Stamp>& truncates() const { return truncates_; }
  // Leaves out the changes before the last truncate too.
  void SkipTruncated() { first_ = truncates_.back().order(); }
  // Has the cursors give every key as text, and never as a number.
  void UseTextForKeys() { has_text_keys_ = true; }
  bool empty() const { return changes_.empty(); }

 private:
  const connector::Database& source_;
  const std::string& details_;
  const Mapping& mapping_;
  const TableChanges changes_;
  const connector::TransactionFilter is_skipped_;
  const bool may_be_applied_;
  bool has_text_keys_ = false;
  std::vector<Stamp> truncates_;
  std::pair<Position, uint32_t> first_;
  std::vector<std::pair<const PartChanges*, size_t>> blocks_;
  std::atomic<size_t> next_block_ = 0;
};

}  // namespace tarn::replica
