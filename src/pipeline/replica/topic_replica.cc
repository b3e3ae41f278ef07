#include "pipeline/replica/topic_replica.h"

#include <numeric>

#include "base/concurrently.h"
#include "base/time.h"
#include "engine/duck/errors.h"
#include "format/table/history/versions.h"
#include "pipeline/replica/table_names.h"
#include "pipeline/replica/transaction_reader.h"
#include "replica/run/claim.h"
#include "replica/run/failures.h"
#include "replica/run/lake_table.h"
#include "replica/sessions.h"
#include "sql/dispatch.h"

namespace tarn::pipeline {
namespace {

using catalog::ReplicaRecord;
using catalog::TableName;
using Entry = ReplicaRecord::Table;

class TopicReplicator final : public replica::Replicator {
 public:
  TopicReplicator(const TopicTable::Shared& shared, replica::Host host, bool forces_refresh)
      : definition_(shared.definition),
        shared_{.definition = definition_,
                .script = shared.script,
                .sources = shared.sources,
                .flow = shared.flow},
        host_(std::move(host)),
        forces_refresh_(forces_refresh),
        claim_(definition_, host_),
        sessions_(host_.connect) {}

  void Refresh(const std::optional<TableName>& name) override {
    refreshes_all_ |= !name;
    if (name) refreshed_.insert({Lower(name->ns), Lower(name->name)});
  }

  replica::Round RunRound(ClientContext& context) override try {
    if (!topics_) {
      saved_ = claim_.Take(context);
      progress_ = replica::TopicProgress::Of(saved_);
      topics_.emplace(shared_.sources, *shared_.script, definition_, progress_.default_schema);
    }
    replica::Round round = Run(context);
    if (!round.has_more && !host_.is_continuous) Disconnect().Release();
    return round;
  } catch (const std::exception& exception) {
    const Error error = duck::Translate(exception);
    Disconnect().SaveError(context, error);
    throw Error(error);
  }

 private:
  // One table, as it stands from round to round.
  struct Follower {
    TableTopic source;
    Entry entry;
    std::optional<TopicTable> table;  // Nothing if the table is stopped.
    int* failures = nullptr;          // In `failures_`.
    int64_t retry_ms = 0;
    bool is_refreshed = false;
    // These are for the current round.
    std::vector<int64_t> stops;
    FlowReport report;
    std::optional<Error> error;
  };

  replica::Claim& Disconnect() {
    followers_.clear();
    topics_.reset();
    return claim_;
  }

  void Warn(const std::string& warning) {
    constexpr size_t kMaxRemembered = 1'000;
    if (warnings_.size() > kMaxRemembered) warnings_.clear();
    if (warnings_.insert(warning).second) host_.warn(warning);
  }

  void Save(ClientContext& context, std::optional<int64_t> as_of_ms = std::nullopt) {
    ReplicaRecord next = saved_;
    for (const auto& [name, follower] : followers_) next.tables[name] = follower.entry;
    for (auto& [name, entry] : next.tables) {
      if (followers_.contains(name)) continue;
      entry.status = Entry::kDropped;
      entry.note = "Its topic is gone, or the replica no longer takes it.";
    }
    catalog::Catalog& catalog = replica::CatalogOf(context, definition_);
    std::erase_if(next.tables, [&](const auto& table) {
      return table.second.status == Entry::kDropped && !catalog.Find(table.first);
    });
    progress_.default_schema = topics_.value().default_schema();
    progress_.SaveTo(next);
    if (as_of_ms) next.error.clear();
    if (as_of_ms && (next != saved_ || *as_of_ms - saved_.as_of_ms >= replica::kIdleSaveMs))
      next.as_of_ms = std::max(*as_of_ms, saved_.as_of_ms);
    if (next.as_of_ms == 0) next.as_of_ms = NowMillis();
    next.Save(catalog, definition_.ns, saved_);
    saved_ = std::move(next);
  }

  // Runs `work` for one table, and stops the table if the work fails.
  void Attempt(Follower& follower, const std::function<void(ClientContext&)>& work) {
    constexpr int64_t kRetryMs = 30'000;
    constexpr int kWaitPerAttempt = 10;
    const int64_t start_ms = NowMillis();
    try {
      sessions_.Run([&](ClientContext& session) {
        sql::BeginStatement(session);
        work(session);
      });
    } catch (const std::exception& exception) {
      const Error error = duck::Translate(exception);
      if (replica::FailsRound(error, *follower.failures)) throw;
      std::string note(error.message());
      if (error.sqlstate() == sqlstate::kLogGap)
        note +=
            " To make the table again from what its topic still has, name it in --full-refresh, "
            "with --force.";
      if (follower.retry_ms == 0 || follower.entry.note != note) follower.error = error;
      follower.entry.status = Entry::kStopped;
      follower.entry.note = note;
      follower.table.reset();
      follower.retry_ms =
          NowMillis() + std::max(kRetryMs, kWaitPerAttempt * (NowMillis() - start_ms));
    }
  }

  void Open(const TableName& name, Follower& follower, int64_t described_ms) {
    TopicCatalog& topics = topics_.value();
    if (follower.is_refreshed || follower.retry_ms > 0) topics.Describe(follower.source);
    if (progress_.record_bytes == 1)
      progress_.record_bytes = std::max<int64_t>(follower.source.record_bytes, 1);
    Attempt(follower, [&](ClientContext& session) {
      topics.CheckUsable(follower.source);
      const replica::TableRules* rules =
          definition_.RulesFor(topics.default_schema(), follower.source.table);
      if (!replica::LoadOwnTable(session, definition_, name)) topics.Describe(follower.source);
      follower.table.emplace(session, shared_, name, follower.source, rules,
                             !follower.is_refreshed);
      replica::CreateNamespaceOf(session, definition_, name);
      if (follower.is_refreshed) return;
      // A batch that reads nothing shows where the table is in its topic.
      const std::vector<int64_t> stops(follower.source.topic.partitions.size());
      FlowReport report;
      follower.table->Advance(
          session, {.topic = follower.source.topic, .described_ms = described_ms, .stops = stops},
          report);
      follower.report.warnings = std::move(report.warnings);
    });
  }

  void Review(ClientContext& context, TopicCatalog::Listing& listing, replica::Round& round) {
    TopicCatalog& topics = topics_.value();
    if (!std::exchange(has_checked_names_, true)) {
      for (const std::string& warning : FindNamesWithoutTopic(definition_, topics, listing.tables))
        Warn(warning);
    }
    std::vector<std::string> problems;
    std::map<TableName, TableTopic> named =
        NameTables(context, definition_, topics, listing.tables, saved_, problems);
    for (const std::string& problem : problems) {
      if (warnings_.insert(problem).second)
        round.errors.emplace_back(sqlstate::kTableExists, problem);
      round.has_stopped_tables = true;
    }
    std::erase_if(followers_,
                  [&](const auto& follower) { return !named.contains(follower.first); });
    std::set<TableName> unknown = refreshed_;
    for (auto& [name, source] : named) {
      const auto [found, is_new] = followers_.try_emplace(name);
      Follower& follower = found->second;
      if (is_new && saved_.tables.contains(name)) follower.entry = saved_.tables.at(name);
      follower.failures = &failures_[name];
      follower.entry.source_id = source.table.id;
      follower.entry.source_name = source.topic.name;
      follower.source = std::move(source);
      follower.report = {};
      follower.error.reset();
      follower.is_refreshed =
          unknown.erase({Lower(name.ns), Lower(name.name)}) > 0 || refreshes_all_;
      if (follower.is_refreshed) follower.entry.note = replica::kRefreshNote;
      if (follower.is_refreshed || follower.entry.status == Entry::kDropped)
        follower.entry.status = Entry::kCopying;
    }
    if (!unknown.empty()) {
      refreshed_.erase(*unknown.begin());
      Fail(sqlstate::kNoTable, "The replica has no table {}",
           replica::CatalogOf(context, definition_).FullName(*unknown.begin()));
    }
    // The record names a table before the table exists, so that no reader sees half of its rows.
    Save(context);
    for (auto& [name, follower] : followers_) {
      if (!follower.table && NowMillis() >= follower.retry_ms)
        Open(name, follower, listing.described_ms);
    }
  }

  // Sets each table's `stops`. Returns nothing if there is no transaction topic.
  std::optional<CutPlanner::Cut> PlanCut(const TopicCatalog::Listing& listing) {
    std::optional<CutPlanner::Cut> cut;
    if (listing.transactions) {
      std::vector<UnreadTopic> unread;
      std::set<std::string> left_out;
      for (const TableTopic& table : listing.tables) {
        if (table.topic.partitions !=
            std::vector<connector::OffsetRange>(table.topic.partitions.size()))
          left_out.insert(table.topic.name);
      }
      for (const auto& [name, follower] : followers_) {
        if (!follower.table) continue;
        unread.push_back({.topic = follower.source.topic, .next = follower.table->next()});
        left_out.erase(follower.source.topic.name);
      }
      cut = ReadCut(topics_.value(), *listing.transactions, progress_.transactions, unread,
                    left_out, listing.described_ms);
      if (cut->missing && !std::exchange(has_reported_missing_, true)) {
        Warn(
            Format("{} lacks events of the transaction {}, which ended over a minute ago. Unless "
                   "they were filtered out or compacted, the connector has yet to send them.",
                   cut->missing->first, cut->missing->second));
      }
    }
    for (auto& [name, follower] : followers_) {
      const connector::Topic& topic = follower.source.topic;
      follower.stops.clear();
      for (int32_t i = 0; i < std::ssize(topic.partitions); ++i)
        follower.stops.push_back(
            (cut ? cut->FindStop(topic.name, i) : std::nullopt).value_or(topic.partitions[i].end));
    }
    return cut;
  }

  void Advance(const TableName& name, Follower& follower, int64_t described_ms) {
    Attempt(follower, [&](ClientContext& session) {
      TopicTable& table = follower.table.value();
      const TopicInput::Assignment assignment{
          .topic = follower.source.topic, .described_ms = described_ms, .stops = follower.stops};
      follower.is_refreshed ? table.Refresh(session, assignment, forces_refresh_, follower.report)
                            : table.Advance(session, assignment, follower.report);
      sql::BeginStatement(session);
      const table::TablePtr loaded = replica::LoadOwnTable(session, definition_, name);
      Entry& entry = follower.entry;
      entry.note.clear();
      follower.retry_ms = 0;
      *follower.failures = 0;
      if (!loaded || loaded->current() == nullptr) {
        entry = {.source_id = entry.source_id, .source_name = entry.source_name};
        return;
      }
      entry.status = Entry::kCurrent;
      entry.uuid = loaded->uuid();
      entry.version_id = loaded->current()->id;
      entry.version_number = table::Label(*loaded->current());
      entry.position = std::reduce(table.next().begin(), table.next().end());
    });
  }

  // A table with a large backlog has all the threads and all the memory to itself.
  void AdvanceAll(ClientContext& context, int64_t described_ms) {
    constexpr int64_t kLargeOffsets = 20'000;
    std::vector<std::pair<const TableName*, Follower*>> small;
    for (auto& [name, follower] : followers_) {
      if (!follower.table) continue;
      const std::vector<int64_t>& next = follower.table->next();
      const int64_t read = std::reduce(next.begin(), next.end());
      const bool is_recorded =
          follower.entry.status == Entry::kCurrent && std::cmp_equal(follower.entry.position, read);
      if (is_recorded && next == follower.stops && !follower.table->is_due()) continue;
      if (std::reduce(follower.stops.begin(), follower.stops.end()) - read > kLargeOffsets) {
        Advance(name, follower, described_ms);
      } else {
        small.emplace_back(&name, &follower);
      }
    }
    Concurrently(small.size(), replica::CountCommitters(context),
                 [&](size_t i) { Advance(*small[i].first, *small[i].second, described_ms); });
  }

  void Report(ClientContext& context, replica::Round& round) {
    for (auto& [name, follower] : followers_) {
      const Entry& entry = follower.entry;
      const std::string full_name = replica::CatalogOf(context, definition_).FullName(name);
      std::map<std::string, int64_t>& counts = follower.report.counts;
      for (const std::string& warning : follower.report.warnings)
        Warn(Format("{}: {}", full_name, warning));
      if (follower.report.batches > 0) round.committed.push_back(name);
      round.counts.events += counts["rows"];
      round.counts.inserted += counts["inserted"];
      round.counts.updated += counts["updated"];
      round.counts.deleted += counts["deleted"];
      round.counts.stale += counts["stale"];
      round.rejected += counts["rejected"];
      if (follower.error)
        round.errors.emplace_back(follower.error->sqlstate(),
                                  Format("{} is stopped. {}", full_name, entry.note));
      round.has_stopped_tables |= entry.status == Entry::kStopped;
      round.state.tables.push_back(
          {.table = full_name, .state = std::string(entry.StatusName()), .note = entry.note});
    }
  }

  replica::Round Run(ClientContext& context) {
    replica::Round round;
    TopicCatalog::Listing listing = topics_.value().List();
    Review(context, listing, round);
    const std::optional<CutPlanner::Cut> cut = PlanCut(listing);
    if (cut && cut->progress != progress_.transactions) {
      // After a crash, the next cut must be no earlier than this one, which some tables may have.
      if (progress_.transactions.topic_id != cut->progress.topic_id)
        progress_.transactions = {.topic_id = cut->progress.topic_id};
      progress_.transactions.planned = cut->progress.planned;
      Save(context);
    }
    AdvanceAll(context, listing.described_ms);
    refreshed_.clear();
    refreshes_all_ = false;
    if (cut) progress_.transactions = cut->progress;
    round.has_more = cut && cut->has_more;
    Save(context, cut && !cut->stops.empty() ? cut->progress.sent_ms : listing.described_ms);
    Report(context, round);
    std::vector<connector::Topic> topics;
    for (TableTopic& table : listing.tables) topics.push_back(std::move(table.topic));
    round.state.lag_bytes = progress_.EstimateUnreadBytes(saved_, topics);
    round.as_of_ms = saved_.as_of_ms;
    return round;
  }

  replica::Definition definition_;
  const TopicTable::Shared shared_;
  const replica::Host host_;
  const bool forces_refresh_;
  replica::Claim claim_;
  replica::Sessions sessions_;
  bool refreshes_all_ = false;
  std::set<TableName> refreshed_;  // In lower case.
  std::set<std::string> warnings_;
  std::map<TableName, int> failures_;
  bool has_checked_names_ = false;
  bool has_reported_missing_ = false;

  // The rest starts afresh after a failure.
  ReplicaRecord saved_;
  replica::TopicProgress progress_;
  std::optional<TopicCatalog> topics_;
  std::map<TableName, Follower> followers_;
};

}  // namespace

std::unique_ptr<replica::Replicator> FollowTopics(const TopicTable::Shared& shared,
                                                  replica::Host host, bool forces_refresh) {
  return std::make_unique<TopicReplicator>(shared, std::move(host), forces_refresh);
}

}  // namespace tarn::pipeline
