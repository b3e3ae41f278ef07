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
  http::S3Encryption encryption{type->second, ValueOf(settings, "s3.sse.key")};
  if (HasControlCharacter(encryption.key))
    Fail(sqlstate::kBadParameter, "The 's3.sse.key' holds a control character");
  if (encryption.type == kCustomerKey && encryption.key.empty())
    Fail(sqlstate::kBadParameter, "The 's3.sse.type' = 'custom' needs an 's3.sse.key'");
  return encryption;
}

bool Overlap(const std::string& a, const std::string& b) { return Beneath(a, b) || Beneath(b, a); }

bool AreRivals(const Keyring::Grant& a, const Keyring::Grant& b) {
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
      .keys = {ValueOf(settings, "s3.access-key-id"), ValueOf(settings, "s3.secret-access-key"),
               ValueOf(settings, "s3.session-token")},
      .encryption = EncryptionOf(settings),
      .may_delete = !EqualsFolded(ValueOf(settings, "s3.delete-enabled"), "false")};
  if (access.region.empty()) access.region = ValueOf(settings, "s3.region");
  if (const std::string style = ValueOf(settings, "s3.path-style-access"); !style.empty())
    access.is_path_style = EqualsFolded(style, "true");
  return access;
}

Keyring::Held Keyring::Hold(Grant grant) {
  Held held{std::move(grant)};
  std::erase_if(held.settings, [](const auto& setting) {
    return !setting.first.starts_with("s3.") && setting.first != "client.region";
  });
  if (const auto end_ms = ParseInteger(ValueOf(held.settings, "s3.session-token-expires-at-ms"))) {
    const int64_t now_ms = NowMillis();
    constexpr int64_t kLeastMs = 1'000;  // in case the clocks differ
    held.renew_at_ms = now_ms + std::max((std::max(*end_ms, now_ms) - now_ms) / 4 * 3, kLeastMs);
  }
  return held;
}

std::optional<std::string> Keyring::RivalFor(const std::string& folder, const Grant& grant) const {
  // The grants that overlap a folder are those of its parents, and those that start with its name.
  for (std::string_view parent = Parent(folder); !parent.empty(); parent = Parent(parent)) {
    const auto found = grants_.find(parent);
    if (found != grants_.end() && AreRivals(found->second, grant)) return found->second.catalog;
  }
  for (auto other = grants_.lower_bound(folder);
       other != grants_.end() && other->first.starts_with(folder); ++other) {
    if (Beneath(other->first, folder) && AreRivals(other->second, grant))
      return other->second.catalog;
  }
  for (const Loan& loan : loans_) {
    if (!loan.table.expired() && Overlap(loan.folder, folder) && AreRivals(loan.grant, grant))
      return loan.grant.catalog;
  }
  return std::nullopt;
}

void Keyring::AddDeferred(std::string_view folder, Grant grant) {
  if (!IsS3(folder)) return;
  const std::string plain = PlainS3Path(folder);
  Held held = Hold(std::move(grant));
  held.renew_at_ms = 0;
  held.is_configured = true;
  const std::scoped_lock lock(mutex_);
  std::erase_if(grants_, [&](const auto& old) {
    return !old.second.is_configured && Overlap(old.first, plain) && AreRivals(old.second, held);
  });
  grants_[plain] = std::move(held);
}

void Keyring::Add(std::string_view folder, Grant grant) {
  if (!IsS3(folder)) return;
  const std::string plain = PlainS3Path(folder);
  Held held = Hold(std::move(grant));
  const std::scoped_lock lock(mutex_);
  const auto old = grants_.find(plain);
  const bool is_ours = old != grants_.end() && old->second.catalog == held.catalog;
  held.is_configured = is_ours && old->second.is_configured;
  if (held.settings.empty() && !held.is_configured) {
    if (is_ours) grants_.erase(old);
    return;
  }
  if (const auto rival = held.is_configured ? std::nullopt : RivalFor(plain, held)) {
    Fail(sqlstate::kBadState,
         "The catalogs {} and {} have '{}' at different endpoints, and their files cannot be told "
         "apart. Keep them in different warehouses.",
         held.catalog, *rival, folder);
  }
  if (is_ours || old == grants_.end() || !old->second.is_configured)
    grants_[plain] = std::move(held);
}

bool Keyring::Lend(std::string_view folder, Grant grant, const std::shared_ptr<const void>& table) {
  if (!IsS3(folder)) return true;
  Loan loan{PlainS3Path(folder), Hold(std::move(grant)), table};
  if (loan.grant.settings.empty()) return true;
  // Compared without locking them, since the last owner of a table must not end it under the mutex.
  const auto is_obsolete = [&](const Loan& old) {
    const bool is_same_table = !old.table.owner_before(table) && !table.owner_before(old.table);
    return old.table.expired() || (is_same_table && old.folder == loan.folder);
  };
  const std::scoped_lock lock(mutex_);
  std::erase_if(loans_, is_obsolete);
  if (RivalFor(loan.folder, loan.grant)) return false;
  loans_.push_back(std::move(loan));
  return true;
}

void Keyring::Forget(const std::string& catalog) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(grants_, [&](const auto& grant) { return grant.second.catalog == catalog; });
  std::erase_if(loans_, [&](const Loan& loan) { return loan.grant.catalog == catalog; });
}

Keyring::Held Keyring::Find(std::string_view path) {
  const std::string plain = PlainS3Path(path);
  const std::scoped_lock lock(mutex_);
  for (std::string_view folder = plain; !folder.empty(); folder = Parent(folder)) {
    if (const auto found = grants_.find(folder); found != grants_.end()) return found->second;
  }
  const Loan* best = nullptr;
  for (const Loan& loan : loans_) {
    if (!loan.table.expired() && Beneath(plain, loan.folder) &&
        (best == nullptr || loan.folder.size() >= best->folder.size())) {
      best = &loan;
    }
  }
  return best != nullptr ? best->grant : Held();
}

http::S3Access Keyring::AccessTo(std::string_view path) {
  const auto is_due = [](const Held& grant) {
    return grant.renew && grant.renew_at_ms <= NowMillis();
  };
  if (const Held grant = Find(path); !is_due(grant)) return ToS3Access(grant.settings);
  const std::scoped_lock lock(renewing_);
  if (const Held grant = Find(path); is_due(grant)) grant.renew();
  return ToS3Access(Find(path).settings);
}

bool Keyring::Renew(std::string_view path, const http::S3Keys& refused) {
  const auto has_others = [&] {
    const http::S3Keys keys = ToS3Access(Find(path).settings).keys;
    return keys.id != refused.id || keys.token != refused.token;
  };
  const std::scoped_lock lock(renewing_);
  if (const Held grant = Find(path); grant.renew && !has_others()) grant.renew();
  return has_others();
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
