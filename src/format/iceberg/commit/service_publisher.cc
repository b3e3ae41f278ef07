// Commits by asking a REST catalog to apply updates.

#include <algorithm>

#include "format/iceberg/commit/publisher.h"
#include "format/iceberg/commit/updates.h"
#include "format/iceberg/iceberg_table.h"
#include "format/iceberg/metadata/layout_json.h"
#include "format/iceberg/metadata/summary.h"
#include "format/table/conflicts.h"
#include "format/table/schema/alter.h"

namespace tarn::iceberg {
namespace {

using table::CommitOutcome;

// Whether `current` uses the proposed schema id or spec id for something else. Another writer that
// started from the same base gives the same ids to its own new schema and spec.
bool HasConflictingIds(const TableMetadata& current, const TableMetadata& proposed) {
  const auto schema = current.schemas.find(proposed.schema_id);
  const auto spec = current.specs.find(proposed.spec_id);
  return (schema != current.schemas.end() && schema->second != proposed.schema()) ||
         (spec != current.specs.end() &&
          SpecFieldsToJson(spec->second->fields) !=
              SpecFieldsToJson(proposed.specs.at(proposed.spec_id)->fields));
}

// Whether the proposed commit has taken effect in `current`.
bool ContainsCommit(const TableMetadata& current, const Proposal& proposal) {
  if (proposal.version) return current.snapshots.contains(proposal.version->id);
  if (current.uuid != Get<std::string>(proposal.document, "table-uuid")) return false;
  if (proposal.base == nullptr) return true;
  if (HasConflictingIds(current, TableMetadata::FromJson(proposal.document))) return false;
  // Other writers may have committed since, so it is enough that none of the proposal's updates
  // remains to be applied.
  const Json remaining = Updates(current.document, proposal.document);
  return std::ranges::none_of(
      Updates(proposal.base->document, proposal.document),
      [&](const Json& update) { return std::ranges::find(remaining, update) != remaining.end(); });
}

// Whether a snapshot that `current` lacks was never added, rather than added and then expired.
bool IsLost(const TableMetadata& current, const table::Version& version) {
  return current.last_sequence_number < version.number ||
         std::ranges::count(current.versions, version.number, &table::Version::number) > 0;
}

// A new table's updates start with the updates that build the staged table. Some servers apply
// updates to the staged table, and others to an empty document.
Json UpdatesOf(const Proposal& proposal) {
  if (proposal.base != nullptr) return Updates(proposal.base->document, proposal.document);
  Json staged = *proposal.staged;
  staged["table-uuid"] = proposal.document.at("table-uuid");
  Json updates = Updates(Json::object(), staged);
  for (Json& update : Updates(staged, proposal.document)) updates.push_back(std::move(update));
  return updates;
}

// Names a difference by which `made`, the table that a server built, would misread the files that
// were written for `wanted`. Nothing if there is no such difference.
std::optional<std::string> FindDifference(const TableMetadata& wanted, const TableMetadata& made) {
  if (made.uuid != wanted.uuid) return "another UUID";
  if (table::DottedPaths(made.schema()) != table::DottedPaths(wanted.schema()))
    return "other columns or field ids";
  const auto same = [](const table::PartitionField& a, const table::PartitionField& b) {
    return a.id == b.id && a.source_id == b.source_id && a.transform == b.transform;
  };
  if (made.spec_id != wanted.spec_id ||
      !std::ranges::equal(made.specs.at(made.spec_id)->fields,
                          wanted.specs.at(wanted.spec_id)->fields, same)) {
    return "another partitioning";
  }
  return std::nullopt;
}

// Compares the proposal with the metadata in the reply to its commit. The reply is parsed only if
// the commit creates the table, or changes its schema or partitioning.
std::optional<std::string> FindDifference(const Proposal& proposal, const std::string& reply) {
  const Json& document = proposal.document;
  if (proposal.base != nullptr &&
      GetOptional<int>(document, "current-schema-id") == proposal.base->schema_id &&
      GetOptional<int>(document, "default-spec-id") == proposal.base->spec_id) {
    return std::nullopt;
  }
  try {
    return FindDifference(TableMetadata::FromJson(document),
                          TableMetadata::FromJson(Member(ParseJson(reply), "metadata")));
  } catch (const Error&) {
    // The commit has succeeded, and the next load will report any error in the metadata.
    return std::nullopt;
  }
}

class ServicePublisher final : public Publisher {
 public:
  explicit ServicePublisher(std::shared_ptr<RestTableService> service)
      : service_(std::move(service)) {}

  std::optional<MetadataFile> Current() override { return service_->Load(); }

  Published Publish(const Proposal& proposal, table::PendingFiles&) override {
    // A table that was staged again, to renew its storage credentials, has a new UUID, and a server
    // may insist on that UUID. But flow state has recorded the first UUID, so a table with flow
    // state keeps the first.
    const std::string uuid = proposal.base == nullptr ? service_->StagedUuid() : "";
    if (uuid.empty() || StringMap(proposal.document, "properties").contains(kStateKey))
      return Send(proposal);
    Json document = proposal.document;
    document["table-uuid"] = uuid;
    return Send({.document = document, .version = proposal.version, .staged = proposal.staged});
  }

 private:
  Published Send(const Proposal& proposal) {
    const Json& document = proposal.document;
    const Json request = {{"requirements", Requirements(proposal.base, document)},
                          {"updates", UpdatesOf(proposal)}};
    const std::string path =
        proposal.version ? Get<std::string>(document.at("snapshots").back(), "manifest-list")
                         : Get<std::string>(document, "location");
    if (ExpiryMissesNewRef(proposal)) return {CommitOutcome::kConflict};
    auto [outcome, text] = service_->Commit(request);
    if (const auto difference =
            outcome == CommitOutcome::kDone ? FindDifference(proposal, text) : std::nullopt) {
      const std::string cause =
          Format("The catalog gave the table {} than Tarn wrote", *difference);
      if (proposal.base != nullptr || !service_->Drop())
        return {CommitOutcome::kUnknown, path, cause};
      Fail(sqlstate::kBadState, "{}, so the new table was dropped again", cause);
    }
    // A proxy may have sent the request twice, so even a conflict may be with this same commit.
    const bool was_refused = outcome == CommitOutcome::kConflict;
    if (outcome != CommitOutcome::kDone)
      outcome = table::ResolveUnknownOutcome(
          [&] { return ResolveOutcome(proposal, request, was_refused); });
    // The versions have expired, but a new ref may need their files. A conflict makes the caller
    // keep the files and plan the expiry again.
    if (outcome == CommitOutcome::kDone && ExpiryMissesNewRef(proposal))
      return {CommitOutcome::kConflict};
    return {outcome, path, outcome == CommitOutcome::kUnknown ? text : ""};
  }

  // Whether the proposal expires versions, and the table has gained a branch or a tag since the
  // proposal's base. The REST protocol has no requirement that rules out a new ref.
  bool ExpiryMissesNewRef(const Proposal& proposal) const {
    if (proposal.base == nullptr ||
        ArrayMember(proposal.document, "snapshots").size() >= proposal.base->versions.size()) {
      return false;
    }
    std::optional<MetadataFile> file = service_->Load();
    return file && std::ranges::any_of(ParseMetadata(std::move(*file)).refs, [&](const auto& ref) {
             return !proposal.base->refs.contains(ref.first);
           });
  }

  // Finds the outcome of a commit that got no reply, or that `was_refused` as a conflict.
  CommitOutcome ResolveOutcome(const Proposal& proposal, const Json& request,
                               bool was_refused) const {
    std::optional<TableMetadata> current;
    if (std::optional<MetadataFile> file = service_->Load())
      current = ParseMetadata(std::move(*file));
    if (current && ContainsCommit(*current, proposal)) return CommitOutcome::kDone;
    if (was_refused) return CommitOutcome::kConflict;
    if (Requirements(current ? &*current : nullptr, proposal.document) ==
        request.at("requirements")) {
      // The first request may still arrive. Sending it again is safe, because only one of the two
      // requests can meet the requirements.
      const bool done = service_->Commit(request).outcome == CommitOutcome::kDone;
      return done ? CommitOutcome::kDone : CommitOutcome::kUnknown;
    }
    if (proposal.base == nullptr) return CommitOutcome::kConflict;
    const bool lost = current && current->uuid == proposal.base->uuid && proposal.version &&
                      IsLost(*current, *proposal.version);
    return lost ? CommitOutcome::kConflict : CommitOutcome::kUnknown;
  }

  const std::shared_ptr<RestTableService> service_;
};

}  // namespace

std::shared_ptr<Publisher> MakeServicePublisher(std::shared_ptr<RestTableService> service) {
  return std::make_shared<ServicePublisher>(std::move(service));
}

}  // namespace tarn::iceberg
