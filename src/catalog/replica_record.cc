#include "catalog/replica_record.h"

#include "base/json.h"
#include "base/name_table.h"
#include "base/options.h"
#include "base/text.h"

namespace tarn::catalog {
namespace {

using Replicated = ReplicaRecord::Table;

constexpr int kReplicaFormat = 1;
constexpr const char* kErrorKey = "tarn.replica.error";
constexpr std::string_view kTablePrefix = "tarn.replica.table.";
constexpr NameAndValue<Replicated::Status> kStatuses[] = {{"copying", Replicated::kCopying},
                                                          {"current", Replicated::kCurrent},
                                                          {"stopped", Replicated::kStopped},
                                                          {"dropped", Replicated::kDropped}};

// Some catalogs limit a property to 1,000 characters.
std::string Shortened(const std::string& message) {
  constexpr size_t kMaxCharacters = 600;
  return std::string(FirstCharacters(AsText(message), kMaxCharacters));
}

std::string KeyOf(const TableName& name) {
  return Format("{}{}/{}", kTablePrefix, name.ns, name.name);
}

std::string Print(const TableName& name, const Replicated& table) {
  Json json = {{"namespace", name.ns},
               {"state", table.StatusName()},
               {"source-id", table.source_id},
               {"source", table.source_name}};
  if (!table.note.empty()) json["note"] = Shortened(table.note);
  if (table.version_id) {
    json.update({{"uuid", table.uuid},
                 {"version-id", *table.version_id},
                 {"version", table.version_number},
                 {"position", table.position}});
  }
  if (!table.copy_id.empty()) {
    json["copy"] = {
        {"id", table.copy_id}, {"rows", table.copied_rows}, {"percent", table.copied_percent}};
    if (table.key_files) json["copy"]["key-files"] = *table.key_files;
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Replicated ParseReplicated(const Json& json) {
  const auto status = ValueByName<Replicated::Status>(kStatuses, Get<std::string>(json, "state"));
  if (!status) Fail(sqlstate::kCorrupt, "a table has an unknown state");
  Replicated table{.status = *status,
                   .source_id = static_cast<uint64_t>(Get<int64_t>(json, "source-id")),
                   .source_name = Get<std::string>(json, "source"),
                   .note = GetOptional<std::string>(json, "note").value_or(""),
                   .version_id = GetOptional<int64_t>(json, "version-id")};
  if (table.version_id) {
    table.uuid = Get<std::string>(json, "uuid");
    table.version_number = Get<int64_t>(json, "version");
    table.position = Get<int64_t>(json, "position");
  }
  if (const Json* copy = FindMember(json, "copy")) {
    table.copy_id = Get<std::string>(*copy, "id");
    table.key_files = GetOptional<int64_t>(*copy, "key-files");
    table.copied_rows = Get<int64_t>(*copy, "rows");
    table.copied_percent = Get<int>(*copy, "percent");
  }
  return table;
}

std::string PrintHeader(const ReplicaRecord& record) {
  Json json = {{"version", kReplicaFormat}, {"id", record.id}, {"epoch", record.epoch}};
  if (record.position) {
    json.update({{"position", *record.position},
                 {"origin", ParseJson(record.origin)},
                 {"as-of-ms", record.as_of_ms}});
  }
  return json.dump();
}

ReplicaRecord ParseRecord(const table::Properties& properties) {
  const Json json = ParseJson(properties.at(kReplicaKey));
  if (const int version = Get<int>(json, "version"); version > kReplicaFormat)
    Fail(sqlstate::kUnsupported, "it has format version {}, which needs a newer Tarn", version);
  ReplicaRecord record{.id = Get<std::string>(json, "id"),
                       .epoch = Get<int>(json, "epoch"),
                       .position = GetOptional<int64_t>(json, "position"),
                       .error = FindText(properties, kErrorKey).value_or("")};
  // The id is part of paths, and of names in the source.
  if (record.id.empty() || !FromHex(record.id)) Fail(sqlstate::kCorrupt, "its id is malformed");
  if (record.position) {
    record.origin = Member(json, "origin").dump();
    record.as_of_ms = Get<int64_t>(json, "as-of-ms");
  }
  for (const auto& [key, value] : properties) {
    if (!key.starts_with(kTablePrefix)) continue;
    const Json table = ParseJson(value);
    const auto ns = Get<std::string>(table, "namespace");
    const std::string start = KeyOf({.ns = ns});
    if (!key.starts_with(start)) Fail(sqlstate::kCorrupt, "'{}' is for another namespace", key);
    record.tables[{.ns = ns, .name = key.substr(start.size())}] = ParseReplicated(table);
  }
  return record;
}

}  // namespace

std::string_view ReplicaRecord::Table::StatusName() const {
  return NameByValue<Status>(kStatuses, status);
}

std::optional<ReplicaRecord> ReplicaRecord::Load(Catalog& catalog, const std::string& ns) {
  const std::optional<std::string> found = catalog.FindNamespace(ns);
  if (!found) return std::nullopt;
  const table::Properties properties = catalog.NamespaceProperties(*found);
  if (!properties.contains(kReplicaKey)) return std::nullopt;
  try {
    return ParseRecord(properties);
  } catch (const Error& error) {
    Fail(error.sqlstate(), "Cannot read the record of the replica {}.{}: {}", catalog.name(), ns,
         error.message());
  }
}

void ReplicaRecord::Save(Catalog& catalog, const std::string& ns,
                         const ReplicaRecord& saved) const {
  if (*this == saved) return;
  table::PropertyChanges changes = {{kReplicaKey, PrintHeader(*this)}};
  if (error.empty() && !saved.error.empty()) changes[kErrorKey] = std::nullopt;
  for (const auto& [name, table] : saved.tables) {
    if (!tables.contains(name)) changes[KeyOf(name)] = std::nullopt;
  }
  for (const auto& [name, table] : tables) {
    const auto before = saved.tables.find(name);
    if (before == saved.tables.end() || before->second != table)
      changes[KeyOf(name)] = Print(name, table);
  }
  catalog.AlterNamespace(ns, changes);
}

void ReplicaRecord::SaveError(Catalog& catalog, const std::string& ns, const std::string& error) {
  catalog.AlterNamespace(ns, {{kErrorKey, Shortened(error)}});
}

void ReplicaRecord::Remove(Catalog& catalog, const std::string& ns) {
  table::PropertyChanges changes;
  for (const auto& [key, value] : catalog.NamespaceProperties(ns)) {
    if (key == kReplicaKey || key == kErrorKey || key.starts_with(kTablePrefix))
      changes[key] = std::nullopt;
  }
  catalog.AlterNamespace(ns, changes);
}

}  // namespace tarn::catalog
