#pragma once

#include <mutex>

#include "pipeline/plan/graph.h"
#include "pipeline/sources/source.h"

namespace tarn::pipeline {

// Whatever a name stands for: usually a table, but perhaps a view, the definition of a table of
// files, or nothing yet. The source advances when that changes. Its readers share the loaded table
// through the catalog, and their offsets keep the versions that they need from expiring.
class TableSource final : public Source {
 public:
  explicit TableSource(Read read) : read_(std::move(read)) {}

  void Poll(ClientContext& context) override;
  bool polls_quickly() const override { return true; }

 private:
  const Read read_;
  std::mutex mutex_;
  std::string fingerprint_;
};

}  // namespace tarn::pipeline
