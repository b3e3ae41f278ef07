#pragma once

#include "connector/database.h"

namespace tarn::replica {

// Asks a source, at most once each, what many tables may want to know at one step of a round. Not
// thread-safe.
class SourceView {
 public:
  explicit SourceView(connector::Database& database) : database_(database) {}

  // As Database::Mark, at the first call.
  connector::Position Mark() {
    if (!mark_) mark_ = database_.Mark();
    return *mark_;
  }

  // As Database::Mark, now. Writers are then listed again too.
  connector::Position MarkAnew() {
    writers_.reset();
    return *(mark_ = database_.Mark());
  }

  // The transactions that were writing to any of `parts`, at the first call.
  std::set<std::string> WritersOf(std::span<const connector::PartId> parts) {
    if (!writers_) writers_ = database_.ListWriters();
    std::set<std::string> writers;
    for (const connector::PartId part : parts) writers.merge(std::set((*writers_)[part]));
    return writers;
  }

 private:
  connector::Database& database_;
  std::optional<connector::Position> mark_;
  std::optional<std::map<connector::PartId, std::set<std::string>>> writers_;
};

// Waits out the transactions that were writing to a table at one moment. The log may have sent such
// a transaction while queries cannot see it yet, or may have left out its changes because the table
// was not yet published.
class OpenWriters {
 public:
  // The first call notes the writers. Returns true once they have all ended.
  bool HaveEnded(SourceView& source, std::span<const connector::PartId> parts) {
    if (open_ && open_->empty()) return true;
    const std::set<std::string> now = source.WritersOf(parts);
    if (!open_) open_ = now;
    std::erase_if(*open_, [&](const std::string& writer) { return !now.contains(writer); });
    return open_->empty();
  }

  // Describes one of the writers that have not ended, if any.
  std::optional<std::string> first() const {
    return open_ && !open_->empty() ? std::optional(*open_->begin()) : std::nullopt;
  }

 private:
  std::optional<std::set<std::string>> open_;
};

}  // namespace tarn::replica
