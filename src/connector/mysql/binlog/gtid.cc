#include "connector/mysql/binlog/gtid.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"
#include "connector/mysql/client/connection.h"

namespace tarn::connector::mysql {

std::string Gtid::ToString() const {
  return server_id ? Format("{}-{}-{}", source, *server_id, number)
                   : Format("{}:{}", source, number);
}

GtidSet GtidSet::Parse(std::string_view text) {
  GtidSet set;
  for (const std::string& item : Split(text, ',')) {
    const std::vector<std::string> parts = Split(Trim(item), ':');
    if (const std::vector<std::string> numbers = Split(parts[0], '-'); numbers.size() == 3) {
      set.Add({.source = numbers[0],
               .number = ToUnsigned(numbers[2]),
               .server_id = static_cast<uint32_t>(ToUnsigned(numbers[1]))});
    }
    std::string source = parts[0];
    for (const std::string& part : std::span(parts).subspan(1)) {
      const std::vector<std::string> ends = Split(part, '-');
      if (!IsDigit(part[0])) {
        source = parts[0] + ":" + part;
      } else {
        AddRange(set.sources_[source], ToUnsigned(ends.front()), ToUnsigned(ends.back()));
      }
    }
  }
  return set;
}

std::string GtidSet::Print() const {
  std::vector<std::string> items;
  for (const auto& [source, ranges] : sources_) {
    std::string& item = items.emplace_back(source);
    for (const auto& [first, last] : ranges)
      item += first == last ? Format(":{}", first) : Format(":{}-{}", first, last);
  }
  for (const auto& [domain, last] : domains_) items.push_back(last.ToString());
  return Join(items, ",");
}

std::string GtidSet::Encode() const {
  // Servers before 8.3 know only the form without tags.
  const bool has_tags = std::ranges::any_of(
      sources_, [](const auto& source) { return source.first.find(':') != std::string::npos; });
  std::string bytes;
  const uint64_t count = sources_.size();
  AppendLittle(bytes, has_tags ? uint64_t{1} << 56 | count << 8 | 1 : count);
  for (const auto& [source, ranges] : sources_) {
    std::vector<std::string> parts = Split(source, ':');
    parts.resize(2);
    std::erase(parts[0], '-');
    bytes += FromHex(parts[0]).value_or("");
    if (has_tags) bytes += static_cast<char>(parts[1].size() << 1) + parts[1];
    AppendLittle<uint64_t>(bytes, ranges.size());
    for (const auto& [first, last] : ranges) {
      AppendLittle(bytes, first);
      AppendLittle(bytes, last + 1);
    }
  }
  return bytes;
}

void GtidSet::AddRange(Ranges& ranges, uint64_t first, uint64_t last) {
  auto range = ranges.upper_bound(first);
  if (range != ranges.begin() && std::prev(range)->second + 1 >= first) {
    --range;
  } else {
    range = ranges.try_emplace(range, first, last);
  }
  range->second = std::max(range->second, last);
  for (auto next = std::next(range); next != ranges.end() && next->first - 1 <= range->second;
       next = ranges.erase(next))
    range->second = std::max(range->second, next->second);
}

void GtidSet::Add(const Gtid& gtid) {
  if (gtid.server_id) {
    domains_[gtid.source] = gtid;
  } else {
    AddRange(sources_[gtid.source], gtid.number, gtid.number);
  }
}

bool GtidSet::Covers(const Ranges& ranges, uint64_t first, uint64_t last) {
  const auto after = ranges.upper_bound(first);
  return after != ranges.begin() && std::prev(after)->second >= last;
}

bool GtidSet::Contains(const Gtid& gtid) const {
  const auto source = sources_.find(gtid.source);
  return source != sources_.end() && Covers(source->second, gtid.number, gtid.number);
}

bool GtidSet::Includes(const GtidSet& other) const {
  for (const auto& [source, ranges] : other.sources_) {
    const auto ours = sources_.find(source);
    for (const auto& [first, last] : ranges) {
      if (ours == sources_.end() || !Covers(ours->second, first, last)) return false;
    }
  }
  return std::ranges::all_of(other.domains_,
                             [&](const auto& domain) { return domains_.contains(domain.first); });
}

}  // namespace tarn::connector::mysql
