#include "base/warning_counter.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace tarn {

namespace {

std::string Describe(const WarningCounter::Entry& entry) {
  const std::string counted = Count(static_cast<size_t>(entry.count), entry.noun);
  return Format("{}. The first is {}", FormatArgs(entry.what, fmt::make_format_args(counted)),
                entry.example);
}

}  // namespace

void WarningCounter::Add(Entry entry) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find(entries_, entry.what, &Entry::what);
  if (known == entries_.end()) {
    entries_.push_back(std::move(entry));
  } else {
    known->count += entry.count;
  }
}

void WarningCounter::Clear() {
  const std::scoped_lock lock(mutex_);
  entries_.clear();
  skipped_ = 0;
}

std::vector<std::string> WarningCounter::Report() const {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> lines;
  for (const Entry& entry : entries_) lines.push_back(Describe(entry));
  return lines;
}

std::optional<std::string> WarningCounter::FirstLoss() const {
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(entries_, true, &Entry::is_loss);
  return found == entries_.end() ? std::nullopt : std::optional(Describe(*found));
}

void WarnOnce(std::vector<std::string>& warnings, const std::string& warning) {
  if (std::ranges::count(warnings, warning) == 0) warnings.push_back(warning);
}

}  // namespace tarn
