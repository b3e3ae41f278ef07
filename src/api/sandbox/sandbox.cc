#include "api/sandbox/sandbox.h"

#include "engine/duck/io/file_system.h"

namespace tarn::api {
namespace {

// DuckDB offers each path to every file system, and this one takes none.
class SandboxFileSystem final : public dd::FileSystem {
 public:
  explicit SandboxFileSystem(std::shared_ptr<const storage::PathAllowList> allow_list)
      : allow_list_(std::move(allow_list)) {}

  std::string GetName() const override { return "TarnDoorman"; }
  bool CanHandleFile(const std::string& path) override {
    allow_list_->CheckSpelling(path);
    return false;
  }

 private:
  const std::shared_ptr<const storage::PathAllowList> allow_list_;
};

}  // namespace

void EnableSandbox(dd::DatabaseInstance& db, const std::vector<std::string>& folders,
                   std::shared_ptr<const storage::PathAllowList> allow_list) {
  for (const std::string& folder : folders)
    db.config.AddAllowedDirectory(catalog::AbsolutePath("folder", folder));
  db.config.AddAllowedDirectory(duck::kStorePrefix);  // which has a fence of its own
  // Clients can read settings, and DuckDB fills this one from HTTP_PROXY, password and all.
  db.config.options.http_proxy.clear();
  dd::Connection(db).Query("SET enable_external_access = false")->ThrowIfError();
  db.GetFileSystem().RegisterSubSystem(dd::make_uniq<SandboxFileSystem>(std::move(allow_list)));
}

}  // namespace tarn::api
