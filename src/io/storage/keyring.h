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

// The S3 settings and credentials that catalogs have supplied, by folder. A path uses the grant of
// its nearest enclosing folder, or else the AWS SDK's usual configuration. A keyring is kept only
// in memory. Thread-safe.
class Keyring {
 public:
  // Iceberg's FileIO properties, such as "s3.endpoint".
  using Settings = std::map<std::string, std::string>;

  // The settings and credentials that one catalog supplies for one folder.
  struct Grant {
    std::string catalog;
    Settings settings;            // The keyring keeps only the settings that concern S3.
    std::function<void()> renew;  // Adds the grant again, with fresh keys. May be null.
  };

  // Adds the grant that comes from a catalog's own options, which no other catalog can replace.
  // `grant.renew` is called when the folder is first used, so the secrets need not be read until
  // then.
  void AddDeferred(std::string_view folder, Grant grant);

  // Adds the grant for a table's folder. Fails if another catalog has an overlapping folder at a
  // different endpoint, since a path does not say which endpoint it means.
  void Add(std::string_view folder, Grant grant);

  // Adds a grant for files of a table that lie outside the table's folder. Other tables may have
  // files there too, so the grant lasts only as long as `table`, and grants from Add and
  // AddDeferred take precedence. Returns false, and adds nothing, if another catalog has an
  // overlapping folder at a different endpoint.
  bool AddTemporary(std::string_view folder, Grant grant, const std::shared_ptr<const void>& table);

  // Removes all the grants of a catalog.
  void Forget(const std::string& catalog);

  // The settings for a request on `path`. Keys that are about to expire are renewed first.
  http::S3Access AccessTo(std::string_view path);
  // Renews the keys for `path` after S3 has rejected `refused`, unless another thread already has.
  // Returns false if there are no different keys to try.
  bool Renew(std::string_view path, const http::S3Keys& refused);

  // The settings, by folder, that another process must Add to reach everything under `folder`.
  std::map<std::string, Settings> Export(std::string_view folder);

 private:
  // A grant as the keyring stores it.
  struct StoredGrant : Grant {
    int64_t renew_at_ms = INT64_MAX;
    bool is_configured = false;  // The grant comes from the catalog's own options.
  };

  // A grant that lasts as long as `table`.
  struct TemporaryGrant {
    std::string folder;
    StoredGrant grant;
    std::weak_ptr<const void> table;
  };

  static StoredGrant ToStoredGrant(Grant grant);
  // The grant that applies to `path`, or an empty grant.
  StoredGrant Find(std::string_view path);
  // Another catalog whose grant overlaps `folder` at a different endpoint than `grant` has, if
  // there is one. The caller holds `mutex_`.
  std::optional<std::string> ConflictingCatalog(const std::string& folder,
                                                const Grant& grant) const;

  std::mutex mutex_;
  std::map<std::string, StoredGrant, std::less<>> grants_;  // By folder, in PlainS3Path form.
  std::vector<TemporaryGrant> temporary_grants_;
  // Held during a renewal, which itself takes `mutex_` to add the grant.
  std::mutex renewal_mutex_;
};

// Fails if a setting has a value that cannot be honoured.
http::S3Access ToS3Access(const Keyring::Settings& settings);

}  // namespace tarn::storage
