#include "catalog/rest/tables.h"

#include "base/ids.h"
#include "catalog/path_tables.h"
#include "io/storage/keyring.h"
#include "io/storage/path.h"

namespace tarn::catalog::rest {
namespace {

std::string LocationOf(const Json& reply) {
  return Get<std::string>(Member(reply, "metadata"), "location");
}

// Overrides `settings` with `newer`. A new access key also discards the old key's session token.
void Overlay(table::Properties& settings, const table::Properties& newer) {
  if (newer.contains("s3.access-key-id")) {
    settings.erase("s3.session-token");
    settings.erase("s3.session-token-expires-at-ms");
  }
  for (const auto& [key, value] : newer) settings[key] = value;
}

}  // namespace

iceberg::MetadataFile StoredOf(Json reply) {
  Member(reply, "metadata");
  return {GetOptional<std::string>(reply, "metadata-location").value_or(""),
          std::move(reply["metadata"])};
}

Call DropCall(const TableName& name, bool purges) {
  return {.method = "DELETE",
          .route = kTable,
          .name = name,
          .query = Format("purgeRequested={}", purges)};
}

// The catalog as one loaded table sees it. Credentials for the table's files outside its folder
// last as long as this object.
class RestTables::TableClient final : public iceberg::RestTableService,
                                      public std::enable_shared_from_this<TableClient> {
 public:
  TableClient(std::shared_ptr<RestTables> tables, TableName name)
      : tables_(std::move(tables)), name_(std::move(name)) {}

  // Builds the table's registration from the reply with which the table was loaded or staged.
  iceberg::IcebergRegistration Register(const Json& reply, const std::string& display_name) {
    token_ = StringMap(reply, "config")["token"];
    iceberg::IcebergRegistration registration{
        tables_->io_, iceberg::MakeServicePublisher(shared_from_this()), display_name};
    if (const std::scoped_lock lock(mutex_); !foreign_folder_.empty()) {
      registration.read_only_reason =
          Format("{} writes its files to '{}', which another catalog has at another endpoint",
                 display_name, foreign_folder_);
    }
    return registration;
  }

  void NoteForeignFolder(const std::string& folder) {
    const std::scoped_lock lock(mutex_);
    foreign_folder_ = folder;
  }

  void NoteStaged(const Json& reply) {
    const std::scoped_lock lock(mutex_);
    staged_uuid_ = Get<std::string>(Member(reply, "metadata"), "table-uuid");
  }

  std::string StagedUuid() override {
    const std::scoped_lock lock(mutex_);
    return staged_uuid_;
  }

  std::optional<iceberg::MetadataFile> Load() override {
    std::optional<Json> reply = tables_->Open({"GET", kTable, name_}, shared_from_this());
    return reply ? std::optional(StoredOf(std::move(*reply))) : std::nullopt;
  }

  bool Drop() override { return tables_->client_->Send(DropCall(name_, false)).is_ok(); }

  Answer Commit(const Json& request) override {
    const Call call{
        .method = "POST", .route = kTable, .name = name_, .body = request, .token = token_};
    http::HttpReply reply = tables_->client_->Send(call);
    if (reply.is_ok()) return {table::CommitOutcome::kDone, std::move(reply.body)};
    if (reply.status == 404 || reply.status == 409) return {table::CommitOutcome::kConflict};
    if (reply.was_sent && reply.is_ambiguous())
      return {table::CommitOutcome::kUnknown, tables_->client_->Describe(reply)};
    tables_->client_->FailReply(call, reply);
  }

 private:
  const std::shared_ptr<RestTables> tables_;
  const TableName name_;
  std::string token_;
  std::mutex mutex_;
  std::string foreign_folder_;
  std::string staged_uuid_;
};

table::TablePtr RestTables::Load(const TableName& name, const std::string& display_name) {
  const auto service = std::make_shared<TableClient>(shared_from_this(), name);
  std::optional<Json> reply = Open({"GET", kTable, name}, service);
  if (!reply) return nullptr;
  if (StringMap(*reply, "config")["scan-planning-mode"] == "server") {
    Fail(sqlstate::kUnsupported,
         "The catalog of {} insists on planning its scans, which is not supported", display_name);
  }
  RecordLocation(LocationOf(*reply));
  const iceberg::IcebergRegistration registration = service->Register(*reply, display_name);
  return iceberg::Load(registration, StoredOf(std::move(*reply)));
}

table::TablePtr RestTables::Stage(const TableName& name, const std::string& display_name,
                                  const table::NewTable& definition) {
  Call call{.method = "POST",
            .route = kTables,
            .name = name,
            .body = iceberg::StageRequest(definition),
            .is_idempotent = true};
  call.body["name"] = name.name;
  const auto service = std::make_shared<TableClient>(shared_from_this(), name);
  const auto stage = [&] {
    std::optional<Json> reply = Open(call, service);
    if (!reply) FailChanged(display_name);
    if (!definition.location) RecordLocation(LocationOf(*reply));
    return std::move(*reply);
  };
  Json reply = stage();
  const std::string location = LocationOf(reply);
  const std::string folder = FolderName(name.name);
  if (definition.location) {
    CheckEmpty(*io_.store, location);
  } else if ((storage::FileName(location) == name.name && folder != name.name) ||
             !io_.store->ListFiles(location).empty()) {
    // A server may give out the folder of a table that was renamed or dropped.
    call.body["location"] =
        storage::JoinPath(storage::Parent(location), folder + "-" + RandomUuid().substr(0, 8));
    reply = stage();
  }
  const iceberg::IcebergRegistration registration = service->Register(reply, display_name);
  return iceberg::Stage(registration, StoredOf(std::move(reply)), definition);
}

std::optional<Json> RestTables::Open(const Call& call,
                                     const std::shared_ptr<TableClient>& service) {
  std::optional<Json> reply = client_->Fetch(call);
  if (reply && call.method == "POST") service->NoteStaged(*reply);
  if (reply) AddCredentials(call, *reply, service);
  return reply;
}

// Renews the credentials of a table that is staged but not committed. Staging the table again is
// the last resort, since a server may then replace the staged table with another.
void RestTables::RenewStaged(const Call& call, Json reply,
                             const std::shared_ptr<TableClient>& service) {
  const Call ask{"GET", std::string(kTable) + "/credentials", call.name};
  const http::HttpReply answer =
      client_->Supports(ask.method, ask.route) ? client_->Send(ask) : http::HttpReply();
  const Json keys = answer.is_ok() ? client_->Read(ask, answer) : Json::object();
  if (ArrayMember(keys, "storage-credentials").empty()) {
    Call again = call;
    again.body["location"] = LocationOf(reply);
    Open(again, service);
    return;
  }
  reply["storage-credentials"] = keys.at("storage-credentials");
  AddCredentials(call, reply, service);
}

void RestTables::AddCredentials(const Call& call, const Json& reply,
                                const std::shared_ptr<TableClient>& service) {
  const std::string location = LocationOf(reply);
  const std::vector<std::string> write_paths = iceberg::WritePaths(Member(reply, "metadata"));
  std::set<std::string> folders(write_paths.begin(), write_paths.end());
  folders.insert(location);
  // The map is sorted, so a longer prefix is applied after the shorter prefix that it overrides.
  std::map<std::string, table::Properties> by_prefix = {{"", StringMap(reply, "config")}};
  for (const Json& credential : ArrayMember(reply, "storage-credentials")) {
    const auto prefix = Get<std::string>(credential, "prefix");
    Overlay(by_prefix[prefix], StringMap(credential, "config"));
    if (!location.starts_with(prefix)) folders.insert(prefix);
  }
  client_->Hide(by_prefix[""]["token"]);

  const auto renew = [tables = weak_from_this(), table = std::weak_ptr(service), call,
                      staged = call.method == "POST" ? reply : Json()] {
    const auto self = tables.lock();
    const auto in_use = table.lock();
    // A staged table may have been committed since.
    if (self && !self->Open({"GET", kTable, call.name}, in_use) && in_use && !staged.is_null())
      self->RenewStaged(call, staged, in_use);
  };
  for (const std::string& folder : folders) {
    storage::Keyring::Grant grant{catalog_, client_->settings(), renew};
    for (const auto& [prefix, config] : by_prefix) {
      if ((folder + "/").starts_with(prefix)) Overlay(grant.settings, config);
    }
    // The catalog's own option wins here, so that a user who maintains the tables can overrule the
    // server.
    if (const auto own = client_->options().find("s3.delete-enabled");
        own != client_->options().end())
      grant.settings[own->first] = own->second;
    if (storage::Beneath(folder, location)) {
      io_.keyring->Add(folder, std::move(grant));
    } else if (service && !io_.keyring->AddTemporary(folder, std::move(grant), service) &&
               std::ranges::count(write_paths, folder) > 0) {
      service->NoteForeignFolder(folder);
    }
  }
}

void RestTables::RecordLocation(const std::string& location) {
  const std::scoped_lock lock(mutex_);
  locations_.insert(location);
}

std::set<std::string> RestTables::locations() {
  const std::scoped_lock lock(mutex_);
  return locations_;
}

}  // namespace tarn::catalog::rest
