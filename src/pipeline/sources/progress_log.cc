#include "pipeline/sources/progress_log.h"

namespace tarn::pipeline {

std::string ProgressLog::Find(const FlowKey& flow) {
  const std::scoped_lock lock(mutex_);
  if (!known_.contains(flow)) known_.emplace(flow, file_.FindProgress(flow).value_or(""));
  return known_.at(flow);
}

void ProgressLog::Set(const FlowKey& flow, const std::string& progress) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(known_[flow], progress) != progress) unsaved_[flow] = progress;
}

void ProgressLog::Save() {
  const std::scoped_lock lock(mutex_);
  if (!unsaved_.empty()) file_.SaveProgress(unsaved_);
  unsaved_.clear();
}

}  // namespace tarn::pipeline
