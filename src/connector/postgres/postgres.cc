#include "connector/postgres/postgres.h"

#include "connector/postgres/pgoutput.h"
#include "connector/postgres/reader.h"
#include "connector/postgres/tables.h"

namespace tarn::connector::postgres {
namespace {

class PostgresDatabase final : public Database {
 public:
  explicit PostgresDatabase(const Access& access)
      : connection_(access, /*is_for_replication=*/false), slot_(access, connection_) {}

  std::string default_schema() const override { return "public"; }
  bool includes_other_schemas() const override { return true; }
  std::vector<std::string> FindProblems() override { return slot_.FindProblems(); }

  std::vector<SourceTable> ListTables(const TableFilter& filter) override {
    std::vector<SourceTable> tables = postgres::ListTables(connection_, slot_, filter);
    for (const SourceTable& table : tables) {
      if (table.is_logged) continue;
      for (const Details::Part& part : Details::Parse(table.details).parts) {
        if (part.membership.empty()) unpublished_[part.id] = part.links;
      }
    }
    return tables;
  }
  bool Publish(std::span<const SourceTable> tables) override {
    return slot_.owns_publication() && postgres::Publish(connection_, slot_, tables);
  }

  Comparison Compare(const std::string& before_text, const SourceTable& table,
                     std::span<const ColumnId> key, Position applied) override {
    if (before_text == table.details) return {.details = before_text};
    Details before = Details::Parse(before_text);
    if (applied >= before.past.until) before.past = {};
    Details now = Details::Parse(table.details);
    // The log may hold changes that a part had before it was attached, unless it was unpublished.
    const auto is_blank = [&](const Details::Part& part) {
      return (part.was_created_in_place || unpublished_[part.id] == part.links) &&
             !ListWriters().contains(part.id) && IsEmpty(connection_, part);
    };
    if (auto doubt = FindDoubt(before, now, key, is_blank)) return {.doubt = std::move(doubt)};
    now.past = PastOf(before, now, [&] { return Mark(); });
    return {.details = now.Print()};
  }
  std::unique_ptr<RowDecoder> MakeDecoder(const std::string& details, const RowLayout& layout,
                                          const UsedColumns&) const override {
    return MakeTupleDecoder(MatchColumns(Details::Parse(details), layout));
  }

  Progress StartLog(std::span<const SourceTable> tables,
                    const std::function<void(const std::string&)>& on_wait) override {
    return slot_.StartLog([&] { Publish(tables); }, on_wait);
  }
  std::unique_ptr<Log> OpenLog(Progress& progress, Position furthest, const TableFilter&) override {
    return slot_.OpenLog(progress, furthest);
  }
  std::unique_ptr<Log> OpenLogCopy(const Progress&, const TableFilter&) override {
    return slot_.OpenLogCopy();
  }
  void CheckLog(Progress& progress) override { slot_.CheckLog(progress.origin); }
  void DropLog() override { slot_.DropLog(); }
  Retention MeasureLog(const Progress& progress) override {
    Retention retention = slot_.MeasureLog();
    retention.unread_bytes =
        static_cast<int64_t>(retention.end - std::min(retention.end, progress.position));
    return retention;
  }

  // The server sends only log that it has flushed. If some is not, a transaction that takes an id
  // and commits has it flushed soon.
  Position Mark() override {
    return ParseLsn(connection_.QueryValue(R"(
        SELECT lsn, CASE WHEN lsn > pg_current_wal_flush_lsn() THEN pg_current_xact_id() END
        FROM pg_current_wal_insert_lsn() lsn)"));
  }

  // A transaction holds its locks until queries can see it. Its id is the same once it is prepared.
  std::map<PartId, std::set<std::string>> ListWriters() override {
    std::map<PartId, std::set<std::string>> writers;
    for (const Connection::Row& row : connection_.Query(R"(
        WITH locks AS MATERIALIZED (SELECT * FROM pg_locks WHERE granted)
        SELECT r.relation, x.transactionid FROM locks r JOIN locks x USING (virtualtransaction)
        WHERE r.locktype = 'relation' AND x.locktype = 'transactionid' AND x.mode = 'ExclusiveLock'
          AND r.database = (SELECT oid FROM pg_database WHERE datname = current_database())
          AND r.mode IN ('RowExclusiveLock', 'AccessExclusiveLock'))"))
      writers[ToInteger(row[0])].insert("transaction " + row[1]);
    return writers;
  }

  std::vector<Range> SplitIntoRanges(const SourceTable& table, int64_t bytes) override {
    return postgres::SplitIntoRanges(connection_, table, bytes);
  }
  void ReadRange(const Selection& selection, const Range& range,
                 const RowConsumer& consume) override {
    postgres::ReadRange(connection_, selection, range, consume);
  }
  Snapshot BeginSnapshot(const SourceTable& table, bool) override {
    return postgres::BeginSnapshot(connection_, table);
  }
  void EndSnapshot() override { connection_.Query("COMMIT"); }
  void ReadAll(const Selection& selection, const RowConsumer& consume) override {
    postgres::ReadAll(connection_, selection, consume);
  }
  void ReadKeys(const Selection& selection, PartId part, std::span<const ColumnId> key,
                std::span<const std::vector<std::string>> values,
                const RowConsumer& consume) override {
    postgres::ReadKeys(connection_, selection, part, key, values, consume);
  }

 private:
  Connection connection_;
  Slot slot_;
  // The links with which each part has been seen outside the publication.
  std::map<PartId, std::string> unpublished_;
};

}  // namespace

std::vector<std::string> Options() { return {"publication"}; }

std::unique_ptr<Database> Connect(const Access& access) {
  return std::make_unique<PostgresDatabase>(access);
}

}  // namespace tarn::connector::postgres
