#include "delta/snapshot.h"

#include <set>

#include "base/error.h"
#include "delta/deletion_vector.h"
#include "storage/path.h"

namespace tarn::delta {
namespace {

using FileKey = std::pair<std::string, std::string>;

FileKey KeyOf(const std::string& location, const Json& action) {
  return {ResolveUri(location, Get<std::string>(action, "path")), VectorId(action)};
}

}  // namespace

std::string StateOf(const Json& transaction) {
  const auto number = Get<int64_t>(transaction, "version");
  return number == 0 ? "" : std::to_string(number);
}

std::string Snapshot::State() const {
  const auto found = transactions.find(kStateApplication);
  return found == transactions.end() ? "" : StateOf(*found->second);
}

void Snapshot::Apply(const std::string& location, const std::string& kind, Json action) {
  const auto shared = std::make_shared<const Json>(std::move(action));
  if (kind == "add" || kind == "remove") {
    const FileKey key = KeyOf(location, *shared);
    if (kind == "add") {
      removed.erase(key);
      files[key.first] = shared;
      return;
    }
    removed[key] = shared;
    const auto live = files.find(key.first);
    if (live != files.end() && VectorId(*live->second) == key.second) files.erase(live);
  } else if (kind == "protocol") {
    protocol = Protocol::FromJson(*shared);
  } else if (kind == "metaData") {
    metadata = shared;
  } else if (kind == "txn") {
    transactions[Get<std::string>(*shared, "appId")] = shared;
  } else if (kind == "domainMetadata") {
    const auto domain = Get<std::string>(*shared, "domain");
    domains[domain] = shared;
    if (GetOptional<bool>(*shared, "removed") == true) domains.erase(domain);
  }
}

void Replay(const table::Io& io, const std::string& location, const Log& log, int64_t version,
            Snapshot& snapshot) {
  Log::Segment segment = log.SegmentFor(
      version, snapshot.version >= 0 ? std::optional(snapshot.version) : std::nullopt);
  std::vector<std::string>& parts = segment.checkpoint;
  const size_t own_parts = parts.size();
  for (size_t i = 0; i < parts.size(); ++i) {
    ReadActions(io, std::string(parts[i]), [&](const std::string& kind, Json& action) {
      if (kind == "sidecar" && i < own_parts) {
        parts.push_back(ResolveUri(storage::JoinPath(LogFolder(location), "_sidecars"),
                                   Get<std::string>(action, "path")));
      } else {
        snapshot.Apply(location, kind, std::move(action));
      }
    });
  }
  for (const std::string& path : segment.commits) {
    // Should one commit both remove and add a file, the file stays.
    std::vector<Json> added;
    std::set<FileKey> removed;
    const bool is_compacted = path.ends_with(".compacted.json");
    ReadActions(io, path, [&](const std::string& kind, Json& action) {
      if (is_compacted && kind == "remove") removed.insert(KeyOf(location, action));
      kind == "add" ? added.push_back(std::move(action))
                    : snapshot.Apply(location, kind, std::move(action));
    });
    InFile(path, [&] {
      for (Json& action : added) {
        if (is_compacted && removed.contains(KeyOf(location, action)))
          Fail(sqlstate::kCorrupt, "it both adds and removes a file, and its commits are gone");
        snapshot.Apply(location, "add", std::move(action));
      }
    });
  }
  if (!snapshot.protocol || !snapshot.metadata) {
    Fail(sqlstate::kCorrupt, "'{}' has no {} action up to version {}", LogFolder(location),
         snapshot.protocol ? "metaData" : "protocol", version);
  }
  snapshot.version = version;
}

}  // namespace tarn::delta
