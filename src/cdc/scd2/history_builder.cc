#include "cdc/scd2/history_builder.h"

#include "base/sort_bytes.h"

namespace tarn::cdc {
namespace {

template <typename Visit>
void ForEachKey(std::span<Event> all, const Visit& visit) {
  while (!all.empty()) {
    size_t count = 1;
    while (count < all.size() && all[count].key == all[0].key) ++count;
    visit(all.first(count));
    all = all.subspan(count);
  }
}

}  // namespace

void Event::AppendOrder(std::string& out, uint32_t key, std::string_view sequence) {
  AppendBig32(out, key);
  out += sequence;
}

HistoryBuilder::HistoryBuilder(const Target& target, const RowPool& pool,
                               const std::vector<Event>& events, ErasedUntil& erased,
                               Counts& counts)
    : target_(target), pool_(pool) {
  Sort(events);
  ForEachKey(events_, [&](std::span<Event> of_key) { DiscardOutdated(of_key, erased, counts); });
  DiscardRepeats(counts);
  CountTiedDeletes(counts);
  ForEachKey(events_, [&](std::span<Event> of_key) { Replay(of_key); });
  JoinIntervals();
}

void HistoryBuilder::Sort(const std::vector<Event>& events) {
  std::vector<std::string_view> orders;
  orders.reserve(events.size());
  for (const Event& event : events) orders.push_back(event.order);
  events_.reserve(events.size());
  for (const uint32_t index : SortedOrder(orders)) events_.push_back(events[index]);
  for (auto first = events_.begin(), end = first; first != events_.end(); first = end) {
    for (++end; end != events_.end() && end->order == first->order;) ++end;
    if (end - first == 1) continue;
    std::ranges::sort(first, end, {}, [](const Event& event) {
      return std::tie(event.header.kind, event.origin, event.header.rank, event.arrival);
    });
  }
}

// Discards the batch's events that are below the truncate watermark or within an erasure. Also
// discards a snapshot's implied delete of a key that the snapshot has.
void HistoryBuilder::DiscardOutdated(std::span<Event> of_key, ErasedUntil& erased,
                                     Counts& counts) const {
  const bool is_sent = std::ranges::count(of_key, Event::kSent, &Event::origin) > 0;
  std::string& erased_until = erased.sequence;
  if (std::exchange(erased.key, of_key[0].key) != of_key[0].key) erased_until.clear();
  for (Event& event : of_key) {
    const EventHeader::Kind kind = event.header.kind;
    if (event.header.is_erasure()) {
      const size_t past_end = kind == EventHeader::kErasedThrough ? 1 : 0;
      erased_until = std::max(erased_until, std::string(event.erased_to).append(past_end, '\0'));
    }
    if (event.origin == Event::kImplied) event.is_discarded = is_sent && target_.is_snapshot;
    if (event.origin != Event::kSent) continue;
    event.is_discarded = event.sequence() < target_.truncate_watermark ||
                         (event.header.is_upsert() && event.sequence() < erased_until);
    if (event.is_discarded && kind != EventHeader::kCarried) ++counts.stale;
  }
}

// Discards each event that repeats the one before it, and ranks different upserts of one sequence.
void HistoryBuilder::DiscardRepeats(Counts& counts) {
  std::vector<Event*> earlier;
  std::vector<Event*> later;
  std::vector<dd::sel_t> rows[2];
  Event* last = nullptr;
  for (Event& next : events_) {
    if (next.is_discarded) continue;
    if (last != nullptr && next.origin != Event::kLogged && last->order == next.order &&
        last->header.kind == next.header.kind) {
      earlier.push_back(last);
      later.push_back(&next);
      rows[0].push_back(last->row);
      rows[1].push_back(next.row);
    }
    last = &next;
  }
  std::vector<bool> differs(later.size());
  for (const FieldToReconcile& field : target_.fields) {
    // An event from before the field was added reads as a default, whereas its repeat has a null.
    const auto predates = [&](size_t i) { return earlier[i]->header.Predates(field); };
    const auto is_null = [&](size_t i) { return pool_.IsNull(field.path, later[i]->row); };
    for (const idx_t i : pool_.Differences(field, rows[0], rows[1])) {
      const auto& listed = later[i]->header.listed;
      differs[i] = differs[i] || (listed ? field.IsIn(*listed) : !predates(i) || !is_null(i));
    }
    // To send even the default's own value is a change, since that value then beats older events.
    for (size_t i = 0; field.ignore_null && i < later.size(); ++i)
      differs[i] = differs[i] || (!later[i]->header.listed && predates(i) && !is_null(i));
  }
  bool repeats_log = false;
  for (size_t i = 0; i < later.size(); ++i) {
    Event& next = *later[i];
    next.is_discarded = !next.header.is_upsert() ||
                        (!differs[i] && next.header.listed == earlier[i]->header.listed);
    next.header.rank = earlier[i]->header.rank + (next.is_discarded ? 0 : 1);
    repeats_log = next.is_discarded && (earlier[i]->origin == Event::kLogged ||
                                        (earlier[i]->is_discarded && repeats_log));
    if (next.origin != Event::kSent || next.header.kind == EventHeader::kCarried) continue;
    if (repeats_log) ++counts.stale;
    if (!next.is_discarded) ++counts.ties;
  }
}

void HistoryBuilder::CountTiedDeletes(Counts& counts) const {
  const Event* last = nullptr;
  for (const Event& next : events_) {
    if (next.is_discarded || next.origin == Event::kPreexisting || next.origin == Event::kImplied)
      continue;
    if (last != nullptr && last->header.kind == EventHeader::kDelete &&
        next.header.kind == EventHeader::kUpsert && last->order == next.order &&
        next.sequence() != target_.truncate_watermark &&
        (last->origin == Event::kSent || next.origin == Event::kSent))
      ++counts.tied_deletes;
    last = &next;
  }
}

void HistoryBuilder::Replay(std::span<Event> of_key) {
  const size_t width = target_.fields.size();
  bool is_open = false;
  bool is_cleared = true;
  std::optional<std::string_view> closed_at;
  for (Event& event : of_key) {
    if (event.origin == Event::kImplied && !is_open) event.is_discarded = true;
    if (event.is_discarded) continue;
    if (is_open && intervals_.back().start->sequence() != event.sequence()) {
      intervals_.back().end = &event;
      closed_at = event.sequence();
      is_open = false;
    }
    if (!event.header.is_upsert()) {
      is_cleared = true;
      continue;
    }
    if (!is_open) {
      const bool touches = closed_at == event.sequence();
      intervals_.push_back({{.start = &event, .sources = sources_.size()}, nullptr, touches});
      // A delete and an upsert of one sequence only replace the row, so the columns that COLUMNS
      // leaves out keep their values.
      for (const FieldToReconcile& field : target_.fields)
        sources_.push_back(is_cleared && !(touches && field.is_unstored)
                               ? RowPool::kNullRow
                               : uint32_t{sources_[sources_.size() - width]});
    }
    is_open = true;
    is_cleared = false;
    intervals_.back().last_upsert = &event;
    for (size_t i = 0; i < width; ++i) {
      uint32_t& source = sources_[intervals_.back().sources + i];
      if (Writes(event, i, source == RowPool::kNullRow)) source = event.row;
    }
  }
}

// An event that was logged before a field was added reads as the field's initial default. The event
// did not send that value, so a partial event gives it only to a field that `is_unset`.
bool HistoryBuilder::Writes(const Event& upsert, size_t index, bool is_unset) const {
  const EventHeader& header = upsert.header;
  const FieldToReconcile& field = target_.fields[index];
  if (upsert.origin == Event::kSummary) return !header.listed || (*header.listed)[index] != 0;
  if (header.listed ? field.IsIn(*header.listed) : !field.ignore_null) return true;
  if (header.Predates(field)) return is_unset;
  if (!header.listed) return !pool_.IsNull(field.path, upsert.row);
  // In a header of Tarn 0.1, only the value shows that the event is older than the field.
  return is_unset && field.has_default && upsert.origin == Event::kLogged &&
         !header.last_field_id && pool_.HasInitialDefault(field.path[0], upsert.row);
}

void HistoryBuilder::JoinIntervals() {
  std::vector<size_t> touching;
  for (size_t i = 0; i < intervals_.size(); ++i) {
    if (intervals_[i].touches_previous) touching.push_back(i);
  }
  std::vector<bool> differs(intervals_.size());
  std::vector<bool> is_tracked_change(intervals_.size());
  for (size_t field = 0; field < target_.fields.size(); ++field) {
    std::vector<dd::sel_t> before;
    std::vector<dd::sel_t> after;
    for (const size_t i : touching) {
      before.push_back(source(intervals_[i - 1], field));
      after.push_back(source(intervals_[i], field));
    }
    for (const idx_t i : pool_.Differences(target_.fields[field], before, after)) {
      differs[touching[i]] = true;
      if (target_.history.value().is_tracked[target_.fields[field].path[0]])
        is_tracked_change[touching[i]] = true;
    }
  }
  for (size_t i = 0; i < intervals_.size(); ++i) {
    const Interval& interval = intervals_[i];
    if (!interval.touches_previous || is_tracked_change[i]) {
      versions_.push_back(
          {.start = interval.start, .end = interval.end, .sources = interval.sources});
      continue;
    }
    versions_.back().end = interval.end;
    versions_.back().sources = interval.sources;
    // A snapshot's row that changes nothing need not be logged. No event can come between that row
    // and the values that it repeats, since the watermark refuses older events.
    const bool is_alone = interval.start == interval.last_upsert &&
                          (interval.start - 1)->sequence() != interval.start->sequence();
    if (target_.is_snapshot && !differs[i] && interval.last_upsert->origin == Event::kSent &&
        (is_alone || (interval.start - 1)->is_discarded))
      interval.last_upsert->is_discarded = true;
  }
}

}  // namespace tarn::cdc
