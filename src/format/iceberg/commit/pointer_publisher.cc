// Commits by writing a metadata file, and swapping the catalog's pointer to it.

#include <algorithm>

#include "base/json_text.h"
#include "format/iceberg/commit/publisher.h"
#include "format/iceberg/iceberg_table.h"
#include "format/iceberg/metadata/settings.h"
#include "format/table/conflicts.h"
#include "io/storage/path.h"

namespace tarn::iceberg {
namespace {

using table::CommitOutcome;

class PointerPublisher final : public Publisher {
 public:
  PointerPublisher(std::shared_ptr<storage::ObjectStore> store,
                   std::shared_ptr<table::MetadataPointer> pointer)
      : store_(std::move(store)), pointer_(std::move(pointer)) {}

  std::optional<MetadataFile> Current() override {
    const std::optional<std::string> path = pointer_->Current();
    return path ? std::optional(MetadataFile{*path}) : std::nullopt;
  }

  Published Publish(const Proposal& proposal, table::PendingFiles& files) override {
    // A commit that changes the metadata folder is written to the old folder, so that readers who
    // look there learn of the change.
    const std::string path = NextMetadataPath(
        MetadataFolder(proposal.base != nullptr ? proposal.base->document : proposal.document),
        proposal.base_path.value_or(""));
    files.Write(path, JsonText(proposal.document));
    CommitOutcome outcome = pointer_->Swap(proposal.base_path, path);
    if (outcome == CommitOutcome::kUnknown)
      outcome = table::ResolveUnknownOutcome([&] { return ResolveOutcome(proposal, path); });
    if (outcome == CommitOutcome::kDone && proposal.prunes && proposal.base != nullptr)
      RemoveUnlogged(*proposal.base, proposal.document);
    return {outcome, path};
  }

 private:
  // Finds the outcome of a swap that got no reply.
  CommitOutcome ResolveOutcome(const Proposal& proposal, const std::string& path) const {
    const std::optional<std::string> current = pointer_->Current();
    if (current == path) return CommitOutcome::kDone;
    if (current == proposal.base_path) {
      // The first swap may still arrive. Repeating the swap is harmless, but a conflict proves
      // nothing, because it may be with the first swap.
      const bool done = pointer_->Swap(proposal.base_path, path) == CommitOutcome::kDone;
      return done ? CommitOutcome::kDone : CommitOutcome::kUnknown;
    }
    if (!current) return CommitOutcome::kUnknown;
    const TableMetadata winner = ReadMetadata(*store_, *current);
    if (std::ranges::count(winner.metadata_log, path) > 0 ||
        (proposal.version && winner.snapshots.contains(proposal.version->id))) {
      return CommitOutcome::kDone;
    }
    // The commit's absence proves that it lost only if the winner's log reaches back to its base.
    const bool lost = proposal.base_path
                          ? std::ranges::count(winner.metadata_log, *proposal.base_path) > 0
                          : winner.uuid != Get<std::string>(proposal.document, "table-uuid");
    return lost ? CommitOutcome::kConflict : CommitOutcome::kUnknown;
  }

  // Removes the metadata file that has just dropped out of the log in `next`.
  void RemoveUnlogged(const TableMetadata& base, const Json& next) const {
    const std::vector<std::string>& log = base.metadata_log;
    if (log.size() < ArrayMember(next, "metadata-log").size() || log.empty()) return;
    try {
      const bool is_ours =
          storage::Beneath(storage::Parent(log.front()), MetadataFolder(base.document)) == "";
      if (is_ours && IsMetadataFile(log.front())) store_->Remove(log.front());
    } catch (const Error&) {
      // The commit has succeeded, and VACUUM will remove the file.
      return;
    }
  }

  const std::shared_ptr<storage::ObjectStore> store_;
  const std::shared_ptr<table::MetadataPointer> pointer_;
};

}  // namespace

std::shared_ptr<Publisher> MakePointerPublisher(std::shared_ptr<storage::ObjectStore> store,
                                                std::shared_ptr<table::MetadataPointer> pointer) {
  return std::make_shared<PointerPublisher>(std::move(store), std::move(pointer));
}

}  // namespace tarn::iceberg
