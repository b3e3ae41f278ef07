"""Tests the Python package alone. tests/interop/test_arrow.py tests it with other libraries."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from datetime import time as clock
from decimal import Decimal
from uuid import UUID

import pytest
import tarn

from tests.support.serving import ENDLESS, wait_until


@pytest.fixture(params=["iceberg", "delta"])
def lake(tmp_path, request):
    with tarn.connect(tmp_path / "warehouse") as lake:
        lake.sql("SET default_table_format = ?", [request.param])
        lake.sql("CREATE TABLE t (id BIGINT, name STRING)")
        yield lake


@pytest.fixture
def bare(tmp_path):
    return tarn.connect(tmp_path / "warehouse")


def one(connection, sql, parameters=None):
    [(value,)] = connection.sql(sql, parameters)
    return value


VALUES = [
    *[None, True, -5, 2**63 - 1, 1.5, float("inf"), "", "it's \0 日本", b"\0\xff"],
    *[
        Decimal("0.05"),
        Decimal("-" + "9" * 38),
        UUID(int=7),
        date.min,
        date.max,
        clock(23, 59, 59, 1),
    ],
    *[
        datetime.min,
        datetime.max,
        datetime(1969, 12, 31, 1, tzinfo=UTC),
        timedelta(days=-2, microseconds=1),
    ],
    *[
        tarn.Interval(14, 2, 3),
        [],
        [1, None, 2**40],
        [["a"], []],
        {"a": 1, "b": {"c": [b"x"]}},
        {1: "a"},
        {},
    ],
]


@pytest.mark.parametrize("value", VALUES, ids=ascii)
def test_a_value_comes_back_as_it_went(bare, value):
    back = one(bare, "SELECT ?", [value])
    assert (back, type(back)) == (value, type(value))


def test_values_that_change_on_the_way(bare):
    noon = datetime(2026, 1, 1, 12, tzinfo=timezone(timedelta(hours=2)))
    assert one(bare, "SELECT ?", [noon]).isoformat() == "2026-01-01T10:00:00+00:00"
    assert one(bare, "SELECT ?", [Decimal("1E+3")]) == 1000
    assert repr(one(bare, "SELECT sum(i) FROM range(4) t(i)")) == "6"
    assert one(bare, "SELECT '1969-12-31 23:59:59.999999999'::TIMESTAMP_NS").day == 31
    assert len(one(bare, "SELECT MAP([make_timestamp_ns(1), make_timestamp_ns(2)], [1, 2])")) == 2
    assert (
        one(bare, "SELECT ?::VARIANT", [tarn.Json('{"b": 1, "a": [null]}')]) == '{"a":[null],"b":1}'
    )
    assert one(bare, "SELECT ?::VARIANT", ['{"b": 1}']) == r'"{\"b\": 1}"'


def test_parameters_work_in_every_kind_of_statement(lake):
    tricky = "'); DROP TABLE t; --"
    assert lake.sql("INSERT INTO t VALUES (?, ?), (2, 'b')", [1, tricky]).counts["inserted"] == 2
    assert one(lake, "SELECT name FROM t WHERE id = $id", {"id": 1, "unused": 0}) == tricky
    first = lake.sql("UPDATE t SET name = $2 WHERE id = $1", [1, "a"]).counts["version"]
    lake.sql("DELETE FROM t WHERE id IN (SELECT unnest(?))", [[2, 9]])
    lake.sql(
        """MERGE INTO t USING (SELECT ? AS id) s ON t.id = s.id
           WHEN NOT MATCHED THEN INSERT VALUES (s.id, ?)""",
        [3, "c"],
    )
    assert lake.sql("FROM t ORDER BY id").fetchall() == [(1, "a"), (3, "c")]
    assert one(lake, "SELECT count(*) FROM t VERSION AS OF ? WHERE id > ?", [first, 1]) == 1
    assert lake.sql("SELECT id FROM CHANGES(t, ?) WHERE id = ?", [first, 3]).fetchall() == [(3,)]
    lake.sql("CREATE TABLE u AS SELECT * FROM t LIMIT ?", [1])
    lake.sql(
        "AUTO CDC INTO v FROM t KEYS (id) SEQUENCE BY ? APPLY AS DELETE WHEN name = ?", [1, "a"]
    )
    assert lake.sql("FROM v").fetchall() == [(3, "c")]
    lake.sql("RESTORE TABLE t TO VERSION AS OF ?", [first])
    assert one(lake, "SELECT max(id) FROM t") == 2


@pytest.mark.parametrize(
    ("sql", "parameters", "kind", "state"),
    [
        ("SELECT ?", [], tarn.ProgrammingError, "42P02"),
        ("SELECT 1", [1], tarn.ProgrammingError, "42P02"),
        ("SELECT ?", "a", tarn.ProgrammingError, "42P02"),
        ("SELECT $a", {}, tarn.ProgrammingError, "42P02"),
        ("SELECT ?", [object()], tarn.ProgrammingError, "42804"),
        ("SELECT ?", [[1, "a"]], tarn.ProgrammingError, "42804"),
        ("SELECT ?", [[2**53 + 1, 0.5]], tarn.DataError, "22018"),
        ("SELECT ?", [[Decimal("1e37"), Decimal("0.123")]], tarn.DataError, "22018"),
        ("SELECT ?", [10**50], tarn.DataError, "22018"),
        ("SELECT ?", [tarn.Json("{")], tarn.DataError, "22018"),
        ("CREATE VIEW v AS SELECT ? AS a", [1], tarn.ProgrammingError, "42000"),
        ("FROM missing", None, tarn.ProgrammingError, "42P01"),
        ("SELECT 1; SELECT 2", None, tarn.ProgrammingError, "42601"),
        ("SELECT 'infinity'::DATE", None, tarn.DataError, "22003"),
        ("FROM 'missing.csv'", None, tarn.OperationalError, "58P01"),
        ("LOAD json", None, tarn.NotSupportedError, "0A000"),
    ],
)
def test_errors_have_a_class_and_a_sqlstate(bare, sql, parameters, kind, state):
    with pytest.raises(kind) as raised:
        bare.sql(sql, parameters).fetchall()
    assert raised.value.sqlstate == state


def test_a_parameter_that_holds_itself_is_refused(bare):
    loop = []
    loop.append(loop)
    with pytest.raises(tarn.OperationalError, match="nests deeper"):
        bare.sql("SELECT ?", [loop])


def test_a_result_that_has_failed_does_not_go_on(bare):
    result = bare.sql("SELECT if(i = 5, 'infinity', '2026-01-01')::DATE FROM range(100000) t(i)")
    for _ in range(2):
        with pytest.raises(tarn.DatabaseError):
            result.fetchall()


def test_an_interrupted_result_is_never_short(bare):
    result = bare.sql("FROM range(20000000)")
    threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        result.fetchall()
    with suppress(tarn.OperationalError):
        assert len(result.fetchall()) == 20000000


def test_cursors_follow_dbapi(lake):
    assert (tarn.apilevel, tarn.paramstyle) == ("2.0", "qmark")
    cursor = lake.cursor()
    assert cursor.execute("INSERT INTO t FROM range(5), (SELECT 'x')").rowcount == 5
    assert cursor.description is None
    with pytest.raises(tarn.ProgrammingError):
        cursor.fetchone()
    cursor.execute("SELECT id, name, 1.50 AS d FROM t ORDER BY id")
    assert [column[1] for column in cursor.description] == [tarn.NUMBER, tarn.STRING, tarn.NUMBER]
    assert tuple(cursor.description[2]) == ("d", "DECIMAL(3,2)", None, None, 3, 2, None)
    assert cursor.description[1][1] != tarn.NUMBER
    assert cursor.fetchone()[0] == 0
    assert [len(cursor.fetchmany()), len(cursor.fetchmany(2)), len(list(cursor))] == [1, 2, 1]
    assert (cursor.fetchone(), cursor.fetchall()) == (None, [])
    lake.close()
    for use in [cursor.fetchall, lake.cursor, lambda: lake.sql("SELECT 1")]:
        with pytest.raises(tarn.InterfaceError):
            use()


def test_results_of_one_connection_can_be_read_in_turns(bare):
    first, second = bare.sql("FROM range(300000)"), bare.sql("FROM range(1, 300001)")
    for (a,), (b,) in zip(first, second, strict=True):
        assert a + 1 == b
        if a % 100000 == 0:
            assert one(bare, "SELECT ?", [a]) == a


def test_executemany_is_one_commit_of_few_files(lake):
    rows = [(i, None if i % 2 else str(i)) for i in range(25000)]
    assert lake.cursor().executemany("INSERT INTO t VALUES (?, ?)", iter(rows)).rowcount == 25000
    assert lake.sql("FROM t ORDER BY id").fetchall() == rows
    assert one(lake, "SELECT count(DISTINCT _commit_version) FROM CHANGES(t)") == 1
    assert one(lake, "SELECT count(*) FROM t.files") == 3

    with pytest.raises(tarn.DataError):
        lake.executemany("UPDATE t SET id = ? WHERE id = ?", [(-1, 0), ("x", 1)])
    assert (one(lake, "SELECT min(id) FROM t"), lake.in_transaction) == (0, False)
    lake.executemany("INSERT INTO t VALUES ((SELECT max(id) + $n FROM t), '')", [{"n": 1}] * 2)
    assert one(lake, "SELECT max(id) FROM t") == 25001


def test_without_autocommit_rows_wait_for_commit(lake):
    other = lake.duplicate()
    lake.autocommit = False
    lake.sql("INSERT INTO t VALUES (1, 'a')")
    lake.rollback()
    lake.sql("INSERT INTO t VALUES (2, 'b')")
    assert other.sql("FROM t").fetchall() == []
    lake.commit()
    with pytest.raises(KeyError), lake.duplicate() as failing:  # noqa: PT012
        failing.sql("DELETE FROM t")
        raise KeyError
    assert other.sql("FROM t").fetchall() == [(2, "b")]


def test_without_autocommit_a_script_waits_for_commit_too(lake):
    lake.autocommit = False
    with pytest.raises(tarn.DataError):
        lake.executescript("INSERT INTO t VALUES (1, 'a'); INSERT INTO t VALUES ('x', 'b')")
    lake.rollback()
    assert one(lake, "SELECT count(*) FROM t") == 0


def test_executemany_says_what_it_leaves_in_a_transaction(lake):
    lake.autocommit = False
    with pytest.raises(tarn.DataError, match="had run for the first 2 rows"):
        lake.executemany("INSERT INTO t SELECT ?::INT, ''", [("1",), ("2",), ("x",)])
    assert one(lake, "SELECT count(*) FROM t") == 2


def test_threads_that_write_at_once_share_one_transaction(lake):
    lake.autocommit = False
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda i: lake.sql("INSERT INTO t VALUES (?, '')", [i]), range(16)))
    assert one(lake, "SELECT count(*) FROM t") == 16
    lake.rollback()
    assert one(lake, "SELECT count(*) FROM t") == 0


def test_a_read_only_connection_refuses_writes(lake, tmp_path):
    reader = tarn.connect(tmp_path / "warehouse", read_only=True, memory_limit="256MiB", threads=1)
    assert one(reader, "SELECT current_setting('memory_limit')") == "256.0 MiB"
    with pytest.raises(tarn.ProgrammingError, match="25006"):
        reader.sql("INSERT INTO t VALUES (1, 'a')")


def test_rows_that_were_passed_over_are_a_warning(bare, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"a": 1}\ntorn\n')
    with pytest.warns(tarn.Warning, match="1"):
        assert bare.sql(f"FROM '{tmp_path}/a.jsonl' WITH ('on_error' = 'skip')").fetchall() == [
            (1,)
        ]


def test_other_threads_run_while_a_statement_does_and_can_cancel_it(bare):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(bare.sql, ENDLESS)
        time.sleep(0.2)
        assert one(bare.duplicate(), "SELECT 1") == 1
        wait_until(lambda: bare.cancel() or running.done())
    assert running.exception().sqlstate == "57014"
    assert one(bare, "SELECT 2") == 2


def test_a_cancel_between_statements_reaches_none(lake):
    for sql in [
        "INSERT INTO t VALUES (1, 'a'), (2, 'b')",
        "DELETE FROM t WHERE id = 1",
        "OPTIMIZE t",
        "ANALYZE t",
    ]:
        lake.cancel()
        lake.sql(sql)
    lake.cancel()
    assert lake.sql("FROM t").fetchall() == [(2, "b")]


def test_threads_may_share_a_connection(bare):
    def total(n):
        return sum(i for (i,) in bare.sql("FROM range(?)", [n]))

    sizes = range(50000, 50040)
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(total, sizes)) == [n * (n - 1) // 2 for n in sizes]


def test_ctrl_c_cancels_a_statement(lake):
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        lake.sql(f"INSERT INTO t (id) {ENDLESS}")
    assert lake.sql("FROM t").fetchall() == []


def test_one_result_can_be_another_statements_table(lake):
    lake.register("numbers", lake.sql("FROM range(100000) t(i)"))
    assert one(lake, "SELECT count(*) FROM numbers a JOIN numbers b USING (i)") == 100000
    lake.unregister("numbers")
    with pytest.raises(tarn.ProgrammingError, match="42P01"):
        lake.sql("FROM numbers")


@pytest.fixture
def pipeline(bare, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "1.jsonl").write_text('{"id": 1, "lsn": 1}\n')
    (tmp_path / "p.sql").write_text(
        """CREATE STREAMING TABLE users;
           CREATE FLOW load AS AUTO CDC INTO users FROM STREAM('in/*.jsonl')
           KEYS (id) SEQUENCE BY lsn"""
    )
    return bare.pipeline(tmp_path / "p.sql")


def test_a_pipeline_is_checked_run_and_asked(bare, pipeline, tmp_path):
    assert [(plan.kind, plan.error) for plan in pipeline.check()] == [("AUTO CDC, type 1", None)]
    [report] = pipeline.run()
    assert (report.outcome, report.counts["inserted"]) == ("done", 1)
    assert pipeline.run()[0].outcome == "up to date"
    assert pipeline.status()[0]["flow"] == report.flow
    assert bare.sql("SELECT id FROM users").fetchall() == [(1,)]

    (tmp_path / "in" / "2.jsonl").write_text("torn\n")
    with pytest.raises(tarn.DataError, match=r"2\.jsonl"):
        pipeline.run()
    assert isinstance(pipeline.run(check=False)[0].error, tarn.DataError)


def test_a_pipeline_takes_parameters(bare, tmp_path):
    (tmp_path / "v.sql").write_text("CREATE MATERIALIZED VIEW v AS SELECT ${n} + 1 AS n, ${s} AS s")
    bare.pipeline(tmp_path / "v.sql", parameters={"n": 2, "s": "it's"}).run()
    assert bare.sql("FROM v").fetchall() == [(3, "it's")]


def test_a_pipeline_says_how_a_view_is_refreshed(bare, tmp_path):
    bare.sql("CREATE TABLE numbers AS SELECT 1 AS n")
    (tmp_path / "v.sql").write_text("CREATE MATERIALIZED VIEW v AS SELECT sum(n) FROM numbers")
    pipeline = bare.pipeline(tmp_path / "v.sql")
    [plan] = pipeline.check()
    assert plan.refresh.method == "merge"
    assert pipeline.run()[0].refresh == tarn.ViewRefresh("full", "The view is new.")
    bare.sql("INSERT INTO numbers VALUES (2)")
    assert pipeline.run()[0].refresh == plan.refresh
    assert pipeline.run()[0].refresh is None


def test_a_continuous_pipeline_stops_when_told_or_when_its_callback_raises(pipeline, tmp_path):
    [report] = pipeline.run(continuous=True, on_batch=lambda _: pipeline.stop())
    assert report.batches == 1
    (tmp_path / "in" / "2.jsonl").write_text('{"id": 2, "lsn": 1}\n')
    with pytest.raises(ZeroDivisionError):
        pipeline.run(continuous=True, poll_seconds=0.05, on_batch=lambda _: 1 / 0)


class Threads:
    """Workers that know nothing of the warehouse."""

    count = 2

    def __init__(self, folder):
        self.folder = folder
        self.rounds = []

    def run(self, tasks):
        self.rounds.append(len(tasks))
        with ThreadPoolExecutor(self.count) as pool:
            return list(pool.map(lambda task: tarn.connect(self.folder).run_task(task), tasks))


def test_workers_write_and_the_connection_commits(tmp_path):
    apply = "AUTO CDC INTO t FROM (SELECT range AS id FROM range(?)) KEYS (id) SEQUENCE BY id"
    lake, workers = tarn.connect(tmp_path / "lake"), Threads(tmp_path / "none")
    lake.use(workers)
    assert lake.sql(apply, [100]).counts["inserted"] == 100
    assert workers.rounds == [2]
    parts = [tarn.connect(workers.folder).read_task(task) for task in lake.split("FROM t", 5)]
    assert [len(part.fetchall()) for part in parts] == [50, 50]

    workers.run = lambda tasks: 1 / 0
    lake.use(workers)
    with pytest.raises(tarn.OperationalError, match="nothing was committed: division by zero"):
        lake.sql(apply, [200])
    lake.use(None)
    assert lake.sql(apply, [200]).counts["inserted"] == 100


@pytest.mark.parametrize(("limit", "is_cached"), [(None, True), ("1GB", True), (0, False)])
def test_the_cache_limit_can_turn_the_local_cache_off(tmp_path, limit, is_cached):
    with tarn.connect(tmp_path / "w", cache_limit=limit) as db:
        for seq in range(3):
            db.sql(f"AUTO CDC INTO t FROM (SELECT 1 AS id, {seq} AS s) KEYS (id) SEQUENCE BY s")
    assert (tmp_path / "w/_tarn_cache").exists() == is_cached
    with pytest.raises(tarn.Error, match="cache_limit is a size"):
        tarn.connect(tmp_path / "w", cache_limit="much")
