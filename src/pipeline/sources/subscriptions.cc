#include "pipeline/sources/subscriptions.h"

#include <ranges>

namespace tarn::pipeline {

Source& Subscriptions::Add(FlowId flow, Use use, const std::string& key,
                           const std::function<std::unique_ptr<Source>()>& make) {
  const std::scoped_lock lock(mutex_);
  if (!entries_.contains(key)) {
    Entry& made = entries_.emplace(key, Entry{.source = make()}).first->second;
    by_source_[made.source.get()] = &made;
    in_order_.push_back(made.source.get());
    made.source->on_advance_ = [this, &made] {
      std::unique_lock readers_lock(mutex_);
      const std::set<FlowId> readers = made.readers;
      readers_lock.unlock();
      if (wake_) std::ranges::for_each(readers, wake_);
    };
  }
  Entry& entry = entries_.at(key);
  entry.readers.insert(flow);
  if (use == kStream) entry.consumed.emplace(flow, 0);
  return *entry.source;
}

size_t Subscriptions::CountStreams(const Source& source) const {
  const std::scoped_lock lock(mutex_);
  return by_source_.at(&source)->consumed.size();
}

std::vector<Source*> Subscriptions::All() const {
  const std::scoped_lock lock(mutex_);
  return in_order_;
}

void Subscriptions::Consume(FlowId flow, const Source& source, Source::Position position) {
  const std::scoped_lock lock(mutex_);
  by_source_.at(&source)->consumed.at(flow) = position;
}

void Subscriptions::Acknowledge() {
  std::vector<std::pair<Source*, Source::Position>> risen;
  {
    const std::scoped_lock lock(mutex_);
    for (auto& [key, entry] : entries_) {
      if (entry.consumed.empty()) continue;
      const Source::Position lowest = std::ranges::min(std::views::values(entry.consumed));
      if (lowest > entry.acknowledged)
        risen.emplace_back(entry.source.get(), entry.acknowledged = lowest);
    }
  }
  for (const auto& [source, position] : risen) source->Acknowledge(position);
}

}  // namespace tarn::pipeline
