#include "replica/run/replicator.h"

#include "base/ids.h"
#include "base/text.h"
#include "engine/duck/errors.h"
#include "engine/session/tables.h"
#include "replica/local_files.h"
#include "replica/run/lake_table.h"
#include "replica/run/rounds.h"

namespace tarn::replica {

using catalog::ReplicaRecord;

class Replicator::State {
 public:
  State(Definition given, Host host)
      : definition(std::move(given)),
        options(Options::From(definition.address, definition.options)),
        host(std::move(host)) {}

  Round Run(ClientContext& context) {
    if (!rounds) Connect(context);
    Round round = rounds.value().Run(context);
    if (!round.has_more && !host.is_continuous) {
      rounds.reset();
      lock.reset();
    }
    return round;
  }

  // The record's error is only for people to read, so a failure to save it is passed over.
  void SaveError(ClientContext& context, const Error& error) const try {
    if (lock && error.sqlstate() != sqlstate::kCancelled && error.sqlstate() != sqlstate::kInUse)
      ReplicaRecord::SaveError(CatalogOf(context, definition), definition.ns,
                               std::string(error.message()));
  } catch (const Error&) {
    return;
  }

  Definition definition;
  const Options options;
  const Host host;
  Rounds::Memory memory;
  std::optional<ReplicaLock> lock;
  std::optional<Rounds> rounds;

 private:
  void Connect(ClientContext& context) {
    catalog::Catalog& catalog = CatalogOf(context, definition);
    const std::string& warehouse = engine::TablesOf(context).registry().warehouse();
    if (!lock) lock.emplace(warehouse, definition.FullName());
    definition.ns = catalog.FindNamespace(definition.ns).value_or(definition.ns);
    const ReplicaRecord saved =
        ReplicaRecord::Load(catalog, definition.ns).value_or(ReplicaRecord());
    ReplicaRecord record = saved;
    const auto file = record.id.empty() ? std::nullopt : SourceFile::Load(warehouse, record.id);
    if (file && file->original) {
      host.warn(
          Format("This warehouse is a copy of '{}', so the replica starts afresh, and leaves "
                 "that warehouse's place in the source's log alone",
                 *file->original));
      record.position.reset();
    }
    constexpr size_t kIdBytes = 8;
    if (record.id.empty() || (file && file->original))
      record.id = Lower(ToHex(RandomBytes(kIdBytes)));
    SourceFile{.uri = definition.address.uri, .options = definition.options}.Save(warehouse,
                                                                                  record.id);
    record.Save(catalog, definition.ns, saved);
    rounds.emplace(context, definition, options, host, std::move(record), memory);
  }
};

Replicator::Replicator(const Definition& definition, Host host)
    : state_(std::make_unique<State>(definition, std::move(host))) {}

Replicator::~Replicator() = default;

std::optional<int64_t> Replicator::interval_ms() const { return state_->options.interval_ms; }

void Replicator::Refresh(const std::optional<catalog::TableName>& name) {
  if (!name) state_->memory.gap = kRefreshNote;
  if (name) state_->memory.refreshed.insert({Lower(name->ns), Lower(name->name)});
}

Round Replicator::RunRound(ClientContext& context) {
  State& state = *state_;
  for (bool has_restarted = false;; has_restarted = true) {
    try {
      return state.Run(context);
    } catch (const std::exception& exception) {
      state.rounds.reset();
      Error error = duck::Translate(exception);
      if (error.sqlstate() == sqlstate::kLogGap && !has_restarted &&
          state.options.recopies_on_gap) {
        state.memory.gap = Format("{}.", error.message());
        state.host.warn(Format("Every table is being copied again. {}", *state.memory.gap));
        continue;
      }
      if (error.sqlstate() == sqlstate::kLogGap) {
        error =
            Error(sqlstate::kLogGap,
                  Format("{}. The replica is stopped, since it could miss changes. To copy every "
                         "table again, run with --full-refresh {}, or set 'on_gap' = 'recopy'.",
                         error.message(), state.definition.ns));
      }
      state.SaveError(context, error);
      throw Error(error);
    }
  }
}

}  // namespace tarn::replica
