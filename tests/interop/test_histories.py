"""Tarn and Spark take turns on one table, and after every step both must give a model's rows."""

import os
import random
from datetime import date, datetime, timedelta
from decimal import Decimal

import pytest

COLUMNS = "id, n, name, price, day, ts"
TRANSFORMS = [
    "name",
    "n",
    "price",
    "day",
    "bucket(3, id)",
    "bucket(2, name)",
    "bucket(2, price)",
    "bucket(2, ts)",
    "truncate(20, id)",
    "truncate(1, name)",
    "truncate(500, price)",
    "years(day)",
    "months(day)",
    "days(ts)",
    "hours(ts)",
]
SEEDS = range(int(os.environ.get("TARN_HISTORIES", "4")))


def literal(value):
    if value is None:
        return "NULL"
    return f"'{value}'" if isinstance(value, str | date) else str(value)


def select(rows):
    types = ["BIGINT", "INT", "STRING", "DECIMAL(9, 2)", "DATE", "TIMESTAMP_NTZ"]
    names = COLUMNS.split(", ")
    return " UNION ALL ".join(
        "SELECT "
        + ", ".join(
            f"CAST({literal(value)} AS {kind}) AS {name}"
            for value, kind, name in zip(row, types, names, strict=True)
        )
        for row in rows
    )


class History:
    """Each step changes the model, and gives the SQL for Tarn and, if it differs, for Spark."""

    def __init__(self, table, seed):
        self.table = table
        self.random = random.Random(seed)
        self.rows = {}
        self.next_id = -20
        # Four seeds in a row use every transform.
        self.unused = [TRANSFORMS[(4 * seed + i) % len(TRANSFORMS)] for i in range(4)]
        self.fields = [self.unused.pop()]
        self.extra = None
        self.extras = 0

    def row(self, key=None):
        if key is None:
            key = self.next_id = self.next_id + 1
        pick = self.random.choice
        return (
            key,
            pick([None, -1, 0, 7]),
            pick([None, "north east", "5% off", "a:b", "日本", ""]),
            pick([None, Decimal("-12.50"), Decimal("0.00"), Decimal("1234567.89")]),
            pick([None, date(1969, 12, 31), date(2026, 3, 1), date(2026, 4, 30)]),
            pick([None, datetime(1969, 12, 31, 23, 30), datetime(2026, 3, 1, 10, 0, 1)]),
        )

    def condition(self):
        column = self.random.randrange(6)
        name = COLUMNS.split(", ")[column]
        value = self.random.choice(list(self.rows.values()) or [self.row()])[column]
        if value is None:
            return f"{name} IS NULL", lambda row: row[column] is None
        if self.random.random() < 0.6:
            return f"{name} = {literal(value)}", lambda row: row[column] == value
        return (
            f"{name} < {literal(value)}",
            lambda row: row[column] is not None and row[column] < value,
        )

    def insert(self):
        rows = [self.row() for _ in range(12)]
        self.rows |= {row[0]: row for row in rows}
        return f"INSERT INTO {self.table} ({COLUMNS}) {select(rows)}"

    def delete(self):
        text, holds = self.condition()
        self.rows = {k: row for k, row in self.rows.items() if not (holds(row) and k % 2 == 0)}
        return f"DELETE FROM {self.table} WHERE {text} AND id % 2 = 0"

    def update(self):
        text, holds = self.condition()
        name = self.row(0)[2]
        for key, row in self.rows.items():
            if holds(row):
                self.rows[key] = (*row[:2], name, row[3], row[4] and row[4] + timedelta(40), row[5])
        return f"UPDATE {self.table} SET name = {literal(name)}, day = day + 40 WHERE {text}"

    def merge(self):
        old = self.random.sample(sorted(self.rows), min(4, len(self.rows)))
        rows = [self.row(key) for key in [*old, None, None]]
        for row in rows:
            if row[0] in self.rows and row[1] == 7:
                del self.rows[row[0]]
            else:
                self.rows[row[0]] = row
        names = COLUMNS.split(", ")
        return f"""MERGE INTO {self.table} t USING ({select(rows)}) s ON t.id = s.id
            WHEN MATCHED AND s.n = 7 THEN DELETE
            WHEN MATCHED THEN UPDATE SET {", ".join(f"{name} = s.{name}" for name in names[1:])}
            WHEN NOT MATCHED THEN INSERT ({COLUMNS}) VALUES (s.{", s.".join(names)})"""

    def partition(self):
        field = self.unused.pop()
        alter = f"ALTER TABLE {self.table}"
        if len(self.fields) == 2:
            self.fields.append(field)
            return f"{alter} REPLACE PARTITION FIELD {self.fields.pop(0)} WITH {field}"
        self.fields.append(field)
        return f"{alter} ADD PARTITION FIELD {field}"

    def evolve(self):
        alter = f"ALTER TABLE {self.table}"
        old, self.extras = self.extra, self.extras + 1
        self.extra = f"extra{self.extras}"
        if old is None:
            return f"{alter} ADD COLUMN {self.extra} STRUCT<a: INT> AFTER id"
        if self.random.random() < 0.5:
            return f"{alter} RENAME COLUMN {old} TO {self.extra}"
        self.extra = None
        return f"{alter} DROP COLUMN {old}"

    def widen(self):
        change = self.random.choice(["n TYPE BIGINT", "price TYPE DECIMAL(20, 2)"])
        return f"ALTER TABLE {self.table} ALTER COLUMN {change}"

    def switch_mode(self):
        mode = self.random.choice(["merge-on-read", "copy-on-write"])
        command = self.random.choice(["delete", "update", "merge"])
        return f"ALTER TABLE {self.table} SET TBLPROPERTIES ('write.{command}.mode' = '{mode}')"

    def compact(self):
        procedure = self.random.choice(["rewrite_data_files", "rewrite_position_delete_files"])
        return (
            self.random.choice([f"OPTIMIZE {self.table}", f"REORG {self.table} APPLY (PURGE)"]),
            f"CALL lake.system.{procedure}('{self.table}', options => map('rewrite-all', 'true'))",
        )

    def merge_manifests(self):
        return (
            f"ALTER TABLE {self.table} SET TBLPROPERTIES "
            "('commit.manifest.min-count-to-merge' = '3')",
            f"CALL lake.system.rewrite_manifests('{self.table}')",
        )

    def expire(self):
        return (
            f"VACUUM {self.table} RETAIN 0 HOURS",
            f"CALL lake.system.expire_snapshots('{self.table}', TIMESTAMP '2200-01-01', 1)",
        )

    def steps(self):
        steps = [self.delete, self.update, self.merge] * 3 + [self.compact, self.evolve] * 2
        steps += [self.widen, self.switch_mode, self.merge_manifests, self.expire, None, None, None]
        self.random.shuffle(steps)
        yield self.insert
        for step in steps:
            yield from [step] if step else [self.partition, self.insert]


def as_text(rows):
    return sorted(
        (tuple(None if value is None else str(value) for value in row) for row in rows), key=repr
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_both_engines_give_the_models_rows_after_every_step(tarn, spark, seed):
    history = History(f"default.history{seed}", seed)
    version = 2 + (seed + seed // 4) % 2
    (tarn if seed % 4 < 2 else spark)(
        f"""CREATE TABLE {history.table}
            (id BIGINT, n INT, name STRING, price DECIMAL(9, 2), day DATE, ts TIMESTAMP_NTZ)
            USING iceberg PARTITIONED BY ({history.fields[0]})
            TBLPROPERTIES ('format-version' = '{version}', 'write.delete.mode' = 'merge-on-read',
              'write.update.mode' = 'merge-on-read', 'write.merge.mode' = 'merge-on-read')"""
    )
    row_ids = {}
    done = []
    for turn, step in enumerate(history.steps()):
        sql = step()
        ours = turn % 2 == 0
        done.append(sql if isinstance(sql, str) else sql[0 if ours else 1])
        (tarn if ours else spark)(done[-1])

        text, holds = history.condition()
        lineage = "_row_id" if version == 3 else "id"
        for engine in (tarn, spark):
            rows = engine(f"SELECT {COLUMNS}, {lineage} AS lineage FROM {history.table}")
            assert as_text(row[:-1] for row in rows) == as_text(history.rows.values()), done
            assert all(row_ids.setdefault(row[0], row[-1]) == row[-1] for row in rows), done
            found = engine(f"SELECT id FROM {history.table} WHERE {text}")
            assert sorted(found) == [(k,) for k in sorted(history.rows) if holds(history.rows[k])]
        assert len(set(row_ids.values())) == len(row_ids)
