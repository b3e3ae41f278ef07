#include "api/sandbox/sandbox.h"

#include "engine/duck/io/file_system.h"

namespace tarn::api {
namespace {

// Checks every path that DuckDB uses. DuckDB asks each file system whether it handles a path, and
// this file system either fails or declines.
class SandboxFileSystem final : public dd::FileSystem {
 public:
  explicit SandboxFileSystem(std::shared_ptr<const storage::PathAllowList> allow_list)
      : allow_list_(std::move(allow_list)) {}

  std::string GetName() const override { return "TarnSandbox"; }
  bool CanHandleFile(const std::string& path) override {
    allow_list_->CheckLexically(path);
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
  // Tarn's object store checks these paths against the allow list itself.
  db.config.AddAllowedDirectory(duck::kStorePrefix);
  // Clients can read settings, and DuckDB fills this setting from HTTP_PROXY, including any
  // password.
  db.config.options.http_proxy.clear();
  dd::Connection(db).Query("SET enable_external_access = false")->ThrowIfError();
  db.GetFileSystem().RegisterSubSystem(dd::make_uniq<SandboxFileSystem>(std::move(allow_list)));
}

}  // namespace tarn::api
