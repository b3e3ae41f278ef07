// Commits by asking a catalog's service to apply updates.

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

// A rival that began where we did gives the same ids to a schema and a spec of its own.
bool MeansOtherwise(const Metadata& current, const Metadata& proposed) {
  const auto schema = current.schemas.find(proposed.schema_id);
  const auto spec = current.specs.find(proposed.spec_id);
  return (schema != current.schemas.end() && schema->second != proposed.schema()) ||
         (spec != current.specs.end() &&
          SpecFieldsToJson(spec->second->fields) !=
              SpecFieldsToJson(proposed.specs.at(proposed.spec_id)->fields));
}

bool Shows(const Metadata& current, const Proposal& proposal) {
  if (proposal.version) return current.snapshots.contains(proposal.version->id);
  if (current.uuid != Get<std::string>(proposal.document, "table-uuid")) return false;
  if (proposal.base == nullptr) return true;
  if (MeansOtherwise(current, Metadata::FromJson(proposal.document))) return false;
  // Others may have committed since, so it is enough that none of ours is still to do.
  const Json undone = Updates(current.document, proposal.document);
  return std::ranges::none_of(
      Updates(proposal.base->document, proposal.document),
      [&](const Json& update) { return std::ranges::find(undone, update) != undone.end(); });
}

// Whether a snapshot that `current` lacks was never added, rather than added and then expired.
bool IsLost(const Metadata& current, const table::Version& version) {
  return current.last_sequence_number < version.number ||
         std::ranges::count(current.versions, version.number, &table::Version::number) > 0;
}

// A new table's updates start with those that make what was staged. Some servers apply them to the
// staged table, and others to nothing.
Json UpdatesOf(const Proposal& proposal) {
  if (proposal.base != nullptr) return Updates(proposal.base->document, proposal.document);
  Json staged = *proposal.staged;
  staged["table-uuid"] = proposal.document.at("table-uuid");
  Json updates = Updates(Json::object(), staged);
  for (Json& update : Updates(staged, proposal.document)) updates.push_back(std::move(update));
  return updates;
}

// How the table that a server has made would misread the files that were written for `wanted`.
std::optional<std::string> FindDifference(const Metadata& wanted, const Metadata& made) {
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

// The same for the reply to a commit. Only one that changes the columns or the partitioning is
// read.
std::optional<std::string> FindDifference(const Proposal& proposal, const std::string& reply) {
  const Json& document = proposal.document;
  if (proposal.base != nullptr &&
      GetOptional<int>(document, "current-schema-id") == proposal.base->schema_id &&
      GetOptional<int>(document, "default-spec-id") == proposal.base->spec_id) {
    return std::nullopt;
  }
  try {
    return FindDifference(Metadata::FromJson(document),
                          Metadata::FromJson(Member(ParseJson(reply), "metadata")));
  } catch (const Error&) {
    return std::nullopt;  // the commit stands, and the next load will say what is wrong with it
  }
}

class ServicePublisher final : public Publisher {
 public:
  explicit ServicePublisher(std::shared_ptr<Service> service) : service_(std::move(service)) {}

  std::optional<Stored> Current() override { return service_->Load(); }

  Published Publish(const Proposal& proposal, table::PendingFiles&) override {
    // A table that was staged again, to renew its keys, has a new UUID, and a server may insist on
    // it. Flow state has recorded the first.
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
    if (MissesARef(proposal)) return {CommitOutcome::kConflict};
    auto [outcome, text] = service_->Commit(request);
    if (const auto difference =
            outcome == CommitOutcome::kDone ? FindDifference(proposal, text) : std::nullopt) {
      const std::string cause =
          Format("The catalog gave the table {} than Tarn wrote", *difference);
      if (proposal.base != nullptr || !service_->Drop())
        return {CommitOutcome::kUnknown, path, cause};
      Fail(sqlstate::kBadState, "{}, so the new table was dropped again", cause);
    }
    // Something on the way may have sent it twice, so even a conflict can be with itself.
    const bool was_refused = outcome == CommitOutcome::kConflict;
    if (outcome != CommitOutcome::kDone)
      outcome = table::AskUntilKnown([&] { return Settle(proposal, request, was_refused); });
    // The versions have expired, but their files must stay until that is planned again.
    if (outcome == CommitOutcome::kDone && MissesARef(proposal)) return {CommitOutcome::kConflict};
    return {outcome, path, outcome == CommitOutcome::kUnknown ? text : ""};
  }

  // Whether it expires versions, unaware of a new branch or tag. No requirement can rule that out.
  bool MissesARef(const Proposal& proposal) const {
    if (proposal.base == nullptr ||
        ArrayMember(proposal.document, "snapshots").size() >= proposal.base->versions.size()) {
      return false;
    }
    std::optional<Stored> stored = service_->Load();
    return stored && std::ranges::any_of(
                         ParseMetadata(std::move(*stored)).refs,
                         [&](const auto& ref) { return !proposal.base->refs.contains(ref.first); });
  }

  CommitOutcome Settle(const Proposal& proposal, const Json& request, bool was_refused) const {
    std::optional<Metadata> current;
    if (std::optional<Stored> stored = service_->Load())
      current = ParseMetadata(std::move(*stored));
    if (current && Shows(*current, proposal)) return CommitOutcome::kDone;
    if (was_refused) return CommitOutcome::kConflict;
    if (Requirements(current ? &*current : nullptr, proposal.document) ==
        request.at("requirements")) {
      // The first request may yet arrive. Only one of the two can meet the requirements.
      const bool done = service_->Commit(request).outcome == CommitOutcome::kDone;
      return done ? CommitOutcome::kDone : CommitOutcome::kUnknown;
    }
    if (proposal.base == nullptr) return CommitOutcome::kConflict;
    const bool lost = current && current->uuid == proposal.base->uuid && proposal.version &&
                      IsLost(*current, *proposal.version);
    return lost ? CommitOutcome::kConflict : CommitOutcome::kUnknown;
  }

  const std::shared_ptr<Service> service_;
};

}  // namespace

std::shared_ptr<Publisher> ThroughService(std::shared_ptr<Service> service) {
  return std::make_shared<ServicePublisher>(std::move(service));
}

}  // namespace tarn::iceberg
