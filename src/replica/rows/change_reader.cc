#include "replica/rows/change_reader.h"

#include "engine/duck/query/parallel.h"

namespace tarn::replica {

using connector::Cell;
using connector::RowChange;

ChangeReader::ChangeReader(const connector::Database& source, const std::string& details,
                           std::span<const PartId> parts, const Mapping& mapping,
                           TableChanges changes, connector::TransactionFilter is_skipped,
                           bool may_be_applied)
    : source_(source),
      details_(details),
      mapping_(mapping),
      changes_(std::move(changes)),
      is_skipped_(std::move(is_skipped)),
      may_be_applied_(may_be_applied) {
  std::map<std::pair<Position, uint32_t>, std::pair<Stamp, size_t>> truncated_parts;
  for (const auto& [id, part] : changes_) {
    if (const auto& last = part->invalidation(); last && !is_skipped_(last->first.transaction))
      throw Error(sqlstate::kMustCopy, last->second);
    for (size_t i = 0; i < part->block_count(); ++i) blocks_.emplace_back(part.get(), i);
    for (const Stamp& stamp : part->truncates()) {
      if (!is_skipped_(stamp.transaction))
        ++truncated_parts.try_emplace(stamp.order(), stamp, 0).first->second.second;
    }
  }
  for (const auto& [order, truncate] : truncated_parts) {
    // The lake does not know which partition a row came from.
    if (truncate.second != parts.size())
      Fail(sqlstate::kMustCopy, "A partition has been truncated");
    truncates_.push_back(truncate.first);
  }
}

void ChangeReader::Read(ClientContext& context, const std::function<void(Cursor&)>& read) {
  next_block_ = 0;
  duck::ParallelFor(context, std::min(duck::ThreadCount(context), blocks_.size()), [&](size_t) {
    Cursor cursor(*this);
    read(cursor);
  });
}

ChangeReader::Cursor::Cursor(ChangeReader& reader)
    : reader_(reader),
      identity_(reader.mapping_.Identity()),
      before_(reader.mapping_.columns.size()),
      after_(before_.size()) {}

void ChangeReader::Cursor::Use(const connector::RowLayout& layout) {
  Decoding& decoding = decodings_[&layout];
  layout_ = &layout;
  decoding_ = &decoding;
  if (decoding.decoder) return;
  const Mapping& mapping = reader_.mapping_;
  connector::UsedColumns used{
      .after = mapping.SourceIds(),
      .before = mapping.key.empty() ? mapping.SourceIds() : mapping.KeyIds()};
  for (size_t i = 0; i < used.after.size(); ++i)
    used.types[used.after[i]] = mapping.FieldOf(i).type;
  if (reader_.has_text_keys_) {
    for (const ColumnId id : mapping.KeyIds()) used.types.erase(id);
  }
  decoding.decoder = reader_.source_.MakeDecoder(reader_.details_, layout, used);
  const std::vector<ColumnId>& ids = decoding.decoder->ids;
  for (const Mapping::Column& column : mapping.columns) {
    const size_t place = std::ranges::find(ids, column.source.id) - ids.begin();
    decoding.places.push_back(place < ids.size() ? std::optional(place) : std::nullopt);
    const std::optional<std::string>& value = column.source.older_rows;
    decoding.older_rows.push_back(value ? Cell{.kind = Cell::kText, .text = *value} : Cell());
  }
}

void ChangeReader::Cursor::Translate() {
  static constexpr Cell kNull;
  static constexpr Cell kUnknown{.kind = Cell::kUnchanged};
  const auto new_value = [&](size_t place) -> const Cell& {
    return change_.after.empty() ? kNull : change_.after[place];
  };
  const auto old_value = [&](size_t place) -> const Cell& {
    if (!layout_->identity[place]) return kUnknown;
    return change_.before.empty() ? new_value(place) : change_.before[place];
  };
  const std::vector<std::optional<size_t>>& places = decoding_->places;
  const bool is_insert = change_.kind == RowChange::kInsert;
  bool lacks_values = false;
  for (size_t i = 0; i < after_.size() && !change_.after.empty(); ++i) {
    const Cell* after = places[i] ? &new_value(*places[i]) : &decoding_->older_rows[i];
    if (after->kind == Cell::kUnchanged) after = &old_value(*places[i]);
    lacks_values |= after->kind == Cell::kUnchanged;
    after_[i] = *after;
  }
  for (const size_t i : identity_)
    before_[i] = places[i] ? old_value(*places[i]) : decoding_->older_rows[i];
  const auto is_unknown = [&](size_t i) { return before_[i].kind == Cell::kUnchanged; };
  if (is_insert ? lacks_values : std::ranges::any_of(identity_, is_unknown)) {
    Fail(sqlstate::kMustCopy, "{}",
         is_insert ? "The log lacks some values of a new row"
                   : "The log does not say which row a change is for");
  }
  event_.before = std::span(before_).first(is_insert ? 0 : before_.size());
  event_.after = std::span(after_).first(change_.after.empty() ? 0 : after_.size());
}

const RowEvent* ChangeReader::Cursor::Next() {
  for (;;) {
    if (!block_ || !block_->Next()) {
      const size_t next = reader_.next_block_++;
      if (next >= reader_.blocks_.size()) return nullptr;
      block_.emplace(*reader_.blocks_[next].first, reader_.blocks_[next].second);
      continue;
    }
    if (block_->stamp.order() < reader_.first_ || reader_.is_skipped_(block_->stamp.transaction))
      continue;
    if (block_->layout != layout_) Use(*block_->layout);
    decoding_->decoder->Decode(block_->change, change_);
    Translate();
    if (reader_.may_be_applied_ &&
        (reader_.mapping_.key.empty() || event_.NeedsOldRow(reader_.mapping_)))
      Fail(sqlstate::kMustCopy, "It is not known whether its copy includes one of its changes");
    event_.stamp = block_->stamp;
    event_.part = layout_->part;
    return &event_;
  }
}

}  // namespace tarn::replica
