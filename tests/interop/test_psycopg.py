"""Tests the psycopg driver against `tarn serve`."""

import random
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import psycopg
import pytest
from psycopg import errors
from psycopg.types.json import Jsonb

from tests.support.serving import ENDLESS, run_tarn, serving, wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("psycopg")) as server:
        yield server


def connect(server, autocommit=True):
    return psycopg.connect(host="127.0.0.1", port=server.port, dbname="lake", autocommit=autocommit)


@pytest.fixture
def db(server):
    with connect(server) as connection:
        yield connection


COLUMNS = {
    "BOOLEAN": [True, False],
    "SMALLINT": [-32768, 7],
    "INT": [2**31 - 1, 0],
    "BIGINT": [-(2**63), 1],
    "FLOAT": [1.5, float("inf")],
    "DOUBLE": [0.1, -1e300],
    "DECIMAL(38, 9)": [Decimal("-" + "9" * 29 + ".000000001"), Decimal("0.000010000")],
    "DECIMAL(9, 0)": [Decimal(0), Decimal(10000)],
    "STRING": ["it's 日本 {", ""],
    "BINARY": [b"\0\\\xff", b""],
    "UUID": [UUID(int=2**127 + 5), UUID(int=0)],
    "DATE": [date.min, date.max],
    "TIME": [time(0), time(23, 59, 59, 999999)],
    "TIMESTAMP": [datetime(1969, 12, 31, 23, 59, 59, 1), datetime.max],
    "TIMESTAMPTZ": [datetime(1900, 1, 1, tzinfo=UTC), datetime(2026, 7, 1, 1, 2, 3, 4, tzinfo=UTC)],
    "ARRAY<INT>": [[1, None], []],
    "ARRAY<STRING>": [['a "b"', "", "NULL", None, "\\,"], []],
    "ARRAY<DECIMAL(4, 2)>": [[Decimal("1.25")], [None]],
    "ARRAY<TIMESTAMP>": [[datetime(2026, 1, 1, 1)], []],
    "ARRAY<BINARY>": [[b"\1"], []],
}


@pytest.mark.parametrize("placeholder", ["%t", "%b"])
def test_every_type_goes_in_and_comes_out_as_text_and_as_binary(db, placeholder):
    columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(COLUMNS))
    db.execute(f"CREATE OR REPLACE TABLE typed (n INT, {columns})")
    rows = [*zip(range(2), *COLUMNS.values(), strict=True), (2, *[None] * len(COLUMNS))]
    db.cursor().executemany(
        f"INSERT INTO typed VALUES ({', '.join([placeholder] * len(rows[0]))})", rows
    )
    db.execute("SET TIME ZONE 'Europe/Amsterdam'")
    for binary in [False, True]:
        assert db.execute("FROM typed ORDER BY n", binary=binary).fetchall() == rows
        span = timedelta(days=-3, microseconds=1)
        computed = db.execute(f"SELECT {placeholder}, {{'a': [1]}}, sum(2)", [span], binary=binary)
        assert computed.fetchall() == [(span, {"a": [1]}, 2)]


def test_values_that_the_client_writes_into_the_statement(db):
    values = [b"\0\\\xff", [1, None], [date(2026, 1, 2)], float("-inf"), Decimal("-0.12345")]
    cursor = psycopg.ClientCursor(db).execute("SELECT %s, %s, %s, %s, %s", values)
    assert list(cursor.fetchone()) == values


def test_a_view_means_what_it_does_on_the_command_line(server, db):
    run_tarn(server.log.parent, r"CREATE VIEW two_bytes AS SELECT '\x41\x42'::bytea AS b")
    assert db.execute("FROM two_bytes").fetchall() == [(b"AB",)]


def test_a_variant_takes_json_and_gives_its_text(db):
    db.execute("CREATE TABLE documents (v VARIANT)")
    db.execute(
        "INSERT INTO documents VALUES (%t), (%b), (%s)",
        [Jsonb({"b": 1, "a": [2]}), Jsonb(3), "{x}"],
    )
    assert db.execute("FROM documents").fetchall() == [('{"a":[2],"b":1}',), ("3",), ('"{x}"',)]


@pytest.mark.parametrize("table_format", ["iceberg", "delta"])
def test_changes_in_prepared_statements(db, table_format):
    table = f"fed_{table_format}"
    db.execute(f"CREATE TABLE {table} (id INT, name STRING) USING {table_format}")
    feed = f"SELECT *, lower(_change_type) FROM CHANGES({table}, %s) WHERE name = ANY(%s)"
    for i, name in enumerate("abcdefgh"):
        assert (
            db.execute(f"INSERT INTO {table} VALUES (%s, %s)", [i, name], prepare=True).rowcount
            == 1
        )
        (version,) = db.execute(f"SELECT max(_commit_version) FROM CHANGES({table})").fetchone()
        assert db.execute(feed, [version, ["a", name]], prepare=True).fetchall() == [
            (i, name, "insert")
        ]
    with pytest.raises(errors.UndefinedColumn, match="has the metadata columns _change_type"):
        db.execute(f"SELECT _chang_type FROM CHANGES({table})")


def test_transactions(server, db):
    db.execute("CREATE TABLE ledger (i INT)")
    with connect(server, autocommit=False) as writer:
        writer.isolation_level = psycopg.IsolationLevel.SERIALIZABLE
        writer.execute("INSERT INTO ledger VALUES (%s)", [1], prepare=True)
        writer.rollback()
        writer.execute("INSERT INTO ledger VALUES (%s)", [2], prepare=True)
        assert db.execute("FROM ledger").fetchall() == []
        writer.commit()
        writer.read_only = True
        with pytest.raises(errors.ReadOnlySqlTransaction):
            writer.execute("DELETE FROM ledger")
    assert db.execute("FROM ledger").fetchall() == [(2,)]


def test_a_batch_commits_whole_or_not_at_all(db):
    db.execute("CREATE TABLE whole (i INT)")
    insert = "INSERT INTO whole VALUES (%s::INT)"
    with pytest.raises(errors.DataError):
        db.cursor().executemany(insert, [("1",), ("2",), ("x",)])
    db.cursor().executemany(insert, [("3",), ("4",)])
    feed = "SELECT sum(i), count(DISTINCT _commit_version) FROM CHANGES(whole)"
    assert db.execute(feed).fetchone() == (7, 1)


def test_cancel(server, db):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(db.execute, ENDLESS)
        wait_until(server.is_working)
        db.cancel_safe()
    assert isinstance(running.exception(), errors.QueryCanceled)
    assert db.execute("SELECT 1").fetchone() == (1,)


@pytest.mark.parametrize("table_format", ["iceberg", "delta"])
def test_32_clients_read_and_write_at_once(server, db, table_format):
    """Transfers keep the total, appends are all there, and no reader sees anything in between."""
    accounts, log = f"accounts_{table_format}", f"log_{table_format}"
    db.execute(
        f"CREATE TABLE {accounts} USING {table_format} AS FROM range(8) a(id), (SELECT 100 AS cash)"
    )
    db.execute(f"CREATE TABLE {log} (client INT, step INT) USING {table_format}")
    transfer = (
        f"UPDATE {accounts} SET cash = cash + if(id = %(to)s, 1, -1) WHERE id IN (%(to)s, %(from)s)"
    )

    def work(client):
        rng, made = random.Random(client), []
        with connect(server) as mine:
            for step in range(4):
                mine.execute(f"INSERT INTO {log} VALUES (%s, %s)", [client, step])
                own = mine.execute(f"SELECT step FROM {log} WHERE client = %s ORDER BY 1", [client])
                assert own.fetchall() == [(i,) for i in range(step + 1)]
                assert mine.execute(f"SELECT count(*), sum(cash) FROM {accounts}").fetchone() == (
                    8,
                    800,
                )
                if step == client % 4:
                    made.append(dict(zip(["to", "from"], rng.sample(range(8), 2), strict=True)))
                    assert mine.execute(transfer, made[-1]).rowcount == 2
        return made

    with ThreadPoolExecutor(32) as pool:
        transfers = [one for made in pool.map(work, range(32)) for one in made]
    cash = [100 + sum((t["to"] == i) - (t["from"] == i) for t in transfers) for i in range(8)]
    assert db.execute(f"FROM {accounts} ORDER BY id").fetchall() == list(enumerate(cash))
    assert db.execute(f"SELECT count(*), count(DISTINCT (client, step)) FROM {log}").fetchone() == (
        128,
        128,
    )
