"""Tests that Tarn's tables equal their sources when Debezium captures a real PostgreSQL."""

import json
import os
import struct
import subprocess
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pprint import pformat

import postgres
import pytest
from debezium_history import HISTORIES, SETTINGS, play
from lakes import SEALED

RENAMED = ["renamed", "renamed_midway"]
TABLES = [table for table in HISTORIES if table not in RENAMED]

# How PostgreSQL is asked for the types whose JSON is hard to compare.
EXPRESSIONS = {
    "money": "{0}::NUMERIC",
    "bytea": r"regexp_replace(encode({0}, 'hex'), '..', '\\x\&', 'g')",
    "bit": "{0}::INT",
    # Debezium keeps neither the offset of a time nor the parts of an interval. It sends the time
    # in UTC, and a count of microseconds in which a month is a twelfth of 365.25 days.
    "timetz": "({0} AT TIME ZONE 'UTC')::TIME",
    "interval": "1e6 * (extract(epoch FROM {0}) + extract(month FROM {0}) * 0.4375 * 86400)",
}


def to_bytes(escaped):
    return escaped.encode().decode("unicode_escape").encode("latin-1")


def comparable(kind, value):
    """The value that either side's JSON stands for, given PostgreSQL's name for its type."""
    if value is None:
        return None
    if kind.startswith("_"):
        return [comparable(kind[1:], element) for element in value]
    match kind:
        # As text, the two zeros differ and NaN equals itself.
        case "float4":
            return repr(*struct.unpack("f", struct.pack("f", float(value))))
        case "float8":
            return repr(float(value))
        case "numeric" | "money" | "interval":
            return Decimal(value)
        case "bytea":
            return to_bytes(value)
        case "bit":
            # Debezium sends one bit as a boolean, and several as little-endian bytes.
            return int.from_bytes(to_bytes(value), "little") if type(value) is str else int(value)
        case "date":
            ends = {"infinity": date.max, "-infinity": date.min}
            return ends.get(value) or date.fromisoformat(value)
        case "time" | "timetz":
            return time.fromisoformat(value.removesuffix("Z"))
        case "timestamp":
            ends = {"infinity": datetime.max, "-infinity": datetime.min}
            return ends.get(value) or datetime.fromisoformat(value)
        case "timestamptz":
            instant = comparable("timestamp", value)
            return instant.replace(tzinfo=UTC) if value.endswith("infinity") else instant
    # As text, since Python holds that false equals 0.
    return pformat(value, width=10**6)


def parse_rows(lines, kinds):
    rows = [json.loads(line, parse_float=Decimal, parse_int=Decimal) for line in lines.splitlines()]
    return [{name: comparable(kinds.get(name, ""), row[name]) for name in row} for row in rows]


def keys_of(table):
    return "region, id" if table == "composite" else "id"


@dataclass
class SourceTable:
    name: str
    kinds: dict
    rows: list


def read_source(server, table):
    columns = server.rows(
        f"""SELECT column_name, udt_name FROM information_schema.columns
            WHERE (table_schema, table_name) = ('public', '{table}')"""
    )
    kinds = {column["column_name"]: column["udt_name"] for column in columns}
    selected = ", ".join(
        f"{EXPRESSIONS.get(kind, '{0}').format(name)} AS {name}" for name, kind in kinds.items()
    )
    query = f"SELECT to_json(q) FROM (SELECT {selected} FROM {table}) q ORDER BY {keys_of(table)}"
    rows = parse_rows(server.sql(f"SET timezone = 'UTC'; {query}"), kinds)
    return SourceTable(table, kinds, rows)


@dataclass
class Batch:
    """One round's events for all tables, and the rows of the changed tables after that round."""

    events: list
    tables: dict


@pytest.fixture(scope="module")
def batches(tmp_path_factory):
    captured = []
    with postgres.running(tmp_path_factory.mktemp("debezium") / "data") as server:
        for number, events in enumerate(play(server, HISTORIES, SETTINGS)):
            changed = [table for table, rounds in HISTORIES.items() if number < len(rounds)]
            captured.append(Batch(events, {table: read_source(server, table) for table in changed}))
    return captured


class Replica:
    """A warehouse with a folder of events, whose tables have one format."""

    def __init__(self, folder, format):
        self.folder = folder
        self.format = format
        self.setting = f"SET default_table_format = '{format}';"

    def run(self, *words):
        command = [os.environ["TARN"], "--format", "jsonl", *words]
        done = subprocess.run(command, cwd=self.folder, env=SEALED, capture_output=True, text=True)
        assert done.returncode in (0, 1), done.stderr
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def land(self, number, events):
        """Writes events to a new file, and gives its path."""
        path = f"events/{number:03}.json"
        (self.folder / "events").mkdir(exist_ok=True)
        (self.folder / path).write_text("".join(events))
        return path

    def apply(self, table, *paths):
        """Runs one statement for each path, and gives the table's rows."""
        statements = [auto_cdc(table, f"'{path}'") for path in paths]
        return self.run("-c", self.setting + "".join(statements) + select_all(table))

    def run_pipeline(self, *tables):
        stream = "STREAM('events')"
        flows = [f"CREATE FLOW {table} AS {auto_cdc(table, stream)}" for table in tables]
        (self.folder / "replica.sql").write_text("\n".join([self.setting, *flows]))
        self.run("pipeline", "run", "replica.sql")

    def read(self, table):
        return self.run("-c", select_all(table))


def select_all(table):
    return f"FROM {table} ORDER BY {keys_of(table)}"


def auto_cdc(table, source):
    return f"""AUTO CDC INTO {table} FROM {source}
        WITH ('format' = 'debezium', 'table' = 'public.{table}') KEYS ({keys_of(table)});"""


@pytest.fixture(params=["iceberg", "delta"])
def replica(request, tmp_path):
    return Replica(tmp_path, request.param)


def assert_equal(lines, source):
    rows = parse_rows(lines, source.kinds)
    assert source.rows
    assert [row["id"] for row in rows] == [row["id"] for row in source.rows], source.name
    for row, expected in zip(rows, source.rows, strict=True):
        assert row == expected, f"{source.name}, id {row['id']}"


def changing(table, batches):
    return [batch for batch in batches if table in batch.tables]


def test_the_capture_has_what_is_hard_to_apply(batches):
    lines = [line for batch in batches for line in batch.events]
    events = [json.loads(line)["payload"] for line in lines if line != "null\n"]
    assert len(events) < len(lines)
    assert {event["op"] for event in events} == set("rcudt")
    assert {"last", "incremental"} <= {event["source"]["snapshot"] for event in events}

    def of(table):
        return [event for event in events if event["source"]["table"] == table]

    positions = [event["source"]["lsn"] for event in of("interleaved")]
    assert positions != sorted(positions)
    # The capture has an update that omits every large column, and a key change that omits one.
    update = next(event["after"] for event in of("large") if event["op"] == "u")
    assert all(len(str(value)) < 200 for value in update.values())
    assert None not in update.values()
    moves = [event["after"]["body"] for event in of("moved") if event["op"] == "c"]
    assert "__debezium_unavailable_value" in moves


@pytest.mark.parametrize("table", TABLES)
def test_one_batch(replica, batches, table):
    for number, batch in enumerate(batches):
        replica.land(number, batch.events)
    assert_equal(replica.apply(table, "events"), changing(table, batches)[-1].tables[table])


@pytest.mark.parametrize("table", TABLES)
def test_several_batches(replica, batches, table):
    for number, batch in enumerate(changing(table, batches)):
        assert_equal(replica.apply(table, replica.land(number, batch.events)), batch.tables[table])


def test_a_pipeline(replica, batches):
    for number, batch in enumerate(batches):
        replica.land(number, batch.events)
        replica.run_pipeline(*TABLES)
    for table in TABLES:
        assert_equal(replica.read(table), changing(table, batches)[-1].tables[table])


def test_a_batch_may_end_within_a_change_of_key(replica, batches):
    lines = [line for batch in batches for line in batch.events if '"table":"composite"' in line]
    snapshot = [line for line in lines if '"op":"r"' in line]
    files = [snapshot, *([line] for line in lines[len(snapshot) :])]
    paths = [replica.land(number, file) for number, file in enumerate(files)]
    source = changing("composite", batches)[-1].tables["composite"]
    assert_equal(replica.apply("composite", *paths), source)


@pytest.mark.parametrize("way", ["statement", "pipeline"])
@pytest.mark.parametrize("table", RENAMED)
def test_a_renamed_column_stops_the_table_until_it_is_renamed_too(replica, batches, table, way):
    def apply(path):
        return replica.apply(table, path) if way == "statement" else replica.run_pipeline(table)

    *earlier, renaming = changing(table, batches)
    for number, batch in enumerate(earlier):
        apply(replica.land(number, batch.events))
    path = replica.land(len(earlier), renaming.events)
    with pytest.raises(RuntimeError, match="RENAME COLUMN"):
        apply(path)
    assert_equal(replica.read(table), earlier[-1].tables[table])
    if replica.format == "delta":
        mapping = "'delta.columnMapping.mode' = 'name'"
        replica.run("-c", f"ALTER TABLE {table} SET TBLPROPERTIES ({mapping})")
    replica.run("-c", f"ALTER TABLE {table} RENAME COLUMN city TO town")
    apply(path)
    assert_equal(replica.read(table), renaming.tables[table])
