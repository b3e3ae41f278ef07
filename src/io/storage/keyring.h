#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "io/http/network.h"

namespace tarn::storage {

// How to reach the folders for which a catalog has given settings or keys. Anywhere else the AWS
// SDK's usual ones apply. It is kept only in memory. Thread-safe.
class Keyring {
 public:
  // Iceberg's properties, as in "s3.endpoint".
  using Settings = std::map<std::string, std::string>;

  // What one catalog gives for one folder.
  struct Grant {
    std::string catalog;
    Settings settings;            // of which only those that concern S3 are kept
    std::function<void()> renew;  // may be null; it adds the grant again, with fresh keys
  };

  // Gives the grant of a catalog's own options, which no other catalog can replace. `grant.renew`
  // is called when the folder is first used, so its secrets need not be read before.
  void AddDeferred(std::string_view folder, Grant grant);

  // Gives the grant for the folder of a table. It fails if another catalog has that folder at
  // another endpoint, since a path does not say which of the two it means.
  void Add(std::string_view folder, Grant grant);

  // Gives a grant for files of a table that lie outside its folder. Others may have files there
  // too, so the grant lasts only while `table` does, and yields to those above. False, and nothing
  // is added, if another catalog has the folder at another endpoint.
  bool Lend(std::string_view folder, Grant grant, const std::shared_ptr<const void>& table);

  // Removes all the grants of a catalog.
  void Forget(const std::string& catalog);

  // Keys that are about to expire are renewed first.
  http::S3Access AccessTo(std::string_view path);
  // After `refused` were turned down. False if there are no others to try.
  bool Renew(std::string_view path, const http::S3Keys& refused);

  // What another process would have to Add to reach all that lies under `folder`.
  std::map<std::string, Settings> Export(std::string_view folder);

 private:
  struct Held : Grant {
    int64_t renew_at_ms = INT64_MAX;
    bool is_configured = false;
  };

  struct Loan {
    std::string folder;
    Held grant;
    std::weak_ptr<const void> table;
  };

  static Held Hold(Grant grant);
  Held Find(std::string_view path);
  // The catalog whose grant overlaps `folder` at another endpoint. The caller holds the mutex.
  std::optional<std::string> RivalFor(const std::string& folder, const Grant& grant) const;

  std::mutex mutex_;
  std::map<std::string, Held, std::less<>> grants_;
  std::vector<Loan> loans_;
  std::mutex renewing_;
};

// Fails if a setting has a value that cannot be honoured.
http::S3Access ToS3Access(const Keyring::Settings& settings);

}  // namespace tarn::storage
