#include "files/debezium/servers.h"

#include "base/numbers.h"

namespace tarn::files::debezium {

void Servers::See(const Origin& origin, int64_t epoch, const std::optional<Place>& place) {
  if (!origin.prefix.empty()) prefixes_[epoch].insert(origin.prefix);
  if (!place || !place->position.is_streamed) return;
  // A PostgreSQL change may lie below those of an earlier commit, but the commits' LSNs only rise.
  const int64_t offset =
      place->database == Database::kPostgres ? LastCommitOf(origin) : place->position.offset;
  const int64_t made_ms = ParseInteger(origin.millis).value_or(0);
  const Change change{.position = {.epoch = epoch, .log = place->position.log, .offset = offset},
                      .earlier_ms = std::min(made_ms, place->emitted_ms),
                      .later_ms = std::max(made_ms, place->emitted_ms)};
  if (offset == 0 || change.earlier_ms <= 0) return;
  if (!lowest_ || change.position < lowest_->position) lowest_ = change;
  if (!highest_ || change.position > highest_->position) highest_ = change;
  if (samples_.empty() && change.Contradicts(*highest_)) samples_ = {change, *highest_};
  if (samples_.empty() && lowest_->Contradicts(change)) samples_ = {*lowest_, change};
}

std::vector<Servers::Change> Servers::Samples() const {
  std::vector<Change> samples = samples_;
  if (lowest_ && highest_) samples.insert(samples.end(), {*lowest_, *highest_});
  std::ranges::sort(samples, {}, &Change::position);
  return samples;
}

void Servers::Merge(const Servers& other) {
  for (const auto& [epoch, prefixes] : other.prefixes_)
    prefixes_[epoch].insert(prefixes.begin(), prefixes.end());
  std::ranges::copy(other.Samples(), std::back_inserter(samples_));
}

void Servers::Restore(const Json& memory) {
  for (const Json& connector : ArrayMember(memory, "connectors"))
    prefixes_[Get<int64_t>(connector, "epoch")].insert(Get<std::string>(connector, "prefix"));
  for (const Json& change : ArrayMember(memory, "clocks")) {
    samples_.push_back({.position = OffsetAt(change, "position"),
                        .earlier_ms = Get<int64_t>(change, "earlier-ms"),
                        .later_ms = Get<int64_t>(change, "later-ms")});
  }
}

void Servers::Save(Json& memory) const {
  for (const auto& [epoch, prefixes] : prefixes_) {
    for (const std::string& prefix : prefixes)
      memory["connectors"].push_back({{"epoch", epoch}, {"prefix", prefix}});
  }
  const std::vector<Change> samples = Samples();
  for (size_t i = 0; i < samples.size(); ++i) {
    const auto& [position, earlier_ms, later_ms] = samples[i];
    const bool is_inside_epoch = i > 0 && i + 1 < samples.size() &&
                                 samples[i - 1].position.epoch == samples[i + 1].position.epoch;
    if (is_inside_epoch) continue;
    memory["clocks"].push_back(
        {{"position", OffsetToJson(position)}, {"earlier-ms", earlier_ms}, {"later-ms", later_ms}});
  }
}

std::set<std::string> Servers::Prefixes() const {
  std::set<std::string> all;
  for (const auto& [epoch, prefixes] : prefixes_) all.insert(prefixes.begin(), prefixes.end());
  return all;
}

void Servers::CheckOnePerEpoch(const std::string& table) const {
  for (const auto& [epoch, prefixes] : prefixes_) {
    if (prefixes.size() < 2) continue;
    Fail(sqlstate::kAmbiguousName,
         "The events of {0} come from two connectors, {1} and {2}, whose positions cannot be "
         "compared. If they read shards, apply each by itself, with 'table' = '{1}.{0}' and "
         "'table' = '{2}.{0}'. If one has replaced the other, apply the old one's files alone, and "
         "then the new one's with 'epoch' = {3}. Nothing was committed.",
         table, *prefixes.begin(), *prefixes.rbegin(), epoch + 1);
  }
  // `newest` is the latest change so far, so if any lower one contradicts `change`, it does.
  std::optional<Change> newest;
  for (const Change& change : Samples()) {
    if (newest && newest->Contradicts(change)) {
      Fail(sqlstate::kBadState,
           "The log of {} has gone back from position {} to {}, as after a failover, so the newer "
           "changes would count as stale. Apply the old server's files alone, and then the new "
           "one's with 'epoch' = {}. Nothing was committed.",
           table, change.position.offset, newest->position.offset, change.position.epoch + 1);
    }
    if (!newest || newest->position.epoch != change.position.epoch ||
        newest->earlier_ms < change.earlier_ms)
      newest = change;
  }
}

}  // namespace tarn::files::debezium
