// Fuzzes the Parquet footer code. A readable footer must stay readable after its schema is edited.

#include "encoding/parquet/footer.h"

#include "encoding/parquet/bounds.h"
#include "fuzz/targets.h"
#include "support/fixture.h"

namespace tarn::fuzz {
namespace {

constexpr size_t kTrailerBytes = 8;

bool EditEveryNode(parquet::Node& node) {
  if (node.is_variant()) node.SetVariant(false);
  node.SetName(node.name() + (node.is_list() || node.is_required() ? "!" : ""));
  for (parquet::Node& child : node.children) EditEveryNode(child);
  return true;
}

}  // namespace

void Footer(std::string_view bytes) {
  std::string file(bytes);
  AppendLittle(file, static_cast<uint32_t>(bytes.size()));
  file += "PAR1";
  std::unique_ptr<storage::ReadableFile> edited;
  Succeeds([&] {
    edited = parquet::WithFooter(test::MemoryStore::FileOf(file), [](std::string& stored) {
      return parquet::EditSchema(stored, EditEveryNode);
    });
  });
  std::string footer(bytes);
  Succeeds([&] { parquet::DropUnsoundBounds(footer); });
  Succeeds([&] { parquet::CheckRowCount(bytes, 1); });
  Succeeds([&] { parquet::ColumnBytes(*test::MemoryStore::FileOf(file), "id"); });
  if (!Succeeds([&] { parquet::ReadSchema(file); })) return;
  if (!edited || !Succeeds([&] { parquet::ReadSchema(edited->Read(0, edited->size())); }))
    std::abort();
}

Seeds FooterSeeds() {
  const auto store = test::LoadFixture("0.1");
  Seeds seeds;
  for (const storage::FileStatus& entry : store->ListFiles(test::kFixtureRoot)) {
    if (!entry.path.ends_with(".parquet")) continue;
    const std::string file = store->ReadWhole(entry.path);
    const size_t end = file.size() - kTrailerBytes;
    const size_t size = ByteReader(std::string_view(file).substr(end)).Little<uint32_t>();
    seeds.push_back(file.substr(end - size, size));
  }
  return seeds;
}

}  // namespace tarn::fuzz
