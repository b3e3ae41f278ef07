#include "api/sandbox/sandbox.h"

#include "engine/duck/io/file_system.h"

namespace tarn::api {
namespace {

// DuckDB offers each path to every file system, and this one takes none.
class Doorman final : public dd::FileSystem {
 public:
  explicit Doorman(std::shared_ptr<const storage::Fence> fence) : fence_(std::move(fence)) {}

  std::string GetName() const override { return "TarnDoorman"; }
  bool CanHandleFile(const std::string& path) override {
    fence_->CheckSpelling(path);
    return false;
  }

 private:
  const std::shared_ptr<const storage::Fence> fence_;
};

}  // namespace

void Confine(dd::DatabaseInstance& db, const std::vector<std::string>& folders,
             std::shared_ptr<const storage::Fence> fence) {
  for (const std::string& folder : folders)
    db.config.AddAllowedDirectory(catalog::AbsolutePath("folder", folder));
  db.config.AddAllowedDirectory(duck::kStorePrefix);  // which has a fence of its own
  // Clients can read settings, and DuckDB fills this one from HTTP_PROXY, password and all.
  db.config.options.http_proxy.clear();
  dd::Connection(db).Query("SET enable_external_access = false")->ThrowIfError();
  db.GetFileSystem().RegisterSubSystem(dd::make_uniq<Doorman>(std::move(fence)));
}

}  // namespace tarn::api
