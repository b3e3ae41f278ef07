#include "support/fixture.h"

#include "io/storage/local/store.h"
#include "support/places.h"

namespace tarn::test {

std::filesystem::path FixtureFolder(const std::string& version) {
  return SourceRoot() / "tests/fixtures" / version;
}

std::shared_ptr<MemoryStore> LoadFixture(const std::string& version) {
  const std::string folder = FixtureFolder(version) / "files";
  const auto disk = storage::MakeLocalStore();
  const auto store = std::make_shared<MemoryStore>();
  for (const storage::FileStatus& file : disk->ListFiles(folder)) {
    store->Put(kFixtureRoot + file.path.substr(folder.size()), disk->ReadWhole(file.path),
               kFixtureTimeMs);
  }
  return store;
}

}  // namespace tarn::test
