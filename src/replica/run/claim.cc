#include "replica/run/claim.h"

#include "base/ids.h"
#include "base/text.h"
#include "connector/broker.h"
#include "engine/session/tables.h"
#include "replica/run/lake_table.h"

namespace tarn::replica {

using catalog::ReplicaRecord;

ReplicaRecord Claim::Take(ClientContext& context) {
  catalog::Catalog& catalog = CatalogOf(context, definition_);
  const std::string& warehouse = engine::TablesOf(context).registry().warehouse();
  if (!lock_) lock_.emplace(warehouse, definition_.FullName());
  definition_.ns = catalog.FindNamespace(definition_.ns).value_or(definition_.ns);
  const ReplicaRecord saved =
      ReplicaRecord::Load(catalog, definition_.ns).value_or(ReplicaRecord());
  ReplicaRecord record = saved;
  const auto file = record.id.empty() ? std::nullopt : SourceFile::Load(warehouse, record.id);
  // A database would go on keeping its log for a replica that has forgotten it.
  if (file && record.position && connector::IsBrokerUri(file->uri) != definition_.reads_topics()) {
    Release();
    Fail(sqlstate::kBadState,
         "The replica {} follows {}. To give it another kind of source, run DROP REPLICA first.",
         definition_.FullName(), file->uri);
  }
  if (file && file->original && !definition_.reads_topics()) {
    host_.warn(
        Format("This warehouse is a copy of '{}', so the replica starts afresh, and leaves "
               "that warehouse's place in the source's log alone",
               *file->original));
    record.position.reset();
  }
  constexpr size_t kIdBytes = 8;
  if (record.id.empty() || (file && file->original))
    record.id = Lower(ToHex(RandomBytes(kIdBytes)));
  SourceFile{.uri = definition_.address.uri, .options = definition_.options}.Save(warehouse,
                                                                                  record.id);
  record.Save(catalog, definition_.ns, saved);
  return record;
}

// The record's error is only for people to read, so a failure to save it is passed over.
void Claim::SaveError(ClientContext& context, const Error& error) const try {
  if (lock_ && error.sqlstate() != sqlstate::kCancelled && error.sqlstate() != sqlstate::kInUse)
    ReplicaRecord::SaveError(CatalogOf(context, definition_), definition_.ns,
                             std::string(error.message()));
} catch (const Error&) {
  return;
}

}  // namespace tarn::replica
