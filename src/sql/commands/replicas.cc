// SHOW REPLICA, VERIFY REPLICA and DROP REPLICA.

#include "base/text.h"
#include "engine/duck/environment.h"
#include "engine/session/tables.h"
#include "replica/commands/verify.h"
#include "sql/commands/listing.h"
#include "sql/commands/registry.h"

namespace tarn::sql {
namespace {

using catalog::ReplicaRecord;
using replica::StoredReplica;

// A table's name within its replica, as in "orders" or "billing.invoices".
std::string NameInReplica(const StoredReplica& replica, const catalog::TableName& name) {
  return Format("{}.{}", name.ns, name.name).substr(replica.ns.size() + 1);
}

Value NumberOrNull(std::optional<int64_t> number) {
  return number ? Value::BIGINT(*number) : Value(LogicalType::BIGINT);
}

Value TextOrNull(const std::string& text) {
  return text.empty() ? Value(LogicalType::VARCHAR) : Value(AsText(text));
}

class ShowReplica final : public WithEffect<Effect::kNone, CommandOn<UnresolvedNamespace>> {
 public:
  explicit ShowReplica(const Syntax& syntax) : WithEffect({ParseName(syntax.Get("TarnName"))}) {}

 private:
  static std::optional<int64_t> CountRows(ClientContext& context, const StoredReplica& replica,
                                          const catalog::TableName& name,
                                          const ReplicaRecord::Table& entry) {
    if (!entry.version_id) return entry.copied_rows;
    const table::TablePtr table = engine::TablesOf(context).Load(replica.catalog, name);
    if (!table) return std::nullopt;
    int64_t rows = 0;
    for (const table::LiveFilePtr& file : table::CurrentFiles(*table, {}))
      rows += file->CountLive();
    return rows;
  }

  static std::optional<replica::Lag> MeasureLag(ClientContext& context,
                                                const StoredReplica& replica) try {
    RefuseInSandbox(context, "A replica's source");
    const replica::SourceFile source = replica.LoadSource(context);
    return replica::Lag::Measure(context, connector::Address::Parse(source.uri), source.options,
                                 replica.record);
  } catch (const Error& error) {
    if (error.sqlstate() == sqlstate::kCancelled) throw;
    duck::EnvironmentOf(context).Warn(Format("The lag is not known. {}", error.message()));
    return std::nullopt;
  }

  static std::string Summarize(const StoredReplica& replica,
                               const connector::Retention& retention) {
    std::string summary = Format("Replica {} is {}", replica.FullName(),
                                 retention.is_read ? "running" : "not running");
    if (retention.oldest_writer.empty()) return summary;
    return Format("{}. The source also keeps the log of its open {}", summary,
                  retention.oldest_writer);
  }

  Outcome Execute(ClientContext& context, const ResolvedNamespace& target) const override {
    const StoredReplica replica = StoredReplica::Load(*target.catalog, target.ns);
    const std::optional<replica::Lag> lag = MeasureLag(context, replica);
    const std::optional<connector::Retention> retention = lag ? lag->retention : std::nullopt;
    const std::string& error = replica.record.error;
    if (!error.empty())
      duck::EnvironmentOf(context).Warn(Format("The replica's last round failed. {}", error));
    std::vector<Row> rows;
    for (const auto& [name, entry] : replica.record.tables) {
      const bool is_copying = entry.status == ReplicaRecord::Table::kCopying;
      rows.push_back(
          {Value(NameInReplica(replica, name)), Value(std::string(entry.StatusName())),
           NumberOrNull(CountRows(context, replica, name, entry)),
           NumberOrNull(is_copying ? std::optional(entry.copied_percent) : std::nullopt),
           NumberOrNull(entry.version_id ? std::optional(entry.version_number) : std::nullopt),
           NumberOrNull(lag ? std::optional(lag->millis / 1000) : std::nullopt),
           NumberOrNull(retention ? std::optional(retention->bytes) : std::nullopt),
           TextOrNull(entry.note.empty() ? error : entry.note)});
    }
    const LogicalType text = LogicalType::VARCHAR;
    const LogicalType number = LogicalType::BIGINT;
    Outcome outcome = Listing({"table", "state", "rows", "copied_percent", "version", "lag_seconds",
                               "retained_log_bytes", "error"},
                              rows, {text, text, number, number, number, number, number, text});
    if (retention) outcome.summary = Summarize(replica, *retention);
    return outcome;
  }
};

class VerifyReplica final : public CommandOn<UnresolvedNamespace> {
 public:
  explicit VerifyReplica(const Syntax& syntax)
      : CommandOn({ParseName(syntax.Get("TarnName"))}),
        table_(OptionalName(syntax, "TarnVerifiedTable").parts),
        repairs_(syntax.Has("TarnRepair")) {}

  Effect effect() const override { return repairs_ ? Effect::kCatalog : Effect::kNone; }

 private:
  // The table may be named within the replica, in full, or as in the source.
  std::optional<catalog::TableName> FindTable(const StoredReplica& replica) const {
    if (table_.empty()) return std::nullopt;
    const std::string wanted = Join(table_, ".");
    std::vector<std::string> known;
    for (const auto& [name, entry] : replica.record.tables) {
      for (const std::string& form :
           {known.emplace_back(NameInReplica(replica, name)), entry.source_name,
            name.ns + "." + name.name, replica.catalog.FullName(name)}) {
        if (EqualsFolded(form, wanted)) return name;
      }
    }
    Fail(sqlstate::kNoTable, "The replica {} has no table {}.{}", replica.FullName(), wanted,
         Suggest(known, wanted));
  }

  Outcome Execute(ClientContext& context, const ResolvedNamespace& target) const override {
    RefuseInSandbox(context, "VERIFY REPLICA");
    const StoredReplica replica = StoredReplica::Load(*target.catalog, target.ns);
    std::map<std::string, int64_t> counts = {
        {"tables", 0}, {"differences", 0}, {"repaired", 0}, {"unverified", 0}};
    std::vector<Row> rows;
    for (const replica::Verdict& verdict :
         replica::Verify(context, replica, FindTable(replica), repairs_)) {
      const auto if_compared = [&](int64_t number) {
        return NumberOrNull(verdict.rows ? std::optional(number) : std::nullopt);
      };
      rows.push_back({Value(NameInReplica(replica, verdict.table)), NumberOrNull(verdict.rows),
                      if_compared(verdict.differences), if_compared(verdict.changing),
                      if_compared(verdict.repaired), TextOrNull(verdict.note)});
      ++counts[verdict.rows ? "tables" : "unverified"];
      counts["differences"] += verdict.differences;
      counts["repaired"] += verdict.repaired;
    }
    const LogicalType text = LogicalType::VARCHAR;
    const LogicalType number = LogicalType::BIGINT;
    Outcome outcome = Listing({"table", "rows", "differences", "changing", "repaired", "note"},
                              rows, {text, number, number, number, number, text});
    outcome.summary =
        Format("Compared {} of {} with the source: {}", Count(counts["tables"], "table"),
               replica.FullName(), Count(counts["differences"], "difference"));
    if (repairs_) outcome.summary += Format(", {} repaired", counts["repaired"]);
    if (counts["unverified"] > 0)
      duck::EnvironmentOf(context).Warn(
          Format("{} could not be compared", Count(counts["unverified"], "table")));
    outcome.counts = std::move(counts);
    return outcome;
  }

  std::vector<std::string> table_;
  bool repairs_;
};

class DropReplica final : public CommandOn<UnresolvedNamespace> {
 public:
  explicit DropReplica(const Syntax& syntax)
      : CommandOn({ParseName(syntax.Get("TarnName"))}),
        if_exists_(syntax.Has("TarnIfExists")),
        force_(syntax.Has("TarnForce")) {}

 private:
  Outcome Execute(ClientContext& context, const ResolvedNamespace& target) const override {
    RefuseInSandbox(context, "DROP REPLICA");
    if (if_exists_ && !ReplicaRecord::Load(*target.catalog, target.ns))
      return {"There is no replica " + target.FullName()};
    const StoredReplica replica = StoredReplica::Load(*target.catalog, target.ns);
    replica::Drop(context, replica, force_);
    return {Format("Dropped replica {}, and kept its tables", replica.FullName())};
  }

  bool if_exists_;
  bool force_;
};

}  // namespace

void AddReplicaCommands(Grammar& grammar) {
  grammar.Add("TarnVerifiedTable <- 'TABLE' TarnName");
  grammar.Add("TarnRepair <- 'REPAIR'");
  grammar.Add("TarnForce <- 'FORCE'");
  AddCommand<ShowReplica>(grammar, "TarnShowReplica <- 'SHOW' 'REPLICA' TarnName");
  AddCommand<VerifyReplica>(
      grammar, "TarnVerifyReplica <- 'VERIFY' 'REPLICA' TarnName TarnVerifiedTable? TarnRepair?");
  AddCommand<DropReplica>(grammar,
                          "TarnDropReplica <- 'DROP' 'REPLICA' TarnIfExists? TarnName TarnForce?");
}

}  // namespace tarn::sql
