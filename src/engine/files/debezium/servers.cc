#include "engine/files/debezium/servers.h"

#include "base/numbers.h"
#include "base/text.h"

namespace tarn::files::debezium {
namespace {

std::string Describe(const LogPosition& position) {
  return Format("position {} of log {}", position.offset, position.log);
}

}  // namespace

bool ServerTracker::Span::GoesBackTo(const Stamp& next) const {
  return next.position < highest.position && next.made_ms > highest.made_ms &&
         next.emitted_ms > highest.emitted_ms;
}

void ServerTracker::Span::Cover(const Stamp& stamp) {
  highest = {.position = std::max(highest.position, stamp.position),
             .made_ms = std::max(highest.made_ms, stamp.made_ms),
             .emitted_ms = std::max(highest.emitted_ms, stamp.emitted_ms)};
}

void ServerTracker::SeeConnector(const SourceInfo& source_info, int64_t epoch) {
  if (!source_info.prefix.empty()) prefixes_[epoch].insert(std::string(source_info.prefix));
}

void ServerTracker::SeeLocation(const SourceInfo& source_info, const EventLocation& location,
                                const std::string& file, int64_t line) {
  // In these two cases, positions do not rise with time even on one server.
  if ((location.is_full_snapshot && location.streams_below_snapshots()) ||
      (location.database == SourceDatabase::kPostgres && source_info.sequence.empty()))
    return;
  const LogPosition& at = location.position;
  Stamp stamp{.position = {.epoch = at.epoch, .log = at.log, .offset = at.offset},
              .made_ms = ParseInteger(source_info.millis).value_or(0),
              .emitted_ms = location.emitted_ms};
  // A snapshot reads each row just before emitting the row, whatever source.ts_ms says.
  if (!at.is_streamed) stamp.made_ms = std::max(stamp.made_ms, stamp.emitted_ms);
  if (stamp.made_ms <= 0 || stamp.emitted_ms <= 0) return;
  if (spans_.empty() || spans_.back().GoesBackTo(stamp))
    spans_.push_back({.first = stamp, .highest = stamp, .file = file, .line = line});
  Span& span = spans_.back();
  span.Cover(stamp);
  if (stamp.emitted_ms >= span.first.emitted_ms) return;
  span.first = stamp;
  span.line = line;
}

void ServerTracker::Merge(const ServerTracker& other) {
  for (const auto& [epoch, prefixes] : other.prefixes_)
    prefixes_[epoch].insert(prefixes.begin(), prefixes.end());
  spans_.insert(spans_.end(), other.spans_.begin(), other.spans_.end());
}

std::vector<ServerTracker::Span> ServerTracker::JoinSpans(
    const std::function<void(const Span&, const Span&)>& check) const {
  std::vector<Span> spans = spans_;
  std::ranges::sort(spans, {}, [](const Span& span) {
    return std::tie(span.first.position.epoch, span.first.emitted_ms, span.first.position,
                    span.file);
  });
  std::vector<Span> joined;
  for (const Span& span : spans) {
    if (joined.empty() || joined.back().first.position.epoch != span.first.position.epoch) {
      joined.push_back(span);
      continue;
    }
    check(joined.back(), span);
    joined.back().Cover(span.highest);
  }
  return joined;
}

void ServerTracker::Restore(const Json& memory) {
  for (const Json& connector : ArrayMember(memory, "connectors"))
    prefixes_[Get<int64_t>(connector, "epoch")].insert(Get<std::string>(connector, "prefix"));
  const auto parse = [](const Json& stamp) {
    return Stamp{.position = OffsetAt(stamp, "position"),
                 .made_ms = Get<int64_t>(stamp, "made-ms"),
                 .emitted_ms = Get<int64_t>(stamp, "emitted-ms")};
  };
  for (const Json& span : ArrayMember(memory, "spans")) {
    spans_.push_back(
        {.first = parse(Member(span, "first")), .highest = parse(Member(span, "highest"))});
  }
}

void ServerTracker::Save(Json& memory) const {
  for (const auto& [epoch, prefixes] : prefixes_) {
    for (const std::string& prefix : prefixes)
      memory["connectors"].push_back({{"epoch", epoch}, {"prefix", prefix}});
  }
  const auto print = [](const Stamp& stamp) {
    return Json{{"position", OffsetToJson(stamp.position)},
                {"made-ms", stamp.made_ms},
                {"emitted-ms", stamp.emitted_ms}};
  };
  for (const Span& span : JoinSpans([](const Span&, const Span&) {}))
    memory["spans"].push_back({{"first", print(span.first)}, {"highest", print(span.highest)}});
}

std::set<std::string> ServerTracker::Prefixes() const {
  std::set<std::string> all;
  for (const auto& [epoch, prefixes] : prefixes_) all.insert(prefixes.begin(), prefixes.end());
  return all;
}

bool ServerTracker::HasNewEvent() const {
  const auto newest = std::ranges::max_element(spans_, {}, [](const Span& span) {
    return std::pair(span.highest.made_ms, span.is_restored());
  });
  return newest != spans_.end() && !newest->is_restored();
}

void ServerTracker::CheckOnePerEpoch(const std::string& table, bool is_topic) const {
  for (const auto& [epoch, prefixes] : prefixes_) {
    if (prefixes.size() < 2) continue;
    Fail(sqlstate::kAmbiguousName,
         "The events of {0} come from several connectors: {1}. If those read shards, apply each by "
         "itself, as with 'table' = '{2}.{0}'. If one has replaced another, apply the old one's "
         "files alone, and then the new one's with 'epoch' = {3}. Nothing was committed.",
         table, Join(std::vector(prefixes.begin(), prefixes.end()), ", "), *prefixes.rbegin(),
         epoch + 1);
  }
  JoinSpans([&](const Span& earlier, const Span& next) {
    if (!earlier.GoesBackTo(next.first)) return;
    const LogPosition& lower = next.first.position;
    if (is_topic) FailOverInTopic(table, next.first.emitted_ms);
    if (next.is_restored()) {
      Fail(sqlstate::kBadState,
           "The events of {} reach {}, though they are older than the one at {} that has been "
           "applied, so they are from before a failover. Apply them with a lower 'epoch' than the "
           "new server's events, to a new table if those have 'epoch' 0. Nothing was committed.",
           table, Describe(earlier.highest.position), Describe(lower));
    }
    Fail(sqlstate::kBadState,
         "The log of {} goes back from {} to {} in '{}', line {}, as after a failover, so its "
         "newer events would count as stale. Apply the older events alone, splitting a file that "
         "has both, and then the newer ones with 'epoch' = {}. Nothing was committed.",
         table, Describe(earlier.highest.position), Describe(lower), AsText(next.file), next.line,
         lower.epoch + 1);
  });
}

}  // namespace tarn::files::debezium
