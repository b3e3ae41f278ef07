#include "format/delta/log/snapshot.h"

#include <set>

#include "base/error.h"
#include "encoding/parquet/footer.h"
#include "io/storage/routed_store.h"

namespace tarn::delta {
namespace {

// Whether to load the part's add actions lazily. If they are few, reading them at once costs less
// than reading the part twice.
bool HasManyAdds(storage::ObjectStore& store, const storage::FileStatus& part) {
  constexpr uint64_t kManyBytes = uint64_t{128} << 10;
  return part.size_bytes >= kManyBytes && InFile(part.path, [&] {
           return parquet::ColumnBytes(*store.Open(part.path), "add") >= kManyBytes;
         });
}

void ReadCheckpoint(const table::Io& io, const std::string& location,
                    std::vector<storage::FileStatus> parts, DeltaSnapshot& snapshot) {
  const size_t own_parts = parts.size();
  for (size_t i = 0; i < parts.size(); ++i) {
    const storage::FileStatus part = parts[i];
    int64_t visited = 0;
    const auto visit = [&](const std::string& kind, Json& action) {
      ++visited;
      if (kind != "sidecar" || i >= own_parts)
        return snapshot.Apply(location, kind, std::move(action));
      storage::FileStatus& sidecar = parts.emplace_back();
      sidecar.path = SidecarPath(location, action);
      sidecar.size_bytes = GetOptional<int64_t>(action, "sizeInBytes").value_or(0);
    };
    if (!part.path.ends_with(".parquet")) {
      ReadActions(io, part.path, visit);
      continue;
    }
    snapshot.checkpoint_paths.push_back(part.path);
    if (!HasManyAdds(*io.store, part)) {
      ReadSelectedActions(io, part.path, {.skipped_columns = {"remove"}}, visit);
      continue;
    }
    const int64_t count =
        ReadSelectedActions(io, part.path, {.skipped_columns = {"add", "remove"}}, visit);
    snapshot.files.Defer(io, location, part.path, count - visited);
  }
}

}  // namespace

std::string StateOf(const Json& transaction) {
  const auto number = Get<int64_t>(transaction, "version");
  return number == 0 ? "" : std::to_string(number);
}

std::string DeltaSnapshot::State() const {
  const auto found = transactions.find(kStateApplication);
  return found == transactions.end() ? "" : StateOf(*found->second);
}

void DeltaSnapshot::Apply(const std::string& location, const std::string& kind, Json action) {
  const auto shared = std::make_shared<const Json>(std::move(action));
  if (kind == "add" || kind == "remove") {
    files.Apply(location, kind == "add", shared);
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

void Replay(const table::Io& io, const std::string& location, const DeltaLog& log, int64_t version,
            DeltaSnapshot& snapshot) {
  DeltaLog::Segment segment = log.SegmentFor(
      version, snapshot.version >= 0 ? std::optional(snapshot.version) : std::nullopt);
  ReadCheckpoint(io, location, std::move(segment.checkpoint), snapshot);
  size_t position = 0;
  for (const std::string& path : segment.commits) {
    storage::PrefetchFrom(*io.store, segment.commits, position++);
    // Add actions are applied last, so a file stays if one commit both removes and adds it.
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
