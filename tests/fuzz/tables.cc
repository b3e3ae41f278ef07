// Fuzzes the Iceberg and Delta readers. The input's first byte picks a metadata or delete file of a
// fixture table, and the rest replaces that file. The target then does everything that a statement
// could do with the table.

#include "base/time.h"
#include "cdc/state/state.h"
#include "format/delta/delta.h"
#include "format/iceberg/iceberg.h"
#include "format/table/history/change_plan.h"
#include "format/table/history/retention.h"
#include "format/table/history/versions.h"
#include "fuzz/targets.h"
#include "support/fixture.h"
#include "support/no_engine.h"
#include "support/stored_numbers.h"

namespace tarn::fuzz {
namespace {

using Files = std::vector<std::pair<std::string, std::string>>;
using table::Table;

struct AnyPointer final : table::MetadataPointer {
  std::optional<std::string> Current() override { return std::nullopt; }
  table::CommitOutcome Swap(const std::optional<std::string>&, const std::string&) override {
    return table::CommitOutcome::kDone;
  }
};

Files FilesOf(const char* format) {
  const auto store = test::LoadFixture("0.1");
  Files files;
  for (const storage::FileStatus& entry :
       store->ListFiles(Format("{}/{}", test::kFixtureRoot, format))) {
    if (entry.path.ends_with(".parquet")) continue;
    const std::string bytes = store->ReadWhole(entry.path);
    // Avro is decompressed, or a changed byte would only ever break the compression.
    files.emplace_back(entry.path,
                       entry.path.ends_with(".avro") ? test::Uncompressed(bytes) : bytes);
  }
  return files;
}

Seeds SeedsOf(const Files& files) {
  Seeds seeds;
  for (const auto& [path, bytes] : files) seeds.push_back(static_cast<char>(seeds.size()) + bytes);
  return seeds;
}

void ReadVersion(const Table& table, const table::Version& version) {
  Succeeds([&] { table::StateAt(table, version); });
  Succeeds([&] { table.Measure(version); });
  Succeeds([&] { table.history().DeleteFiles(version); });
  Succeeds([&] {
    const table::Schema& schema = table.history().SchemaOf(version);
    for (const table::Field& field : schema.fields) {
      const bool is_int = field.type.id == table::TypeId::kInt;
      table.Files(version, schema,
                  is_int ? table::Predicate{table::Predicate::Op::kLessOrEqual, field.id, Int128{1}}
                         : table::Predicate());
      if (!is_int) break;
    }
    for (const table::LiveFilePtr& file : table.Files(version, schema, {})) file->ReadLive();
  });
}

void Commit(const Table& table, storage::ObjectStore& store) {
  table::PendingFiles pending(store);
  table::Change change{.operation = "DELETE"};
  for (const table::LiveFilePtr& file : table::CurrentFiles(table, table.schema())) {
    table::DataFile copy = *file;
    copy.path += "-copy";
    if (file->spec == table.spec()) change.files.added.push_back(copy);
    change.files.removed.empty()
        ? change.files.removed.push_back(file)
        : change.files.deleted.push_back({file, table::Positions::Below(1)});
  }
  table.committer().Commit(change, pending);
}

void Exercise(const Table& table, storage::ObjectStore& store) {
  Succeeds([&] { table.description(); });
  Succeeds([&] { table::PlanExpiry(table, NowMillis(), {}); });
  Succeeds([&] { table.history().Paths(table.history().versions()); });
  Succeeds([&] { table::PlanChanges(table, {}); });
  Succeeds([&] { cdc::LoadState(store, table); });
  for (const table::Version& version : table.history().versions()) ReadVersion(table, version);
  Commit(table, store);
}

// Replaces one of `files` as `bytes` say, and calls `use` with the folder of that file's table.
template <typename Use>
void WithChangedFile(const Files& files, std::string_view bytes, const Use& use) {
  if (bytes.empty()) return;
  const std::string& changed = files[static_cast<uint8_t>(bytes[0]) % files.size()].first;
  size_t end = 0;
  for (int level = 0; level < 3; ++level) end = changed.find('/', end + 1);
  const std::string folder = changed.substr(0, end);
  const auto store = std::make_shared<test::MemoryStore>();
  for (const auto& [path, own] : files) {
    if (path.starts_with(folder)) store->Replace(path, path == changed ? bytes.substr(1) : own);
  }
  Succeeds([&] { use(table::Io{store, std::make_shared<test::NoEngine>()}, folder); });
}

}  // namespace

void Iceberg(std::string_view bytes) {
  static const Files kFiles = FilesOf("iceberg");
  WithChangedFile(kFiles, bytes, [](const table::Io& io, const std::string& folder) {
    std::string newest;
    for (const storage::FileStatus& entry : io.store->List(folder + "/metadata")) {
      if (entry.path.ends_with(".json")) newest = entry.path;
    }
    const iceberg::MetadataFile stored = iceberg::ReadMetadataFile(*io.store, newest);
    Succeeds([&] { iceberg::LoadView(stored, "lake"); });
    const auto publisher = iceberg::MakePointerPublisher(io.store, std::make_shared<AnyPointer>());
    Exercise(*iceberg::Load({io, publisher, "t"}, stored), *io.store);
  });
}

void Delta(std::string_view bytes) {
  static const Files kFiles = FilesOf("delta");
  WithChangedFile(kFiles, bytes, [](const table::Io& io, const std::string& folder) {
    if (const table::TablePtr table = delta::Open({io, "t", folder})) Exercise(*table, *io.store);
  });
}

Seeds IcebergSeeds() { return SeedsOf(FilesOf("iceberg")); }
Seeds DeltaSeeds() { return SeedsOf(FilesOf("delta")); }

}  // namespace tarn::fuzz
