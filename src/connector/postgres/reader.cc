#include "connector/postgres/reader.h"

#include "base/text.h"
#include "connector/postgres/pgoutput.h"

namespace tarn::connector::postgres {
namespace {

// Begins a transaction that holds the parts' locks before it takes its snapshot, since an older
// snapshot would see a rewritten table as empty. Gives up sooner than the server looks for
// deadlocks, so that Tarn never makes one of the application's transactions fail.
bool TryToBegin(Connection& connection, std::span<const Details::Part> parts) {
  std::string sql =
      "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL lock_timeout = 200;";
  std::vector<std::string> names;
  std::vector<std::string> ids;
  for (const Details::Part& part : parts) {
    sql += Format("LOCK TABLE ONLY {} IN ACCESS SHARE MODE;", part.name);
    names.push_back(part.name);
    ids.push_back(std::to_string(part.id));
  }
  try {
    connection.Query(sql + "SET LOCAL lock_timeout = 0");
  } catch (const Error& error) {
    if (error.sqlstate() != sqlstate::kLockTimeout && error.sqlstate() != sqlstate::kNoTable) throw;
    connection.Query("ROLLBACK");
    if (error.sqlstate() == sqlstate::kLockTimeout) return false;
    Fail(sqlstate::kMustCopy, "The table has been renamed or dropped");
  }
  if (connection.QueryValue("SELECT $1::regclass[]::oid[] = $2::oid[]",
                            {ArrayOf(names), ArrayOf(ids)}) == "t")
    return true;
  connection.Query("ROLLBACK");
  Fail(sqlstate::kMustCopy, "Another table has taken its name");
}

// Also checks that the columns are as `details` has them. The locks then keep them so.
void Begin(Connection& connection, const Details& details, std::span<const Details::Part> parts) {
  while (!TryToBegin(connection, parts)) continue;
  std::vector<std::string> ids;
  std::vector<std::string> names;
  std::vector<std::string> versions;
  for (const Details::Part& part : parts) {
    for (const auto& [id, xmin] : part.columns) {
      ids.push_back(std::to_string(part.id));
      names.push_back(details.FindColumn(id)->name);
      versions.push_back(xmin);
    }
  }
  const std::vector<Connection::Row> altered = connection.Query(
      R"(SELECT column_name FROM unnest($1::oid[], $2::name[], $3::xid[]) known(id, column_name, version)
         LEFT JOIN pg_attribute a ON attrelid = id AND attname = column_name
         WHERE a.xmin IS DISTINCT FROM version LIMIT 1)",
      {ArrayOf(ids), ArrayOf(names), ArrayOf(versions)});
  if (altered.empty()) return;
  connection.Query("ROLLBACK");
  Fail(sqlstate::kMustCopy, "Its column {} was altered while the table was being read",
       altered[0][0]);
}

const Details::Part& PartOf(const Details& details, PartId id) {
  const Details::Part* part = details.FindPart(id);
  if (part == nullptr) Fail(sqlstate::kMustCopy, "A partition has been removed");
  return *part;
}

std::string SelectFrom(const Details& details, const Details::Part& part,
                       std::span<const ColumnId> column_ids) {
  std::vector<std::string> names;
  for (const ColumnId id : column_ids) names.push_back(QuoteName(details.FindColumn(id)->name));
  return Format("SELECT {} FROM ONLY {} source WHERE ({})", Join(names, ", "), part.name,
                part.filter.empty() ? "true" : part.filter);
}

void CopyOut(Connection& connection, const std::string& query, size_t width,
             const RowConsumer& consume) {
  connection.Query(Format("COPY ({}) TO STDOUT", query));
  std::vector<Cell> cells;
  while (const std::optional<std::span<char>> line = connection.ReadCopy(/*wait_ms=*/100)) {
    if (line->empty()) continue;
    SplitCopyLine(*line, cells);
    if (cells.size() != width)
      Fail(sqlstate::kProtocol, "Malformed message: a copied row has the wrong number of values");
    consume(cells);
  }
}

}  // namespace

std::vector<Range> SplitIntoRanges(Connection& connection, const SourceTable& table,
                                   int64_t bytes) {
  std::vector<Range> ranges;
  const Details details = Details::Parse(table.details);
  for (const Details::Part& part : details.parts) {
    Begin(connection, details, {&part, 1});
    // The table's size includes its large values, which lie outside its pages.
    const Connection::Row row =
        connection
            .Query(
                "SELECT pg_relation_size($1) / current_setting('block_size')::int, "
                "pg_table_size($1)",
                {std::to_string(part.id)})
            .at(0);
    connection.Query("COMMIT");
    const int64_t pages = ToInteger(row[0]);
    const int64_t count = std::min(pages, ToInteger(row[1]) / bytes + 1);
    for (int64_t i = 0; i < count; ++i) {
      ranges.push_back({.part = part.id,
                        .first = std::to_string(pages * i / count),
                        .end = std::to_string(pages * (i + 1) / count)});
    }
  }
  return ranges;
}

void ReadRange(Connection& connection, const Selection& selection, const Range& range,
               const RowConsumer& consume) {
  const Details details = Details::Parse(selection.table.details);
  const Details::Part& part = PartOf(details, range.part);
  Begin(connection, details, {&part, 1});
  connection.Query("SET LOCAL enable_seqscan = off; SET LOCAL enable_tidscan = on");
  CopyOut(connection,
          Format("{} AND ctid >= '({},0)' AND ctid < '({},0)'",
                 SelectFrom(details, part, selection.column_ids), ToInteger(range.first),
                 ToInteger(range.end)),
          selection.column_ids.size(), consume);
  connection.Query("COMMIT");
}

Snapshot BeginSnapshot(Connection& connection, const SourceTable& table) {
  const Details details = Details::Parse(table.details);
  Begin(connection, details, details.parts);
  const std::vector<std::string> fields =
      Split(connection.QueryValue("SELECT pg_current_snapshot()"), ':');
  const int64_t end = ToInteger(fields.at(1));
  std::set<int64_t> open;
  for (const std::string& id : Split(fields.at(2), ',')) {
    if (!id.empty()) open.insert(ToInteger(id));
  }
  const auto has = [end, open = std::move(open)](const Transaction& transaction) {
    // The log has only the low 32 bits of an id, which wrap around.
    const int64_t id = end + static_cast<int32_t>(transaction.id - end);
    return id < end && !open.contains(id);
  };
  return {.has = has,
          .micros = ToInteger(
              connection.QueryValue("SELECT (extract(epoch FROM now()) * 1000000)::bigint"))};
}

void ReadAll(Connection& connection, const Selection& selection, const RowConsumer& consume) {
  const Details details = Details::Parse(selection.table.details);
  for (const Details::Part& part : details.parts) {
    CopyOut(connection, SelectFrom(details, part, selection.column_ids),
            selection.column_ids.size(), consume);
  }
}

void ReadKeys(Connection& connection, const Selection& selection, PartId part_id,
              std::span<const ColumnId> key, std::span<const std::vector<std::string>> values,
              const RowConsumer& consume) {
  const Details details = Details::Parse(selection.table.details);
  const Details::Part& part = PartOf(details, part_id);
  std::vector<std::string> lists;
  std::vector<std::string> conditions;
  Connection::Parameters parameters;
  for (size_t i = 0; i < key.size(); ++i) {
    const std::string& name = details.FindColumn(key[i])->name;
    // An extension's type has its = in the extension's schema, which is not in the search path.
    const Connection::Row type = connection
                                     .Query(R"(
        SELECT format_type(atttypid, atttypmod),
               CASE typtype WHEN 'b' THEN typnamespace::regnamespace::text ELSE 'pg_catalog' END
        FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = $1 AND attname = $2)",
                                            {std::to_string(part.id), name})
                                     .at(0);
    lists.push_back(Format("unnest(${}::text[]) AS k{}", i + 1, i));
    conditions.push_back(
        Format("source.{} OPERATOR({}.=) wanted.k{}::{}", QuoteName(name), type[1], i, type[0]));
    parameters.push_back(ArrayOf(values[i]));
  }
  connection.Query(
      "SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; "
      "SET LOCAL enable_mergejoin = off");
  connection.Stream(Format("{} AND EXISTS (SELECT FROM (SELECT {}) wanted WHERE {})",
                           SelectFrom(details, part, selection.column_ids), Join(lists, ", "),
                           Join(conditions, " AND ")),
                    parameters, consume);
}

bool IsEmpty(Connection& connection, const Details::Part& part) try {
  if (!TryToBegin(connection, {&part, 1})) return false;
  const bool is_empty = connection.Query(Format("SELECT FROM ONLY {} LIMIT 1", part.name)).empty();
  connection.Query("COMMIT");
  return is_empty;
} catch (const Error& error) {
  if (error.sqlstate() != sqlstate::kMustCopy) throw;
  return false;
}

}  // namespace tarn::connector::postgres
