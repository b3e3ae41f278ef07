"""Random histories of one table, with a model of its rows."""

import os
import random
from collections import Counter
from datetime import date, datetime, timedelta
from decimal import Decimal
from uuid import uuid4

COLUMNS = "id, n, name, price, day, ts"
DEFINITION = "(id BIGINT, n INT, name STRING, price DECIMAL(9, 2), day DATE, ts TIMESTAMP_NTZ)"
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
    """Random steps on one table.

    Each step changes the model, and returns the SQL for Tarn and, if it differs, for Spark.
    """

    names = (None, "north east", "5% off", "a:b", "日本", "")

    def __init__(self, table, seed):
        self.table = table
        self.random = random.Random(seed)
        self.rows = {}
        self.next_id = -20
        self.extra = None
        self.extras = 0

    def latest(self, tarn):
        return max((row[0] for row in tarn(f"DESCRIBE HISTORY {self.ours}")), default=0)

    def row(self, key=None):
        if key is None:
            key = self.next_id = self.next_id + 1
        pick = self.random.choice
        return (
            key,
            pick([None, -1, 0, 7]),
            pick(self.names),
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


def as_text(rows):
    return sorted(
        (tuple(None if value is None else str(value) for value in row) for row in rows), key=repr
    )


def differences(before, after):
    """The net change in each row's count, which a commit's feed must add up to."""
    net = Counter(as_text(after))
    net.subtract(as_text(before))
    return {row: count for row, count in net.items() if count}


def net_effect(feed):
    """The net change in each row's count in `feed`, whose rows end with their change type."""
    is_new = ("insert", "update_after", "update_postimage")
    return differences(
        [row[:-1] for row in feed if row[-1].lower() not in is_new],
        [row[:-1] for row in feed if row[-1].lower() in is_new],
    )


def take_turns(history, tarn, spark, lineage):
    """Runs the steps, and after each checks both engines' rows and Tarn's feed and mirror.

    Yields the versions that each step made. `lineage` has each engine's name for the row id.
    """
    table, ours = history.table, history.ours
    mirror = f"default.mirror_{uuid4().hex}"
    tarn(f"CREATE TABLE {mirror} {DEFINITION} USING {history.mirror_format}")
    row_ids = {}
    done = []
    version = history.latest(tarn)
    for turn, step in enumerate(history.steps()):
        before = list(history.rows.values())
        sql = step()
        sql = sql if isinstance(sql, str) else sql[turn % 2]
        done.append(sql if turn % 2 else sql.replace(table, ours))
        (spark if turn % 2 else tarn)(done[-1])

        text, holds = history.condition()
        for engine, name, row_id in zip((tarn, spark), (ours, table), lineage, strict=True):
            rows = engine(f"SELECT {COLUMNS}, {row_id} AS lineage FROM {name}")
            assert as_text(row[:-1] for row in rows) == as_text(history.rows.values()), done
            assert all(row_ids.setdefault(row[0], row[-1]) == row[-1] for row in rows), done
            found = engine(f"SELECT id FROM {name} WHERE {text}")
            assert sorted(found) == [(k,) for k in sorted(history.rows) if holds(history.rows[k])]
        assert len(set(row_ids.values())) == len(row_ids)

        first, version = version + 1, history.latest(tarn)
        if first > version or step == history.expire:
            continue
        feed = f"FROM CHANGES({ours}, {first}, {version})"
        changes = tarn(f"SELECT {COLUMNS}, _change_type {feed}")
        assert net_effect(changes) == differences(before, history.rows.values()), done
        mirrored = tarn(
            f"""INSERT INTO {mirror} WITH ('mode' = 'merge-on-read', 'equality_columns' = 'id',
                                           'change_type_column' = '_change_type')
                SELECT {COLUMNS}, _change_type, _change_ordinal {feed}; FROM {mirror}"""
        )
        assert as_text(mirrored) == as_text(history.rows.values()), done
        yield first, version, changes
