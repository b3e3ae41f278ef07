#include "replica/commands/table_comparison.h"

#include "base/limits.h"
#include "base/time.h"
#include "cdc/uncommitted_write.h"
#include "engine/commit/turns.h"
#include "engine/duck/environment.h"
#include "engine/duck/query/query.h"
#include "engine/duck/query/sink.h"
#include "engine/duck/types/chunks.h"
#include "engine/duck/types/types.h"
#include "engine/duck/variant/vectors.h"
#include "engine/write/change_writer.h"
#include "replica/apply/events.h"
#include "replica/log/progress.h"
#include "replica/source_view.h"

namespace tarn::replica {
namespace {

using table::TypeId;

constexpr int32_t kLakeRange = -1;
constexpr int32_t kChangedRange = -2;

constexpr const char* kRepairOperation = "REPAIR";

// The first query reads the digests of each row's key and of the whole row, with the range that the
// row came from. The second reads the first, and gives each key that differs or has changed.
constexpr const char* kPerRowQuery = R"(
    SELECT key, bool_or(place = -2) AS is_changed,
           sum(CASE WHEN place >= 0 THEN 1 WHEN place = -1 THEN -1 ELSE 0 END) AS surplus,
           max(place) AS last_range, min(place) FILTER (place >= 0) AS first_range
    GROUP BY key, whole)";
constexpr const char* kPerKeyQuery = R"(
    SELECT key, bool_or(is_changed), sum(abs(surplus))::BIGINT, max(last_range), min(first_range)
    GROUP BY key HAVING bool_or(is_changed OR surplus <> 0))";

void CheckCancelled(ClientContext& context) {
  if (duck::EnvironmentOf(context).is_cancelled) throw dd::InterruptException();
}

// DuckDB's casts spell the ends of time and years before 1 in their own way, and lack zero dates.
bool IsOrdinary(std::string_view text) {
  return text.find("infinity") == text.npos && text.find(" BC") == text.npos &&
         !text.starts_with("0000-");
}

bool IsCast(TypeId type) {
  return type != TypeId::kString && type != TypeId::kBinary && type < TypeId::kVariant;
}

std::unique_ptr<connector::Log> OpenLogCopy(connector::Database& database,
                                            const catalog::ReplicaRecord& record) {
  if (!record.position)
    Fail(sqlstate::kBadState, "The replica has not begun to follow its source. Run it first.");
  std::set<std::string> names;
  for (const auto& [name, table] : record.tables) names.insert(table.source_name);
  return database.OpenLogCopy(ProgressOf(record),
                              [names](const std::string& schema, const std::string& name) {
                                return names.contains(schema + "." + name);
                              });
}

}  // namespace

LogCopy::LogCopy(ClientContext& context, connector::Database& database,
                 const catalog::ReplicaRecord& record)
    : context_(context),
      database_(database),
      receiver_(dd::BufferManager::GetBufferManager(context), OpenLogCopy(database, record), {}, 0,
                SIZE_MAX) {}

TableChanges LogCopy::CatchUp(std::span<const PartId> parts) {
  for (const Position mark = database_.Mark(); !receiver_.Await(mark, /*wait_ms=*/100);)
    CheckCancelled(context_);
  const Batch batch = receiver_.Take();
  receiver_.Acknowledge(batch.end);
  changes_.insert(batch.parts.begin(), batch.parts.end());
  TableChanges changes(changes_.lower_bound(connector::kEveryPart),
                       changes_.upper_bound(connector::kEveryPart));
  for (const PartId part : parts)
    changes.insert(changes_.lower_bound(part), changes_.upper_bound(part));
  return changes;
}

TableComparison::TableComparison(ClientContext& context, connector::Database& database,
                                 LogCopy& log, table::TablePtr table)
    : context_(context),
      database_(database),
      log_(log),
      table_(std::move(table)),
      stored_(cdc::LoadState(duck::StoreOf(context), *table_).value_or(cdc::State())) {
  const std::optional<TableState> state = TableState::From(stored_);
  if (!state) Fail(sqlstate::kMustCopy, "The table has lost the replica's state");
  state_ = *state;
  source_ = Describe();
  connector::Comparison comparison =
      database.Compare(state_.details, source_, state_.key, state_.position);
  if (comparison.doubt) throw Error(sqlstate::kMustCopy, *comparison.doubt);
  details_ = std::move(comparison.details);
  mapping_ = Mapping::AsStored(*table_, stored_, source_);
}

connector::SourceTable TableComparison::Describe() const {
  for (connector::SourceTable& table :
       database_.ListTables([&](const std::string& schema, const std::string& name) {
         return schema + "." + name == state_.source_name;
       })) {
    if (table.problem) throw Error(sqlstate::kMustCopy, *table.problem);
    return std::move(table);
  }
  Fail(sqlstate::kMustCopy, "The source has dropped or renamed {}", state_.source_name);
}

// The replica's own parsers read only the rows that DuckDB's casts would read differently.
void TableComparison::ReadSource(size_t range, const RowBuilder::Consumer& consume) const {
  const size_t width = mapping_.columns.size();
  std::vector<table::Field> texts = mapping_.Fields();
  for (table::Field& field : texts) {
    if (!field.type.has_variant()) field.type = WithText(field.type, IsCast);
  }
  RowBuilder unusual(context_, mapping_, consume);
  RowBuilder ordinary(
      context_, mapping_, mapping_.All(),
      [&](DataChunk& rows) {
        CheckCancelled(context_);
        DataChunk cast;
        for (size_t i = 0; i < width; ++i) {
          Vector& values = cast.data.emplace_back(
              duck::NewVector(duck::ToDuck(mapping_.FieldOf(i).type), rows.size()));
          if (values.GetType() == rows.data[i].GetType()) {
            values.Reference(rows.data[i]);
            continue;
          }
          dd::VectorOperations::DefaultCast(rows.data[i], values, rows.size());
        }
        cast.CheckCardinality(rows.size());
        consume(cast);
      },
      texts);
  database_.ReadRange({.table = source_, .column_ids = mapping_.SourceIds()}, ranges_[range],
                      [&](std::span<const connector::Cell> cells) {
                        const auto is_ordinary = [](const connector::Cell& cell) {
                          return IsOrdinary(cell.text);
                        };
                        (std::ranges::all_of(cells, is_ordinary) ? ordinary : unusual).Add(cells);
                      });
  ordinary.Flush();
  unusual.Flush();
}

std::vector<Digest> TableComparison::KeysOf(const DataChunk& rows) const {
  return DigestRows(duck::ColumnsAt(rows, mapping_.Identity()));
}

void TableComparison::KeepDiffering(DataChunk& rows, DataChunk& kept) const {
  KeepRows(rows, KeysOf(rows), std::bind_front(&RowCounts::Contains, &differing_), kept);
}

void TableComparison::AddDigests(const DataChunk& rows, int32_t range, Rows& digests,
                                 std::mutex& mutex) const {
  DataChunk chunk;
  chunk.data.push_back(ToVector(KeysOf(rows)));
  chunk.data.push_back(mapping_.key.empty()
                           ? Vector::Ref(chunk.data[0])
                           : ToVector(DigestRows(duck::FirstColumns(rows, rows.ColumnCount()))));
  chunk.data.emplace_back(Value::INTEGER(range), dd::count_t(rows.size()));
  chunk.CheckCardinality(rows.size());
  const std::scoped_lock lock(mutex);
  digests.Append(chunk);
}

// Gives the table's current rows, with the mapping's columns, on many threads at once.
void TableComparison::ScanLake(const table::Table& table,
                               const std::function<void(DataChunk&)>& consume) const {
  std::vector<table::FileRows> files;
  for (const table::LiveFilePtr& file : table::CurrentFiles(table, {})) files.push_back({file});
  if (files.empty()) return;
  std::vector<table::Field> fields = mapping_.Fields();
  std::string query = "SELECT *";
  if (mapping_.keeps_history) {
    query = Format("SELECT * EXCLUDE (c{0}) WHERE c{0} IS NULL", fields.size());
    fields.push_back(*table::FindById(table.schema().fields, stored_.history_ids.at(1)));
  }
  duck::Drain(
      context_,
      duck::SelectFrom(
          context_, query,
          engine::ScanRef(engine::ScanInternal(table, fields, engine::Untagged(files)), "t")),
      consume);
}

// Visits each key that the source has changed since the table's version. A rewrite of the source's
// table moves rows that have not changed, so the table must also be as it was.
void TableComparison::ForEachChangedKey(const std::function<void(const Digest&)>& visit) {
  ChangeReader changes(database_, details_, source_.parts, mapping_, log_.CatchUp(source_.parts),
                       [&](const connector::Transaction& transaction) {
                         return transaction.position < state_.position;
                       });
  if (!changes.truncates().empty() || Describe().details != source_.details)
    Fail(sqlstate::kMustCopy, "The source's table has been truncated or altered");
  std::mutex mutex;
  changes.Read(context_, [&](ChangeReader::Cursor& cursor) {
    RowBuilder keys(context_, mapping_, mapping_.Identity(), [&](DataChunk& rows) {
      const std::vector<Digest> digests = DigestRows(duck::FirstColumns(rows, rows.ColumnCount()));
      const std::scoped_lock lock(mutex);
      std::ranges::for_each(digests, visit);
    });
    while (const RowEvent* event = cursor.Next()) {
      if (!event->before.empty()) keys.Add(event->before);
      if (!event->after.empty()) keys.Add(event->after);
    }
    keys.Flush();
  });
}

void TableComparison::FindDifferences(Rows& digests, Verdict& verdict) {
  auto rows =
      dd::make_uniq<dd::ColumnDataRef>(digests, dd::vector<Identifier>{"key", "whole", "place"});
  rows->alias = "rows";
  QueryNodePtr query = duck::SelectFrom(
      context_, kPerKeyQuery,
      duck::Subquery(duck::SelectFrom(context_, kPerRowQuery, std::move(rows)), "per_row"));
  std::mutex mutex;
  duck::Drain(context_, std::move(query), [&](DataChunk& keys) {
    keys.Flatten();
    const std::scoped_lock lock(mutex);
    for (idx_t row = 0; row < keys.size(); ++row) {
      if (FlatVector::GetData<bool>(keys.data[1])[row]) {
        ++verdict.changing;
        continue;
      }
      const int64_t count =
          mapping_.key.empty() ? FlatVector::GetData<int64_t>(keys.data[2])[row] : 1;
      verdict.differences += count;
      if (differing_.size() == limits::kRepairedRows) continue;
      differing_.Add(FlatVector::GetData<Digest>(keys.data[0])[row], count);
      const int32_t last = FlatVector::GetData<int32_t>(keys.data[3])[row];
      for (int32_t range = last >= 0 ? FlatVector::GetData<int32_t>(keys.data[4])[row] : 0;
           range <= last; ++range)
        differing_ranges_.insert(range);
    }
  });
}

void TableComparison::Compare(Verdict& verdict) {
  // The table may have a transaction that the source's queries cannot see yet.
  for (OpenWriters writers;; std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    if (SourceView view(database_); writers.HaveEnded(view, source_.parts)) break;
    CheckCancelled(context_);
  }
  ranges_ = database_.SplitIntoRanges(source_, Options().chunk_bytes);
  Rows digests(context_, {LogicalType::HUGEINT, LogicalType::HUGEINT, LogicalType::INTEGER});
  std::mutex mutex;
  for (size_t range = 0; range < ranges_.size(); ++range)
    ReadSource(range, [&](DataChunk& rows) {
      AddDigests(rows, static_cast<int32_t>(range), digests, mutex);
    });
  const auto source_rows = static_cast<int64_t>(digests.Count());
  ScanLake(*table_, [&](DataChunk& rows) { AddDigests(rows, kLakeRange, digests, mutex); });

  std::vector<Digest> changed;
  const auto flush = [&] {
    DataChunk chunk;
    chunk.data.push_back(ToVector(changed));
    chunk.data.push_back(Vector::Ref(chunk.data[0]));
    chunk.data.emplace_back(Value::INTEGER(kChangedRange), dd::count_t(changed.size()));
    chunk.CheckCardinality(changed.size());
    digests.Append(chunk);
    changed.clear();
  };
  ForEachChangedKey([&](const Digest& key) {
    changed.push_back(key);
    if (changed.size() == STANDARD_VECTOR_SIZE) flush();
  });
  if (!changed.empty()) flush();
  FindDifferences(digests, verdict);
  verdict.rows = source_rows;
}

// Replaces every row that has a differing key, since the table may have such a key twice.
void TableComparison::Rewrite(const table::TablePtr& table, const Rows& right) {
  table::PendingFiles pending(duck::StoreOf(context_));
  engine::ChangeWriter writer(context_, *table, table->schema().fields, {}, pending);
  writer.ExpectRows();
  engine::ChangeWriter::Stream stream(writer);
  for (DataChunk& rows : right.Chunks()) {
    DataChunk kept;
    KeepDiffering(rows, kept);
    DataChunk spread;
    SpreadRows(mapping_, kept, writer.types(), spread);
    if (spread.size() > 0) stream.Append(spread);
  }
  stream.Flush();
  const std::vector<table::LiveFilePtr> files = table::CurrentFiles(*table, {});
  std::vector<table::Positions> wrong(files.size());
  FindRows(context_, *table, mapping_.key.empty() ? mapping_.Fields() : mapping_.KeyFields(), files,
           std::bind_front(&RowCounts::Contains, &differing_), wrong);
  for (size_t i = 0; i < files.size(); ++i) writer.RemoveRows(files[i], std::move(wrong[i]), {});
  table::Change change = writer.Finish();
  change.operation = kRepairOperation;
  cdc::Commit(context_, table, std::move(change), pending);
}

// The history stays, and each differing key gets a new version, or is closed.
void TableComparison::RewriteHistory(const table::TablePtr& table, const Rows& right) {
  const cdc::State stored = cdc::LoadState(duck::StoreOf(context_), *table).value();
  const TableState state = TableState::From(stored).value();
  TableWrite write(context_, table, stored, mapping_);
  const cdc::Target target = TargetOf(write, /*has_lists=*/false);
  EventBuilder builder(context_, mapping_, target, state.history_epoch);
  const Stamp stamp{
      .transaction = {.position = state.position, .commit_micros = NowMillis() * 1'000}};
  std::mutex mutex;
  const auto add = [&](bool is_delete, DataChunk& rows) {
    DataChunk kept;
    KeepDiffering(rows, kept);
    kept.Flatten();
    const std::scoped_lock lock(mutex);
    builder.Add({.stamp = stamp, .is_delete = is_delete}, kept);
  };
  // At one sequence, an upsert beats a delete.
  ScanLake(*table, std::bind_front(add, true));
  for (DataChunk& rows : right.Chunks()) add(false, rows);
  auto events = std::make_unique<Rows>(context_, target.EventTypes());
  builder.Finish(*events, mutex);
  ApplyEvents(write, target, std::move(events));
  write.Commit(kRepairOperation);
}

void TableComparison::Repair(Verdict& verdict) {
  if (differing_.size() == 0) return;
  Rows right(context_, duck::ToDuck(mapping_.Fields()));
  for (const size_t range : differing_ranges_) {
    ReadSource(range, [&](DataChunk& rows) {
      DataChunk kept;
      KeepDiffering(rows, kept);
      right.Append(kept);
    });
  }
  // The replica may be running. It has applied none of the changes that come after this look at the
  // log, and if it commits first, the repair starts again.
  engine::RetryOnConflict(
      context_, limits::kCommitAttempts, [] { return false; },
      [&] {
        const table::TablePtr table = table_->Reload();
        const auto stored = table ? cdc::LoadState(duck::StoreOf(context_), *table) : std::nullopt;
        const auto state = stored ? TableState::From(*stored) : std::nullopt;
        if (!state || state->copy_id != state_.copy_id || table->schema() != table_->schema())
          Fail(sqlstate::kMustCopy, "The table has been altered or copied again");
        ForEachChangedKey(std::bind_front(&RowCounts::Remove, &differing_));
        if (differing_.size() > 0)
          mapping_.keeps_history ? RewriteHistory(table, right) : Rewrite(table, right);
      });
  verdict.repaired = differing_.Total();
}

}  // namespace tarn::replica
