#include "simulation/statements.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace tarn::test {
namespace {

using Names = std::vector<std::string>;

constexpr int kSharedIds = 16;  // the ids that events and merges contend for
constexpr size_t kFixedColumns = 3;

std::string Tuple(const Names& columns, const Cells& cells) {
  Names values;
  for (const std::string& column : columns)
    values.push_back(cells.contains(column) ? std::to_string(cells.at(column)) : "NULL::INT");
  return Join(values, ", ");
}

Names SentColumns(const Model& model) {
  Names columns = model.columns;
  std::erase_if(columns, [](const std::string& column) { return column.starts_with("__"); });
  return columns;
}

void DeleteIf(Model& model, const std::function<bool(int id)>& is_doomed) {
  for (const auto& [id, row] : std::map(model.rows)) {
    if (is_doomed(id)) model.Delete(id);
  }
}

// For each commit after `from`, the net change in the number of rows with each (id, v).
Names Balances(const std::vector<Version>& versions, size_t from, size_t to) {
  Names lines;
  for (size_t i = from; i < to; ++i) {
    std::map<std::pair<int, int>, int> balances;
    for (const int step : {0, 1}) {
      for (const auto& [key, row] : versions[i + step].model.rows)
        balances[{row.cells.at("id"), row.cells.at("v")}] += step == 0 ? -1 : 1;
    }
    for (const auto& [row, balance] : balances) {
      if (balance != 0)
        lines.push_back(
            Format("{} | {} | {} | {}", versions[i + 1].id, row.first, row.second, balance));
    }
  }
  lines.insert(lines.begin(), "version | id | v | balance");
  return lines;
}

}  // namespace

std::string Author::CreateTable() {
  const auto flag = [&] { return dice_.OneIn(2) ? "true" : "false"; };
  const auto mode = [&] { return dice_.OneIn(4) ? "copy-on-write" : "merge-on-read"; };
  Names properties;
  const auto set = [&](const char* key, const std::string& value) {
    properties.push_back(Format("'{}' = '{}'", key, value));
  };
  if (is_delta_) {
    set("delta.columnMapping.mode", dice_.OneIn(2) ? "name" : "id");
    set("delta.checkpointInterval", std::to_string(2 + dice_.Below(9)));
    set("delta.enableDeletionVectors", dice_.OneIn(4) ? "false" : "true");
    set("delta.enableChangeDataFeed", flag());
    set("delta.enableRowTracking", flag());
    set("delta.enableInCommitTimestamps", flag());
    if (dice_.OneIn(2)) set("delta.logRetentionDuration", "interval 0 hours");
  } else {
    set("format-version", dice_.OneIn(3) ? "2" : "3");
    set("commit.manifest.min-count-to-merge", std::to_string(2 + dice_.Below(20)));
    set("write.delete.mode", mode());
    set("write.update.mode", mode());
    set("write.merge.mode", mode());
  }
  const char* partitioning = dice_.OneIn(2) ? "PARTITIONED BY (p)" : "";
  const char* key = dice_.OneIn(2) && keeper_ != Keeper::kType2 ? "PRIMARY KEY" : "";
  // A branch needs a version to start from.
  const char* branch =
      "INSERT INTO t VALUES (0, 0, 0); DELETE FROM t; ALTER TABLE t CREATE BRANCH b";
  return Format("CREATE TABLE t (id INT {}, p INT, v INT) USING {} {} TBLPROPERTIES ({}); {}", key,
                is_delta_ ? "delta" : "iceberg", partitioning, Join(properties, ", "),
                is_delta_ ? "" : branch);
}

std::string Author::Order() const {
  return keeper_ == Keeper::kType2 ? "ORDER BY COLUMNS('^(id|__START_AT)$')" : "ORDER BY id";
}

Statement Author::Next(const Model& now, const std::vector<Version>& versions, size_t first_kept) {
  if (!is_delta_ && dice_.OneIn(8)) return OnBranch();
  const int roll = dice_.Below(100);
  if (roll < 49) return ChangeRows(now);
  if (roll < 57 || (roll < 64 && keeper_ == Keeper::kType2)) return Transaction(now);
  if (roll < 64) return Alter(now);
  if (roll < 69) return {"OPTIMIZE", dice_.OneIn(3) ? "REORG TABLE t APPLY (PURGE)" : "OPTIMIZE t"};
  if (roll < 74) return {"VACUUM", "VACUUM t RETAIN 0 HOURS"};
  return roll < 80 || versions.empty() ? Query() : OnHistory(versions, first_kept);
}

Cells Author::NewCells(const Model& now, int id) {
  Cells cells;
  for (const std::string& column : SentColumns(now)) cells[column] = dice_.Below(1000);
  cells["id"] = id;
  cells["p"] = dice_.Below(3);
  return cells;
}

Statement Author::ChangeRows(const Model& now) {
  const int roll = dice_.Below(40);
  if (roll < 18 && keeper_ == Keeper::kMirror) return Mirror(now);
  if (roll < 18 || keeper_ == Keeper::kType2) return AutoCdc(now);
  if (roll < 24) return Insert(now);
  if (roll < 29) return Update(now);
  if (roll < 34) return Delete();
  return roll < 39 ? Merge(now) : Overwrite(now);
}

Statement Author::Insert(const Model& now) {
  std::vector<Cells> rows(1 + dice_.Below(3));
  Names tuples;
  for (Cells& cells : rows) {
    cells = NewCells(now, next_id_++);
    tuples.push_back(Format("({})", Tuple(now.columns, cells)));
  }
  return {"INSERT",
          Format("INSERT INTO t ({}) VALUES {}", Join(now.columns, ", "), Join(tuples, ", ")),
          [rows](Model& model) {
            for (const Cells& cells : rows) model.rows[cells.at("id")] = {cells};
            return model.Has(rows[0]);
          }};
}

Statement Author::Overwrite(const Model& now) {
  const Statement insert = Insert(now);
  return {"OVERWRITE", "INSERT OVERWRITE" + insert.sql.substr(insert.sql.find(" t ")),
          [insert](Model& model) {
            DeleteIf(model, [](int) { return true; });
            return insert.effect(model);
          }};
}

// Increments v, so that an update that is lost or applied twice shows.
Statement Author::Update(const Model& now) {
  const int p = dice_.Below(3);
  const std::string other = now.columns.size() > kFixedColumns ? now.columns.back() : "p";
  const int value = dice_.Below(3);
  return {"UPDATE", Format("UPDATE t SET v = v + 1, {} = {} WHERE p = {}", other, value, p),
          [=](Model& model) {
            for (auto& [id, row] : model.rows) {
              if (row.cells.at("p") != p) continue;
              ++row.cells["v"];
              row.cells[other] = value;
            }
            return model.Has({{other, 0}});
          }};
}

Statement Author::Delete() {
  const int low = dice_.OneIn(2) ? dice_.Below(kSharedIds) : next_id_ - dice_.Below(20);
  const int high = low + dice_.Below(6);
  return {"DELETE", Format("DELETE FROM t WHERE id BETWEEN {} AND {}", low, high),
          [=](Model& model) {
            DeleteIf(model, [&](int id) { return id >= low && id <= high; });
            return true;
          }};
}

// Inserts only keys that no event uses, since a row beside its own tombstone is hard to model.
Statement Author::Merge(const Model& now) {
  const int shared = dice_.Below(kSharedIds);
  const int own = -1 - dice_.Below(4);
  const int v = NewCells(now, own).at("v");
  return {
      "MERGE",
      Format("MERGE INTO t USING (VALUES ({}), ({})) s(id) ON t.id = s.id "
             "WHEN MATCHED AND t.v % 3 = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET v = t.v + 1 "
             "WHEN NOT MATCHED AND s.id < 0 THEN INSERT (id, p, v) VALUES (s.id, 0, {})",
             shared, own, v),
      [=](Model& model) {
        for (const int id : {shared, own}) {
          if (!model.rows.contains(id)) {
            if (id < 0) model.rows[id] = {{{"id", id}, {"p", 0}, {"v", v}}};
          } else if (model.rows[id].cells["v"] % 3 == 0) {
            model.Delete(id);
          } else {
            ++model.rows[id].cells["v"];
          }
        }
        return true;
      }};
}

// Some events arrive late, and some are repeats.
Statement Author::AutoCdc(const Model& now) {
  std::map<int, Event> events;  // by sequence
  for (int count = 1 + dice_.Below(5); count > 0; --count) {
    Event event;
    if (!sent_.empty() && dice_.OneIn(4)) {
      event = sent_[sent_.size() - 1 - dice_.Below(std::min<size_t>(sent_.size(), 30))];
    } else {
      const int place = static_cast<int>(sent_.size());
      event.id =
          !now.rows.empty() && dice_.OneIn(8) ? dice_.Pick(now.rows).second.cells.at("id") : -1;
      if (event.id < 0) event.id = dice_.Below(kSharedIds);
      event.sequence = 2 + 2 * ((place + dice_.Below(40)) * 64 + place % 64);
      event.is_delete = dice_.OneIn(4);
      sent_.push_back(event);
    }
    event.cells = NewCells(now, event.id);
    events[event.sequence] = event;
  }
  const Names columns = SentColumns(now);
  const bool is_history = keeper_ == Keeper::kType2;
  Names tuples;
  for (const auto& [sequence, event] : events)
    tuples.push_back(
        Format("({}, {}, {})", Tuple(columns, event.cells), sequence, event.is_delete));
  return {is_history ? "TYPE 2" : "AUTO CDC",
          Format("AUTO CDC INTO t FROM (VALUES {}) e({}, lsn, gone) KEYS (id) SEQUENCE BY lsn "
                 "APPLY AS DELETE WHEN gone COLUMNS * EXCEPT (lsn, gone) STORED AS SCD TYPE {}",
                 Join(tuples, ", "), Join(columns, ", "), is_history ? 2 : 1),
          [=](Model& model) {
            for (const std::string& column : columns) {
              if (!model.Has({{column, 0}})) model.columns.push_back(column);
            }
            for (const auto& [sequence, event] : events)
              is_history ? model.ApplyToHistory(event) : model.Apply(event);
            return true;
          }};
}

// Writers contend for a few keys, so a mirror that missed another's insert would duplicate a key.
Statement Author::Mirror(const Model& now) {
  std::map<int, Event> events;  // by id
  for (int count = 1 + dice_.Below(3); count > 0; --count) {
    const int id = dice_.Below(kSharedIds);
    events[id] = {.id = id, .is_delete = dice_.OneIn(3), .cells = NewCells(now, id)};
  }
  Names tuples;
  for (const auto& [id, event] : events) {
    tuples.push_back(Format("({}, '{}', 1)", Tuple(now.columns, event.cells),
                            event.is_delete ? "delete" : "insert"));
  }
  return {"MIRROR",
          Format("INSERT INTO t WITH ('mode' = 'merge-on-read', 'equality_columns' = ['id'], "
                 "'change_type_column' = 'op') BY NAME "
                 "SELECT * FROM (VALUES {}) e({}, op, _change_ordinal)",
                 Join(tuples, ", "), Join(now.columns, ", ")),
          [events](Model& model) {
            for (const auto& [id, event] : events) {
              model.rows.erase(id);
              if (!event.is_delete) model.rows[id] = {event.cells};
            }
            return model.Has(events.begin()->second.cells);
          }};
}

// A commit to the branch takes the version number that a write to main was about to get.
Statement Author::OnBranch() {
  const int id = dice_.Below(4);
  return {"BRANCH",
          Format("MERGE INTO t.branch_b USING (VALUES ({})) s(key) ON id = key "
                 "WHEN MATCHED AND v = 3 THEN DELETE WHEN MATCHED THEN UPDATE SET v = v + 1 "
                 "WHEN NOT MATCHED THEN INSERT (id, p, v) VALUES (key, 0, 1)",
                 id),
          [=](Model& model) {
            if (++model.branch[id] > 3) model.branch.erase(id);
            return true;
          }};
}

Statement Author::Transaction(const Model& now) {
  const Statement first = ChangeRows(now);
  const Statement second = ChangeRows(now);
  return {"COMMIT", Format("BEGIN; {}; {}; COMMIT", first.sql, second.sql),
          [=](Model& model) { return first.effect(model) && second.effect(model); }};
}

Statement Author::Alter(const Model& now) {
  const std::string name = Format("c{}", next_column_++);
  const size_t extra = now.columns.size() - kFixedColumns;
  if (extra <= static_cast<size_t>(dice_.Below(3))) {
    return {"ALTER", Format("ALTER TABLE t ADD COLUMN {} INT", name), [=](Model& model) {
              model.columns.push_back(name);
              return true;
            }};
  }
  const std::string old = now.columns[kFixedColumns + dice_.Below(extra)];
  const bool drops = dice_.OneIn(2);
  return {"ALTER",
          drops ? Format("ALTER TABLE t DROP COLUMN {}", old)
                : Format("ALTER TABLE t RENAME COLUMN {} TO {}", old, name),
          [=](Model& model) {
            if (!model.Has({{old, 0}})) return false;
            if (!drops) std::ranges::replace(model.columns, old, name);
            std::erase(model.columns, old);
            for (auto& [id, row] : model.rows) {
              const auto cell = row.cells.extract(old);
              if (cell && !drops) row.cells[name] = cell.mapped();
            }
            return true;
          }};
}

Statement Author::Query() {
  const int least = dice_.OneIn(2) ? 0 : dice_.Below(1000);
  return {.kind = "SELECT",
          .sql = Format("FROM t WHERE v >= {} {}", least, Order()),
          .answer = [=](Model model) {
            std::erase_if(model.rows,
                          [&](const auto& row) { return row.second.cells.at("v") < least; });
            return model.Show();
          }};
}

// Sometimes picks a version that may have expired. The statement must then fail or be correct.
Statement Author::OnHistory(const std::vector<Version>& versions, size_t first_kept) {
  const size_t first = first_kept - (dice_.OneIn(5) ? std::min<size_t>(first_kept, 4) : 0);
  const size_t from = first + dice_.Below(versions.size() - first);
  const size_t to = from + dice_.Below(versions.size() - from);
  const Version& old = versions[from];
  Statement statement{.oldest_version = from};
  if (dice_.OneIn(5)) {
    statement.kind = "RESTORE";
    statement.sql = Format("RESTORE TABLE t TO VERSION AS OF {}", old.id);
    statement.effect = [old](Model& model) {
      std::map<int, int> branch = std::move(model.branch);
      model = old.model;
      model.branch = std::move(branch);
      return true;
    };
  } else if (from == to || dice_.OneIn(4)) {
    statement.kind = "VERSION AS OF";
    statement.sql = Format("FROM t VERSION AS OF {} {}", old.id, Order());
    statement.answer = [old](const Model&) { return old.model.Show(); };
  } else {
    statement.kind = "CHANGES";
    statement.sql = Format(
        "SELECT {} AS version, id, v, sum(if(regexp_matches(_change_type, 'insert|after|post', "
        "'i'), 1, -1)) AS balance FROM CHANGES(t, {}, {}) GROUP BY version, _change_ordinal, id, v "
        "HAVING balance <> 0 ORDER BY _change_ordinal, id, v",
        is_delta_ ? "_commit_version" : "_commit_snapshot_id", versions[from + 1].id,
        versions[to].id);
    statement.answer = [lines = Balances(versions, from, to)](const Model&) { return lines; };
  }
  return statement;
}

}  // namespace tarn::test
