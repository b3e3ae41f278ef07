#include "cdc/scd2/history_builder.h"

namespace tarn::cdc {
namespace {

template <typename Visit>
void ForEachKey(std::span<Happening> all, const Visit& visit) {
  while (!all.empty()) {
    size_t count = 1;
    while (count < all.size() && all[count].key == all[0].key) ++count;
    visit(all.first(count));
    all = all.subspan(count);
  }
}

}  // namespace

Timeline::Timeline(const Target& target, const RowPool& pool, std::vector<Happening> happenings,
                   Counts& counts)
    : target_(target), pool_(pool), happenings_(std::move(happenings)) {
  std::ranges::sort(happenings_, {}, [](const Happening& h) {
    return std::tie(h.key, h.sequence, h.mark.kind, h.origin, h.mark.rank, h.arrival);
  });
  ForEachKey(happenings_, [&](std::span<Happening> of_key) { VoidOutdated(of_key, counts); });
  VoidRepeats(counts);
  CountTiedDeletes(counts);
  ForEachKey(happenings_, [&](std::span<Happening> of_key) { Replay(of_key); });
  JoinIntervals();
}

void Timeline::VoidOutdated(std::span<Happening> of_key, Counts& counts) const {
  const bool is_sent = std::ranges::count(of_key, Happening::kSent, &Happening::origin) > 0;
  std::string erased_until;
  for (Happening& happening : of_key) {
    const Mark::Kind kind = happening.mark.kind;
    if (kind < Mark::kDelete)
      erased_until =
          std::max(erased_until,
                   kind == Mark::kErasedThrough ? happening.erased_to + '\0' : happening.erased_to);
    if (happening.origin == Happening::kImplied) happening.is_void = is_sent && target_.is_snapshot;
    if (happening.origin != Happening::kSent) continue;
    happening.is_void = happening.sequence < target_.floor ||
                        (happening.mark.is_upsert() && happening.sequence < erased_until);
    if (happening.is_void && kind != Mark::kCarried) ++counts.stale;
  }
}

void Timeline::VoidRepeats(Counts& counts) {
  std::vector<Happening*> earlier;
  std::vector<Happening*> later;
  std::vector<dd::sel_t> rows[2];
  Happening* last = nullptr;
  for (Happening& next : happenings_) {
    if (next.is_void) continue;
    if (last != nullptr && next.origin != Happening::kLogged && last->key == next.key &&
        last->sequence == next.sequence && last->mark.kind == next.mark.kind) {
      earlier.push_back(last);
      later.push_back(&next);
      rows[0].push_back(last->row);
      rows[1].push_back(next.row);
    }
    last = &next;
  }
  std::vector<bool> differs(later.size());
  for (const FieldToReconcile& field : target_.fields) {
    for (const idx_t i : pool_.Differences(field, rows[0], rows[1])) {
      const auto& listed = later[i]->mark.listed;
      differs[i] = differs[i] || !listed || field.IsIn(*listed);
    }
  }
  bool repeats_log = false;
  for (size_t i = 0; i < later.size(); ++i) {
    Happening& next = *later[i];
    next.is_void =
        !next.mark.is_upsert() || (!differs[i] && next.mark.listed == earlier[i]->mark.listed);
    next.mark.rank = earlier[i]->mark.rank + (next.is_void ? 0 : 1);
    repeats_log = next.is_void && (earlier[i]->origin == Happening::kLogged ||
                                   (earlier[i]->is_void && repeats_log));
    if (next.origin != Happening::kSent || next.mark.kind == Mark::kCarried) continue;
    if (repeats_log) ++counts.stale;
    if (!next.is_void) ++counts.ties;
  }
}

void Timeline::CountTiedDeletes(Counts& counts) const {
  const Happening* last = nullptr;
  for (const Happening& next : happenings_) {
    if (next.is_void || next.origin == Happening::kAdopted || next.origin == Happening::kImplied)
      continue;
    if (last != nullptr && last->mark.kind == Mark::kDelete && next.mark.kind == Mark::kUpsert &&
        last->key == next.key && last->sequence == next.sequence &&
        next.sequence != target_.floor &&
        (last->origin == Happening::kSent || next.origin == Happening::kSent))
      ++counts.tied_deletes;
    last = &next;
  }
}

void Timeline::Replay(std::span<Happening> of_key) {
  const size_t width = target_.fields.size();
  bool is_open = false;
  bool is_cleared = true;
  const std::string* closed_at = nullptr;
  for (Happening& happening : of_key) {
    if (happening.origin == Happening::kImplied && !is_open) happening.is_void = true;
    if (happening.is_void) continue;
    if (is_open && intervals_.back().start->sequence != happening.sequence) {
      intervals_.back().end_row = happening.row;
      closed_at = &happening.sequence;
      is_open = false;
    }
    if (!happening.mark.is_upsert()) {
      is_cleared = true;
      continue;
    }
    if (!is_open) {
      const bool touches = closed_at != nullptr && *closed_at == happening.sequence;
      intervals_.push_back({{.start = &happening, .sources = sources_.size()}, nullptr, touches});
      // A delete and an upsert of one sequence only replace the row, which keeps what is not
      // stored.
      for (const FieldToReconcile& field : target_.fields)
        sources_.push_back(is_cleared && !(touches && field.is_kept)
                               ? RowPool::kNullRow
                               : uint32_t{sources_[sources_.size() - width]});
    }
    is_open = true;
    is_cleared = false;
    intervals_.back().last_upsert = &happening;
    for (size_t i = 0; i < width; ++i) {
      const FieldToReconcile& field = target_.fields[i];
      const auto& listed = happening.mark.listed;
      if (listed ? field.IsIn(*listed)
                 : !field.ignore_null || !pool_.IsNull(field.path, happening.row))
        sources_[intervals_.back().sources + i] = happening.row;
    }
  }
}

void Timeline::JoinIntervals() {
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
      versions_.push_back({interval.start, interval.end_row, interval.sources});
      continue;
    }
    versions_.back().end_row = interval.end_row;
    versions_.back().sources = interval.sources;
    // No event can come between this and what it repeats, since older ones are now refused.
    const bool is_alone = interval.start == interval.last_upsert &&
                          (interval.start - 1)->sequence != interval.start->sequence;
    if (target_.is_snapshot && !differs[i] && interval.last_upsert->origin == Happening::kSent &&
        (is_alone || (interval.start - 1)->is_void))
      interval.last_upsert->is_void = true;
  }
}

}  // namespace tarn::cdc
