#include "connector/mysql/reader.h"

#include <algorithm>
#include <charconv>

#include "base/numbers.h"
#include "base/text.h"
#include "connector/mysql/schema/catalog.h"
#include "connector/mysql/values/real_text.h"

namespace tarn::connector::mysql {
namespace {

using Attributes = std::vector<const Attribute*>;

// One table of one server.
class TableReader {
 public:
  TableReader(Server& server, const SourceTable& table)
      : server_(server),
        connection_(server.connection()),
        details_(Details::Parse(table.details)),
        name_{.schema = table.schema, .name = table.name} {
    if (details_.server != server.id())
      connection_.channel().FailLost("another server has answered");
  }

  Attributes Find(std::span<const ColumnId> ids) const {
    Attributes columns;
    for (const ColumnId id : ids) columns.push_back(details_.FindColumn(id));
    return columns;
  }

  // Gives the values in the text that the log's decoder gives.
  void Select(const Attributes& columns, const std::string& clauses, const RowConsumer& consume) {
    std::vector<std::string> expressions;
    std::vector<std::pair<size_t, Attribute::Family>> converted;
    for (const Attribute* column : columns) {
      const Attribute::Family family = column->family();
      if (family == Attribute::kFloat || family == Attribute::kBytes)
        converted.emplace_back(expressions.size(), family);
      expressions.push_back(ExpressionOf(*column));
    }
    std::vector<std::string> texts(columns.size());
    const std::string sql =
        Format("SELECT {} FROM {} {}", Join(expressions, ", "), Backquote(name_), clauses);
    connection_.Stream(sql, [&](std::span<Cell> cells) {
      for (const auto& [i, family] : converted) {
        Cell& cell = cells[i];
        if (cell.kind == Cell::kNull) continue;
        double real = 0;
        if (family == Attribute::kFloat) std::from_chars(cell.text.begin(), cell.text.end(), real);
        cell.text = texts[i] = family == Attribute::kFloat ? RealText(static_cast<float>(real))
                                                           : "\\x" + ToHex(cell.text);
      }
      consume(cells);
    });
  }

  // Returns the columns of the key in the order of its index, or none if rows cannot be found by
  // the key's text.
  Attributes FindIndex() {
    const Attributes key = Find(details_.Key());
    std::map<std::string, Attributes> indexes;
    for (const Connection::Row& row : connection_.Query("SHOW INDEX FROM " + Backquote(name_))) {
      const auto column = std::ranges::find(key, row.at(4), &Attribute::name);
      const bool is_whole = row.at(1) == "0" && row.at(7).empty();
      indexes[row.at(2)].push_back(column != key.end() && is_whole && CanFind(**column) ? *column
                                                                                        : nullptr);
    }
    for (const auto& [name, columns] : indexes) {
      if (std::ranges::is_permutation(columns, key)) return columns;
    }
    return {};
  }

  // Returns each range's first key, apart from the first range's.
  std::vector<Json> FindBounds(int64_t bytes) {
    const Attributes index = FindIndex();
    if (index.empty()) return {};
    if (!connection_.is_mariadb()) connection_.Query("SET information_schema_stats_expiry = 0");
    const Connection::Row size = connection_.QueryRow(Format(
        R"(SELECT coalesce(max(table_rows), 0), coalesce(max(data_length), 0)
           FROM information_schema.tables WHERE table_schema = {} AND table_name = {})",
        TextLiteral(name_.schema), TextLiteral(name_.name)));
    const uint64_t rows = ToUnsigned(size[0]);
    const uint64_t count = std::min(ToUnsigned(size[1]) / bytes + 1, rows);
    if (count <= 1) return {};
    std::vector<Json> bounds = DivideEvenly(index, rows, count);
    if (!bounds.empty()) return bounds;
    std::vector<std::string> names;
    for (const Attribute* column : index) names.push_back(Backquote(column->name));
    for (size_t known = SIZE_MAX; std::exchange(known, bounds.size()) != bounds.size();) {
      const std::string from = bounds.empty() ? "true" : Compare(bounds.back(), ">", ">=");
      Select(
          index,
          Format("WHERE {} ORDER BY {} LIMIT 1 OFFSET {}", from, Join(names, ", "), rows / count),
          [&](std::span<const Cell> cells) {
            Json& bound = bounds.emplace_back(Json::array());
            for (size_t i = 0; i < cells.size(); ++i)
              bound.push_back({index[i]->history.id, cells[i].text});
          });
    }
    return bounds;
  }

  // A bound is a list of the ids and the values of the first columns of the index. The condition is
  // spelt out, since a server would not use the index to compare rows.
  std::string Compare(const Json& bound, std::string_view strictly,
                      std::string_view at_last) const {
    std::string condition;
    for (size_t i = bound.size(); i-- > 0;) {
      const Attribute* column = details_.FindColumn(bound.at(i).at(0));
      if (column == nullptr) Fail(sqlstate::kMustCopy, "Its key has changed");
      const std::string name = Backquote(column->name);
      const std::string value = LiteralOf(*column, bound[i].at(1).get<std::string>());
      condition = condition.empty() ? Format("{} {} {}", name, at_last, value)
                                    : Format("({0} {1} {2} OR {0} = {2} AND {3})", name, strictly,
                                             value, condition);
    }
    return condition;
  }

  static std::string LiteralOf(const Attribute& column, const std::string& text) {
    if (column.family() == Attribute::kBytes)
      return BytesLiteral(FromHex(text.substr(std::min<size_t>(2, text.size()))).value_or(""));
    // A number in quotes would be compared as a double.
    const bool is_number =
        column.family() == Attribute::kInteger || column.family() == Attribute::kDecimal;
    return is_number && !text.empty() && text.find_first_not_of("-.0123456789") == text.npos
               ? text
               : TextLiteral(text);
  }

  Snapshot BeginSnapshot(bool must_be_exact) {
    constexpr int kAttempts = 5;
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      Snapshot snapshot = StartTransaction();
      if (!snapshot.may_have) return snapshot;
      // Within a transaction, MariaDB would go on reporting that transaction's place in the log.
      connection_.Query("ROLLBACK");
    }
    if (!must_be_exact) return StartTransaction();
    // This lock gives way to writers while it waits, and is held only until the snapshot exists.
    // Without autocommit, it also waits for a prepared XA transaction.
    Connection locker(server_.access());
    locker.Query("SET autocommit = 0, lock_wait_timeout = 1, innodb_lock_wait_timeout = 1");
    while (!TryToLock(locker)) connection_.Pause(1'000);
    Snapshot snapshot = StartTransaction();
    locker.Query("UNLOCK TABLES");
    if (snapshot.may_have) snapshot.has = std::exchange(snapshot.may_have, nullptr);
    return snapshot;
  }

 private:
  static std::string ExpressionOf(const Attribute& column) {
    const Attribute::Family family = column.family();
    // The server rounds a float, pads a ZEROFILL number and a year, and sends bits as bytes.
    const bool is_rounded =
        family == Attribute::kFloat || (family == Attribute::kDouble && column.type != "double");
    const bool is_padded = family == Attribute::kBit || column.base_type == "year" ||
                           (family <= Attribute::kDecimal && column.type.ends_with("zerofill"));
    return Backquote(column.name) + (is_rounded ? " * 1e0" : is_padded ? " + 0" : "");
  }

  // Some character sets have several codes for one character, and an enum sorts by its number.
  static bool CanFind(const Attribute& column) {
    const Attribute::Family family = column.family();
    if (family == Attribute::kText)
      return column.charset.starts_with("utf") || column.charset == "latin1" ||
             column.charset == "ascii";
    return (family == Attribute::kInteger && column.base_type != "year") ||
           family == Attribute::kDecimal || family == Attribute::kBytes ||
           family == Attribute::kUuid || family == Attribute::kTemporal;
  }

  // A counter with few holes needs no walk along the index.
  std::vector<Json> DivideEvenly(const Attributes& index, uint64_t rows, uint64_t count) {
    constexpr int kMaxSparseness = 20;
    if (index.size() > 1 || index[0]->family() != Attribute::kInteger) return {};
    const Connection::Row ends = connection_.QueryRow(Format(
        "SELECT min({0}) + 0, max({0}) + 0 FROM {1}", Backquote(index[0]->name), Backquote(name_)));
    const Int128 first = ParseDecimal(ends[0], 20, 0).value_or(0);
    const Int128 span = ParseDecimal(ends[1], 20, 0).value_or(0) - first;
    std::vector<Json> bounds;
    for (uint64_t i = 1; i < count && span <= Int128{rows} * kMaxSparseness; ++i)
      bounds.push_back(
          Json::array({{index[0]->history.id, FormatDecimal(first + span * i / count, 0)}}));
    return bounds;
  }

  // Only MariaDB says where in its log a snapshot is, and even that leaves XA commits in doubt.
  // Otherwise the snapshot is somewhere between two ends of the log.
  Snapshot StartTransaction() {
    const Numbering numbering{.shift = details_.shift};
    // MariaDB's log has only whole seconds.
    const uint64_t micros = ToUnsigned(connection_.QueryValue(Format(
        "SELECT floor(unix_timestamp(now({})) * 1000000)", connection_.is_mariadb() ? 0 : 6)));
    Position first = numbering.PositionOf(server_.AwaitVisibleEnd());
    const bool has_prepared = connection_.is_mariadb() && !connection_.Query("XA RECOVER").empty();
    connection_.Query("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY");
    const Position last = numbering.PositionOf(connection_.is_mariadb() ? server_.FindSnapshotEnd()
                                                                        : server_.FindEnd());
    if (has_prepared) {
      first = 0;
    } else if (connection_.is_mariadb() &&
               connection_.QueryRow("SHOW GLOBAL STATUS LIKE 'Com_xa_prepare'").at(1) == "0") {
      first = last;
    }
    const auto before = [](Position end) -> TransactionFilter {
      return [end](const Transaction& transaction) { return transaction.position < end; };
    };
    return {.has = before(first),
            .may_have = first == last ? nullptr : before(last),
            .micros = static_cast<int64_t>(micros)};
  }

  bool TryToLock(Connection& locker) const try {
    locker.Query(Format("LOCK TABLES {} READ", Backquote(name_)));
    return true;
  } catch (const ServerError& error) {
    if (error.sqlstate() == sqlstate::kLockTimeout) return false;
    if (error.sqlstate() != sqlstate::kPermission) throw;
    Fail(sqlstate::kPermission,
         "It has no key, so a busy source must lock it for a moment to copy it. Add a primary key, "
         "or grant LOCK TABLES on {}.*",
         Backquote(name_.schema));
  }

  Server& server_;
  Connection& connection_;
  const Details details_;
  const QualifiedName name_;
};

}  // namespace

std::vector<Range> SplitIntoRanges(Server& server, const SourceTable& table, int64_t bytes) {
  server.AwaitVisibleEnd();
  std::vector<Range> ranges = {{.part = table.id}};
  for (const Json& bound : TableReader(server, table).FindBounds(bytes)) {
    ranges.back().end = bound.dump();
    ranges.push_back({.part = table.id, .first = bound.dump()});
  }
  return ranges;
}

void ReadRange(Server& server, const Selection& selection, const Range& range,
               const RowConsumer& consume) {
  TableReader reader(server, selection.table);
  std::string clauses = "WHERE true";
  if (!range.first.empty()) clauses += " AND " + reader.Compare(ParseJson(range.first), ">", ">=");
  if (!range.end.empty()) clauses += " AND " + reader.Compare(ParseJson(range.end), "<", "<");
  reader.Select(reader.Find(selection.column_ids), clauses, consume);
}

Snapshot BeginSnapshot(Server& server, const SourceTable& table, bool must_be_exact) {
  return TableReader(server, table).BeginSnapshot(must_be_exact);
}

void ReadKeys(Server& server, const Selection& selection, std::span<const ColumnId> key,
              std::span<const std::vector<std::string>> values, const RowConsumer& consume) {
  constexpr size_t kQueryBytes = size_t{256} << 10;
  TableReader reader(server, selection.table);
  const Attributes columns = reader.Find(key);
  const bool is_list = columns.size() == 1;
  for (size_t row = 0; row < values[0].size();) {
    std::string keys;
    for (; row < values[0].size() && keys.size() < kQueryBytes; ++row) {
      std::vector<std::string> terms;
      for (size_t i = 0; i < columns.size(); ++i)
        terms.push_back((is_list ? "" : Backquote(columns[i]->name) + " = ") +
                        TableReader::LiteralOf(*columns[i], values[i][row]));
      keys += (keys.empty() ? "" : is_list ? ", " : " OR ") + Join(terms, " AND ");
    }
    reader.Select(
        reader.Find(selection.column_ids),
        is_list ? Format("WHERE {} IN ({})", Backquote(columns[0]->name), keys) : "WHERE " + keys,
        consume);
  }
}

}  // namespace tarn::connector::mysql
