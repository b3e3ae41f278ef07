#include "io/storage/keyring.h"

#include "base/error.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/time.h"
#include "io/storage/path.h"

namespace tarn::storage {
namespace {

std::string ValueOf(const Keyring::Settings& settings, const char* key) {
  const auto found = settings.find(key);
  return found == settings.end() ? "" : found->second;
}

http::S3Encryption EncryptionOf(const Keyring::Settings& settings) {
  using enum http::S3Encryption::Type;
  static const std::map<std::string, http::S3Encryption::Type> kTypes = {
      {"", kBucketDefault}, {"none", kBucketDefault}, {"s3", kS3},
      {"kms", kKms},        {"dsse-kms", kDoubleKms}, {"custom", kCustomerKey}};
  const std::string name = ValueOf(settings, "s3.sse.type");
  const auto type = kTypes.find(Lower(name));
  if (type == kTypes.end()) {
    Fail(sqlstate::kBadParameter,
         "The 's3.sse.type' cannot be '{}'. It takes 'none', 's3', 'kms', 'dsse-kms' or 'custom'.",
         Excerpt(name));
  }
  http::S3Encryption encryption{.type = type->second, .key = ValueOf(settings, "s3.sse.key")};
  if (HasControlCharacter(encryption.key))
    Fail(sqlstate::kBadParameter, "The 's3.sse.key' holds a control character");
  if (encryption.type == kCustomerKey && encryption.key.empty())
    Fail(sqlstate::kBadParameter, "The 's3.sse.type' = 'custom' needs an 's3.sse.key'");
  return encryption;
}

bool Overlap(const std::string& a, const std::string& b) { return Beneath(a, b) || Beneath(b, a); }

// Whether two grants come from different catalogs and name different endpoints.
bool HaveConflictingEndpoints(const Keyring::Grant& a, const Keyring::Grant& b) {
  const auto endpoint = [](const Keyring::Grant& grant) {
    return JoinPath(ValueOf(grant.settings, "s3.endpoint"), "");
  };
  return a.catalog != b.catalog && endpoint(a) != endpoint(b);
}

}  // namespace

http::S3Access ToS3Access(const Keyring::Settings& settings) {
  http::S3Access access{
      .endpoint = ValueOf(settings, "s3.endpoint"),
      .region = ValueOf(settings, "client.region"),
      .keys = {.id = ValueOf(settings, "s3.access-key-id"),
               .secret = ValueOf(settings, "s3.secret-access-key"),
               .token = ValueOf(settings, "s3.session-token")},
      .encryption = EncryptionOf(settings),
      .may_delete = !EqualsFolded(ValueOf(settings, "s3.delete-enabled"), "false")};
  if (access.region.empty()) access.region = ValueOf(settings, "s3.region");
  if (const std::string style = ValueOf(settings, "s3.path-style-access"); !style.empty())
    access.is_path_style = EqualsFolded(style, "true");
  return access;
}

Keyring::StoredGrant Keyring::ToStoredGrant(Grant grant) {
  StoredGrant stored{std::move(grant)};
  std::erase_if(stored.settings, [](const auto& setting) {
    return !setting.first.starts_with("s3.") && setting.first != "client.region";
  });
  if (const auto end_ms =
          ParseInteger(ValueOf(stored.settings, "s3.session-token-expires-at-ms"))) {
    const int64_t now_ms = NowMillis();
    // Renew after three quarters of the remaining lifetime. The minimum delay is in case the
    // catalog's clock differs from this machine's.
    constexpr int64_t kMinDelayMs = 1'000;
    stored.renew_at_ms =
        now_ms + std::max((std::max(*end_ms, now_ms) - now_ms) / 4 * 3, kMinDelayMs);
  }
  return stored;
}

std::optional<std::string> Keyring::ConflictingCatalog(const std::string& folder,
                                                       const Grant& grant) const {
  // A grant overlaps the folder if it is for an ancestor, the folder itself or a descendant.
  for (std::string_view parent = Parent(folder); !parent.empty(); parent = Parent(parent)) {
    const auto found = grants_.find(parent);
    if (found != grants_.end() && HaveConflictingEndpoints(found->second, grant))
      return found->second.catalog;
  }
  for (auto other = grants_.lower_bound(folder);
       other != grants_.end() && other->first.starts_with(folder); ++other) {
    if (Beneath(other->first, folder) && HaveConflictingEndpoints(other->second, grant))
      return other->second.catalog;
  }
  for (const TemporaryGrant& temporary : temporary_grants_) {
    if (!temporary.table.expired() && Overlap(temporary.folder, folder) &&
        HaveConflictingEndpoints(temporary.grant, grant))
      return temporary.grant.catalog;
  }
  return std::nullopt;
}

void Keyring::AddDeferred(std::string_view folder, Grant grant) {
  if (!IsS3(folder)) return;
  const std::string plain = PlainS3Path(folder);
  StoredGrant stored = ToStoredGrant(std::move(grant));
  stored.renew_at_ms = 0;
  stored.is_configured = true;
  const std::scoped_lock lock(mutex_);
  std::erase_if(grants_, [&](const auto& old) {
    return !old.second.is_configured && Overlap(old.first, plain) &&
           HaveConflictingEndpoints(old.second, stored);
  });
  grants_[plain] = std::move(stored);
}

void Keyring::Add(std::string_view folder, Grant grant) {
  if (!IsS3(folder)) return;
  const std::string plain = PlainS3Path(folder);
  StoredGrant stored = ToStoredGrant(std::move(grant));
  const std::scoped_lock lock(mutex_);
  const auto old = grants_.find(plain);
  const bool is_same_catalog = old != grants_.end() && old->second.catalog == stored.catalog;
  stored.is_configured = is_same_catalog && old->second.is_configured;
  if (stored.settings.empty() && !stored.is_configured) {
    if (is_same_catalog) grants_.erase(old);
    return;
  }
  if (const auto conflicting =
          stored.is_configured ? std::nullopt : ConflictingCatalog(plain, stored)) {
    Fail(sqlstate::kBadState,
         "The catalogs {} and {} have '{}' at different endpoints, and their files cannot be told "
         "apart. Keep them in different warehouses.",
         stored.catalog, *conflicting, folder);
  }
  if (is_same_catalog || old == grants_.end() || !old->second.is_configured)
    grants_[plain] = std::move(stored);
}

bool Keyring::AddTemporary(std::string_view folder, Grant grant,
                           const std::shared_ptr<const void>& table) {
  if (!IsS3(folder)) return true;
  TemporaryGrant temporary{
      .folder = PlainS3Path(folder), .grant = ToStoredGrant(std::move(grant)), .table = table};
  if (temporary.grant.settings.empty()) return true;
  // The weak pointers are compared without locking them. A locked pointer could become the last
  // owner of its table, and then destroy the table while the mutex is held.
  const auto is_obsolete = [&](const TemporaryGrant& old) {
    const bool is_same_table = !old.table.owner_before(table) && !table.owner_before(old.table);
    return old.table.expired() || (is_same_table && old.folder == temporary.folder);
  };
  const std::scoped_lock lock(mutex_);
  std::erase_if(temporary_grants_, is_obsolete);
  if (ConflictingCatalog(temporary.folder, temporary.grant)) return false;
  temporary_grants_.push_back(std::move(temporary));
  return true;
}

void Keyring::Forget(const std::string& catalog) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(grants_, [&](const auto& grant) { return grant.second.catalog == catalog; });
  std::erase_if(temporary_grants_, [&](const TemporaryGrant& temporary) {
    return temporary.grant.catalog == catalog;
  });
}

Keyring::StoredGrant Keyring::Find(std::string_view path) {
  const std::string plain = PlainS3Path(path);
  const std::scoped_lock lock(mutex_);
  for (std::string_view folder = plain; !folder.empty(); folder = Parent(folder)) {
    if (const auto found = grants_.find(folder); found != grants_.end()) return found->second;
  }
  const TemporaryGrant* best = nullptr;
  for (const TemporaryGrant& temporary : temporary_grants_) {
    if (!temporary.table.expired() && Beneath(plain, temporary.folder) &&
        (best == nullptr || temporary.folder.size() >= best->folder.size())) {
      best = &temporary;
    }
  }
  return best != nullptr ? best->grant : StoredGrant();
}

http::S3Access Keyring::AccessTo(std::string_view path) {
  const auto is_due = [](const StoredGrant& grant) {
    return grant.renew && grant.renew_at_ms <= NowMillis();
  };
  if (const StoredGrant grant = Find(path); !is_due(grant)) return ToS3Access(grant.settings);
  const std::scoped_lock lock(renewal_mutex_);
  if (const StoredGrant grant = Find(path); is_due(grant)) grant.renew();
  return ToS3Access(Find(path).settings);
}

bool Keyring::Renew(std::string_view path, const http::S3Keys& refused) {
  const auto has_new_keys = [&] {
    const http::S3Keys keys = ToS3Access(Find(path).settings).keys;
    return keys.id != refused.id || keys.token != refused.token;
  };
  const std::scoped_lock lock(renewal_mutex_);
  if (const StoredGrant grant = Find(path); grant.renew && !has_new_keys()) grant.renew();
  return has_new_keys();
}

std::map<std::string, Keyring::Settings> Keyring::Export(std::string_view folder) {
  if (!IsS3(folder)) return {};
  AccessTo(folder);
  const std::string plain = PlainS3Path(folder);
  std::map<std::string, Settings> exported = {{plain, Find(plain).settings}};
  const std::scoped_lock lock(mutex_);
  for (const auto& [path, grant] : grants_) {
    if (Beneath(path, plain)) exported[path] = grant.settings;
  }
  return exported;
}

}  // namespace tarn::storage
