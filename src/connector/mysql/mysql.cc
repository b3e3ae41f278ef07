#include "connector/mysql/mysql.h"

#include "base/ids.h"
#include "base/text.h"
#include "connector/mysql/reader.h"
#include "connector/mysql/tables.h"
#include "connector/mysql/values/image_decoder.h"

namespace tarn::connector::mysql {
namespace {

class MysqlDatabase final : public Database {
 public:
  explicit MysqlDatabase(const Access& access) : server_(access), charsets_(Charsets::Of(access)) {}

  std::string default_schema() const override { return server_.database(); }
  bool includes_other_schemas() const override { return false; }
  std::vector<std::string> FindProblems() override { return server_.FindProblems(); }

  std::vector<SourceTable> ListTables(const TableFilter& filter) override {
    if (!tables_) return ListTablesOnce(server_, filter);
    if (!std::exchange(is_refreshed_, false)) tables_->Refresh(read_);
    std::vector<SourceTable> tables;
    for (const SourceTable& table : tables_->list()) {
      if (filter(table.schema, table.name)) tables.push_back(table);
    }
    return tables;
  }
  // The server logs every table.
  bool Publish(std::span<const SourceTable>) override { return false; }

  Comparison Compare(const std::string& before, const SourceTable& table, std::span<const ColumnId>,
                     Position applied) override {
    if (applied > unplaced_.first && applied <= unplaced_.second)
      return {.doubt =
                  "The source failed over while the table was ahead of the replica's other tables"};
    if (before == table.details) return {.details = before};
    return {.doubt = FindDoubt(Details::Parse(before), Details::Parse(table.details)),
            .details = table.details};
  }
  std::unique_ptr<RowDecoder> MakeDecoder(const std::string& details, const RowLayout& layout,
                                          const UsedColumns& used) const override {
    return MakeImageDecoder(Details::Parse(details), static_cast<const RowImages&>(layout), used,
                            *charsets_);
  }

  Progress StartLog(std::span<const SourceTable>,
                    const std::function<void(const std::string&)>&) override {
    DropLog();
    const Coordinates end = server_.AwaitVisibleEnd();
    Checkpoint start{.numbering = Numbering::After(0, server_.id(), end.file),
                     .gtids = server_.ReadExecutedAt(end),
                     .lineage = std::make_shared<Lineage>(
                         Lineage{.seed = static_cast<uint64_t>(RandomPositive())})};
    return {.position = start.numbering.PositionOf(end), .origin = start.Print()};
  }

  std::unique_ptr<Log> OpenLog(Progress& progress, Position furthest,
                               const TableFilter& filter) override {
    read_ = Checkpoint::From(progress);
    CheckSettings();
    if (read_.numbering.server == server_.id()) {
      CheckLogReaches(server_.ListFiles(), read_.numbering.CoordinatesOf(furthest));
    } else {
      read_.numbering =
          Numbering::After(furthest, server_.id(), server_.ListFiles().begin()->first);
      read_.file_created = 0;
      read_.oldest_prepare = 0;
      if (server_.connection().is_mariadb()) read_.ordered_from = Mark();
      unplaced_ = {progress.position, furthest};
    }
    // A table that is ahead may have been committed under a later lineage.
    if (furthest > progress.position) read_.catalog.reset();
    std::unique_ptr<Log> log = Open(filter, Stream::kReplica);
    progress.origin = read_.Print();
    return log;
  }

  std::unique_ptr<Log> OpenLogCopy(const Progress& progress, const TableFilter& filter) override {
    read_ = Checkpoint::From(progress);
    if (read_.numbering.server != server_.id())
      Fail(sqlstate::kBadState, "The source has failed over. Run the replica first.");
    read_.catalog.reset();
    return Open(filter, Stream::kCopy);
  }

  void CheckLog(Progress& progress) override {
    read_ = Checkpoint::From(progress);
    CheckSettings();
    CheckPurged();
    tables_.value().Refresh(read_);
    is_refreshed_ = true;
    progress.origin = read_.Print();
  }

  // The server keeps nothing for a replica. It takes a moment to notice that a reader has died.
  void DropLog() override {
    constexpr int kLooks = 100;
    for (int look = 0; server_.IsRead(server_.access().replica_id); ++look) {
      if (look == kLooks) FailInUse();
      server_.connection().Pause(50);
    }
  }

  Retention MeasureLog(const Progress& progress) override {
    Retention retention{.is_read = server_.IsRead(server_.access().replica_id)};
    if (progress.origin.empty()) return retention;
    const std::map<int64_t, LogFile> files = server_.ListFiles();
    const Coordinates end = server_.FindEnd();
    Numbering numbering = Checkpoint::From(progress).numbering;
    if (numbering.server != server_.id())
      numbering = Numbering::After(progress.position, server_.id(), files.begin()->first);
    const Coordinates read = numbering.CoordinatesOf(progress.position);
    for (auto file = files.lower_bound(read.file); file != files.end(); ++file) {
      const uint64_t size = file->first == end.file ? end.offset : file->second.size;
      retention.unread_bytes +=
          static_cast<int64_t>(size - std::min(size, file->first == read.file ? read.offset : 0));
    }
    retention.end = numbering.PositionOf(end);
    return retention;
  }

  Position Mark() override { return read_.numbering.PositionOf(server_.FindEnd()); }
  std::map<PartId, std::set<std::string>> ListWriters() override { return {}; }

  std::vector<Range> SplitIntoRanges(const SourceTable& table, int64_t bytes) override {
    return mysql::SplitIntoRanges(server_, table, bytes);
  }
  void ReadRange(const Selection& selection, const Range& range,
                 const RowConsumer& consume) override {
    mysql::ReadRange(server_, selection, range, consume);
  }
  Snapshot BeginSnapshot(const SourceTable& table, bool must_be_exact) override {
    return mysql::BeginSnapshot(server_, table, must_be_exact);
  }
  void EndSnapshot() override { server_.connection().Query("COMMIT"); }
  void ReadAll(const Selection& selection, const RowConsumer& consume) override {
    mysql::ReadRange(server_, selection, {}, consume);
  }
  void ReadKeys(const Selection& selection, PartId, std::span<const ColumnId> key,
                std::span<const std::vector<std::string>> values,
                const RowConsumer& consume) override {
    mysql::ReadKeys(server_, selection, key, values, consume);
  }

 private:
  // The stream must know the tables' foreign keys before it reads any rows.
  std::unique_ptr<Log> Open(const TableFilter& filter, Stream::Purpose purpose) {
    tables_.emplace(server_, filter, charsets_).Refresh(read_);
    return std::make_unique<Stream>(server_, read_, tables_->scope(), charsets_, purpose);
  }

  void CheckSettings() {
    if (const std::vector<std::string> problems = server_.FindSettingProblems(); !problems.empty())
      throw Error(sqlstate::kBadState, Join(problems, "\n"));
  }

  // Loading a dump, for one, gives a server transactions that its log never had. But a file that
  // has been purged may still be on its way here, so the test waits until the log has been read.
  void CheckPurged() {
    if (!purged_ || read_.gtids.Includes(purged_->first)) purged_ = {server_.ReadPurged(), Mark()};
    if (read_.position >= purged_->second && !read_.gtids.Includes(purged_->first)) {
      Fail(sqlstate::kLogGap,
           "The source has transactions that its log lacks. Its gtid_purged is {}",
           purged_->first.Print());
    }
  }

  Server server_;
  const std::shared_ptr<Charsets> charsets_;
  Checkpoint read_;  // How far the log has been read, once it is open.
  std::optional<Tables> tables_;
  bool is_refreshed_ = false;
  // After a failover, the positions of the old server's that are past the checkpoint.
  std::pair<Position, Position> unplaced_;
  std::optional<std::pair<GtidSet, Position>> purged_;  // With the end of the log at the time.
};

}  // namespace

std::vector<std::string> Options() { return {}; }

std::unique_ptr<Database> Connect(const Access& access) {
  return std::make_unique<MysqlDatabase>(access);
}

}  // namespace tarn::connector::mysql
