#include "catalog/rest/rest_catalog.h"

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "catalog/rest/tables.h"
#include "io/storage/path.h"

namespace tarn::catalog::rest {
namespace {

constexpr const char* kNamespaces = "/namespaces";
constexpr const char* kNamespace = "/namespaces/{namespace}";
constexpr const char* kViews = "/namespaces/{namespace}/views";
constexpr const char* kView = "/namespaces/{namespace}/views/{view}";

const char* RouteOf(EntryKind kind) { return kind == EntryKind::kView ? kView : kTable; }

// Whether `name` can be one segment of a URL's path. Servers and proxies would treat any other name
// as path syntax.
bool IsPathSegment(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find_first_of("/\\") == name.npos;
}

void CheckPathSegment(std::string_view kind, const std::string& name) {
  CheckName(kind, name);
  if (IsPathSegment(name)) return;
  Fail(sqlstate::kBadName, "In a REST catalog, a {} name cannot be '{}': it would read as a path",
       kind, Excerpt(name));
}

Json Identifier(const TableName& name) {
  return {{"namespace", Split(name.ns, '.')}, {"name", name.name}};
}

class RestCatalog final : public Catalog {
 public:
  RestCatalog(const std::string& name, const table::Properties& options, table::Io io)
      : name_(name),
        client_(std::make_shared<RestClient>(name, options)),
        tables_(std::make_shared<RestTables>(name, client_, std::move(io))) {}

  const std::string& name() const override { return name_; }
  bool is_remote() const override { return true; }

  std::vector<std::string> ListNamespaces() override {
    std::vector<std::string> namespaces = Children("");
    for (size_t i = 0; i < namespaces.size(); ++i)
      std::ranges::move(Children(namespaces[i]), std::back_inserter(namespaces));
    std::ranges::sort(namespaces);
    return namespaces;
  }

  std::optional<std::string> FindNamespace(const std::string& ns) override {
    if (ns.empty()) return std::nullopt;
    if (IsPathSegment(ns) && HasNamespace(ns)) return ns;
    std::string found;
    for (const std::string& part : Split(ns, '.')) {
      const std::vector<std::string> children = Children(found);
      const auto position = FindName(children, found.empty() ? part : found + "." + part);
      if (!position) return std::nullopt;
      found = children[*position];
    }
    return found;
  }

  table::Properties NamespaceProperties(const std::string& ns) override {
    const std::optional<Json> reply = client_->Fetch({"GET", kNamespace, {ns}});
    return reply ? StringMap(*reply, "properties") : table::Properties();
  }

  std::string NamespaceLocation(const std::string& ns) override {
    if (!ns.empty()) return NamespaceProperties(ns)[kLocationKey];
    // The setting 'warehouse' may be only a name, rather than a location.
    const std::string warehouse = table::Properties(client_->settings())["warehouse"];
    return storage::IsS3(warehouse) || warehouse.starts_with("file:") ? warehouse : "";
  }

  bool CreateNamespace(const std::string& ns, const table::Properties& properties) override {
    if (FindNamespace(ns)) return false;
    for (const std::string& part : Split(ns, '.')) CheckPathSegment("namespace", part);
    if (const size_t dot = ns.rfind('.'); dot != std::string::npos)
      CreateNamespace(ns.substr(0, dot), {});
    const Json body = {{"namespace", Split(ns, '.')}, {"properties", properties}};
    return SendChange({"POST", kNamespaces, {ns}, body}, [&] { return HasNamespace(ns); });
  }

  void AlterNamespace(const std::string& ns, const table::PropertyChanges& changes) override {
    Call call{.method = "POST",
              .route = std::string(kNamespace) + "/properties",
              .name = {ns},
              .body = {{"removals", Json::array()}, {"updates", Json::object()}},
              .is_idempotent = true};
    for (const auto& [key, value] : changes) {
      if (value) call.body["updates"][key] = *value;
      if (!value) call.body["removals"].push_back(key);
    }
    if (!SendChange(call, [] { return false; })) FailChanged(name_ + "." + ns);
  }

  void DropNamespace(const std::string& ns, bool cascade) override {
    for (const std::string& inner : Children(ns)) {
      if (!cascade) FailNotEmpty(name_ + "." + ns, inner);
      DropNamespace(inner, true);
    }
    for (const Entry& entry : List(ns)) {
      if (!cascade) FailNotEmpty(name_ + "." + ns, entry.name.name);
      Drop(entry);
    }
    const auto is_gone = [&] { return !HasNamespace(ns); };
    if (!SendChange({"DELETE", kNamespace, {ns}}, is_gone) && !is_gone())
      FailChanged(name_ + "." + ns);
  }

  std::vector<Entry> List(const std::string& ns) override {
    std::vector<Entry> entries;
    for (const auto& [kind, route] :
         {std::pair(EntryKind::kTable, kTables), {EntryKind::kView, kViews}}) {
      if (ns.empty() || (kind == EntryKind::kView && !HasViews())) continue;
      for (const Json& listed : client_->List({"GET", route, {ns}}, "identifiers"))
        entries.push_back({{ns, Get<std::string>(listed, "name")}, kind});
    }
    std::ranges::sort(entries, {}, &Entry::name);
    return entries;
  }

  std::optional<Entry> Find(const TableName& name) override {
    if (IsPathSegment(name.ns) && IsPathSegment(name.name)) {
      for (const EntryKind kind : {EntryKind::kTable, EntryKind::kView}) {
        if (Has({name, kind})) return Entry{name, kind};
      }
    }
    return Catalog::Find(name);
  }

  void Rename(const Entry& entry, const TableName& name) override {
    CheckPathSegment("table", name.name);
    const Call call{"POST",
                    entry.kind == EntryKind::kView ? "/views/rename" : "/tables/rename",
                    entry.name,
                    {{"source", Identifier(entry.name)}, {"destination", Identifier(name)}}};
    if (!SendChange(call, [&] { return Has({name, entry.kind}) && !Has(entry); }))
      FailChanged(FullName(entry.name));
  }

  void Drop(const Entry& entry) override {
    Delete(entry.kind == EntryKind::kView ? Call{"DELETE", kView, entry.name}
                                          : DropCall(entry.name, false),
           entry);
  }

  void Purge(const Entry& entry) override { Delete(DropCall(entry.name, true), entry); }

  table::TablePtr LoadTable(const TableName& name, const LoadContext&) override {
    return tables_->Load(name, FullName(name));
  }

  table::TablePtr StageTable(const TableName& name, const table::NewTable& definition) override {
    CheckPathSegment("table", name.name);
    if (definition.format == "delta") Refuse("a Delta table");
    return tables_->Stage(name, FullName(name), definition);
  }

  void RegisterTable(const TableName& name, const table::Table& table, const std::string&,
                     bool adopt) override {
    CheckPathSegment("table", name.name);
    if (table.description().format != "iceberg") Refuse("a Delta table");
    if (!adopt) Refuse("a table that another catalog commits to");
    const Call call{
        "POST",
        std::string(kNamespace) + "/register",
        name,
        {{"name", name.name}, {"metadata-location", iceberg::MetadataPathToRegister(table)}}};
    const auto is_done = [&] {
      const table::TablePtr now = tables_->Load(name, FullName(name));
      return now && now->uuid() == table.uuid();
    };
    if (!SendChange(call, is_done)) FailChanged(FullName(name));
  }

  std::optional<table::FileTable> LoadFileTable(const TableName&) override { return std::nullopt; }
  void SaveFileTable(const TableName&, const table::FileTable&) override {
    Refuse("a table of plain files");
  }

  std::optional<table::View> LoadView(const TableName& name) override {
    const std::optional<iceberg::MetadataFile> stored = StoredView(name);
    return stored ? std::optional(iceberg::LoadView(*stored, name_)) : std::nullopt;
  }

  void SaveView(const TableName& name, const table::View& view) override {
    CheckPathSegment("view", name.name);
    if (!HasViews()) Fail(sqlstate::kUnsupported, "The server of catalog {} keeps no views", name_);
    const auto old = view.revision.empty() ? std::nullopt : StoredView(name);
    if ((old ? old->path : "") != view.revision) FailChanged(FullName(name));
    Call call{"POST", old ? kView : kViews, name,
              iceberg::ViewRequest(old ? &*old : nullptr, view)};
    if (!old) call.body["name"] = name.name;
    const auto is_done = [&] {
      const std::optional<table::View> now = LoadView(name);
      return now && now->revision != view.revision && now->query == view.query &&
             std::ranges::includes(now->properties, view.properties);
    };
    if (!SendChange(call, is_done)) FailChanged(FullName(name));
  }

  void ListReachablePaths(storage::PathAllowList::Catalogs& places) override {
    for (const std::string& location : tables_->locations())
      places.grants.push_back({location, {location}});
  }

 private:
  [[noreturn]] void Refuse(std::string_view what) const {
    Fail(sqlstate::kUnsupported, "{} is a REST catalog, which cannot hold {}", name_, what);
  }

  void Delete(const Call& call, const Entry& entry) {
    if (!SendChange(call, [&] { return !Has(entry); })) FailChanged(FullName(entry.name));
  }

  // Sends a call that changes the catalog. Returns false if another writer has changed what the
  // call relies on. If the reply leaves the outcome unknown, `is_done` checks whether the call took
  // effect.
  bool SendChange(const Call& call, const std::function<bool()>& is_done) {
    const http::HttpReply reply = client_->Send(call);
    if (reply.is_ok() || reply.status == 404 || reply.status == 409) return reply.is_ok();
    if (!reply.was_sent || !reply.is_ambiguous()) client_->FailReply(call, reply);
    std::string cause = client_->Describe(reply);
    try {
      if (is_done()) return true;
    } catch (const Error& error) {
      cause = error.message();
    }
    Fail(sqlstate::kCommitUnknown, "It is not known whether {} was changed: {}",
         call.name.name.empty() ? name_ + "." + call.name.ns : FullName(call.name), cause);
  }

  // The namespaces directly inside `ns`. A namespace that has a dot in a level is left out, because
  // no statement could name it.
  std::vector<std::string> Children(const std::string& ns) {
    Call call{"GET", kNamespaces, {ns}};
    if (!ns.empty()) call.query = "parent=" + client_->EncodeNamespace(ns);
    const std::string prefix = ns.empty() ? "" : ns + ".";
    std::set<std::string> children;
    for (const Json& listed : client_->List(call, "namespaces")) {
      std::vector<std::string> parts;
      for (const Json& part : listed) parts.push_back(As<std::string>(part, "namespace"));
      const std::string path = Join(parts, ".");
      if (!parts.empty() && IsPathSegment(parts.back()) &&
          parts.back().find('.') == std::string::npos && path == prefix + parts.back()) {
        children.insert(path);
      }
    }
    return {children.begin(), children.end()};
  }

  bool Exists(const char* route, const TableName& name) {
    return client_->Fetch({client_->Supports("HEAD", route) ? "HEAD" : "GET", route, name})
        .has_value();
  }

  bool HasNamespace(const std::string& ns) { return Exists(kNamespace, {ns}); }
  bool HasViews() { return client_->Supports("GET", kView); }
  bool Has(const Entry& entry) {
    return (entry.kind == EntryKind::kTable || HasViews()) &&
           Exists(RouteOf(entry.kind), entry.name);
  }

  std::optional<iceberg::MetadataFile> StoredView(const TableName& name) {
    std::optional<Json> reply = HasViews() ? client_->Fetch({"GET", kView, name}) : std::nullopt;
    return reply ? std::optional(StoredOf(std::move(*reply))) : std::nullopt;
  }

  const std::string name_;
  const std::shared_ptr<RestClient> client_;
  const std::shared_ptr<RestTables> tables_;
};

}  // namespace
}  // namespace tarn::catalog::rest

std::shared_ptr<tarn::catalog::Catalog> tarn::catalog::OpenRestCatalog(
    const std::string& name, const table::Properties& options, table::Io io) {
  return std::make_shared<rest::RestCatalog>(name, options, std::move(io));
}
