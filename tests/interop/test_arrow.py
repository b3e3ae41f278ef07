"""Tests the Python package with PyArrow, pandas and Polars."""

import re
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import tarn

EVENTS = {"id": [1, 2, 1, 2], "name": ["a", "b", "c", None], "lsn": [1, 2, 4, 3]}


@pytest.fixture
def lake(tmp_path):
    return tarn.connect(tmp_path / "warehouse")


def test_the_manuals_examples_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/guides/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert len(examples) == 3
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples), {})


def test_a_result_goes_to_each_library(lake):
    sql = """SELECT if(i = 1, NULL, i + (1::BIGINT << 60)) AS n, {'v': [i::VARIANT]} AS s
             FROM range(300000) t(i)"""
    last = {"n": 2**60 + 299999, "s": {"v": ["299999"]}}
    assert pa.table(lake.sql(sql)).slice(299999).to_pylist() == [last]
    assert pa.table(lake.cursor().execute(sql)).equals(lake.sql(sql).to_arrow())
    assert lake.sql(sql).to_pandas()["n"].iloc[-1] == last["n"]
    assert lake.sql(sql).to_polars().row(-1, named=True) == last
    assert lake.sql(sql + " WHERE false").to_arrow().schema.names == ["n", "s"]


@pytest.mark.parametrize("table_format", ["iceberg", "delta"])
def test_types_go_through_a_table(lake, table_format):
    given = pa.table(
        {
            "flag": [True, None],
            "amount": pa.array([Decimal("-1.50"), None], pa.decimal128(30, 2)),
            "bytes": [b"\0", None],
            "day": [date(1, 1, 1), None],
            "instant": [datetime(2026, 1, 1, tzinfo=UTC), None],
            "nested": [{"a": [1.5, None]}, None],
            "pairs": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int32())),
            "coded": pa.array(["x", None]).dictionary_encode(),
        }
    )
    lake.register("given", given)
    lake.sql(f"CREATE TABLE t USING {table_format} AS FROM given")
    assert lake.sql("FROM t").to_arrow().to_pylist() == given.to_pylist()


@pytest.mark.parametrize(
    "make", [pa.table, pd.DataFrame, pl.DataFrame, lambda rows: pa.table(rows).to_reader(1)]
)
def test_any_stream_is_a_table_and_a_source_of_events(lake, make):
    lake.register("my events", make(EVENTS))
    assert lake.sql('SELECT count(*) FROM "my events" a, "my events" b').fetchall() == [(16,)]
    apply = """AUTO CDC INTO users FROM "my events" KEYS (id) SEQUENCE BY lsn
               APPLY AS DELETE WHEN name IS NULL"""
    assert lake.sql(apply).counts["events"] == 4
    assert lake.sql("SELECT id, name FROM users").fetchall() == [(1, "c")]


def test_the_last_of_tied_events_wins_however_many_batches_there_are(lake):
    lake.register(
        "events",
        lake.sql("SELECT i % 3 AS id, i AS n, 1 AS lsn FROM range(1000000) t(i)").to_arrow(),
    )
    with pytest.warns(tarn.Warning):
        lake.sql("AUTO CDC INTO t FROM events KEYS (id) SEQUENCE BY lsn")
    assert lake.sql("SELECT n FROM t ORDER BY n").fetchall() == [(999997,), (999998,), (999999,)]


def test_a_stream_larger_than_the_memory_limit_spills(tmp_path):
    lake = tarn.connect(tmp_path, memory_limit="64MB")
    batch = pa.record_batch({"i": range(100000)})
    lake.register(
        "many", pa.RecordBatchReader.from_batches(batch.schema, (batch for _ in range(200)))
    )
    assert lake.sql("SELECT count(*), max(i) FROM many").fetchall() == [(20000000, 99999)]


def test_a_stream_that_fails_registers_nothing(lake):
    def batches():
        yield pa.record_batch(EVENTS)
        raise ValueError("the source broke")

    with pytest.raises(tarn.DatabaseError, match="the source broke"):
        lake.register(
            "events", pa.RecordBatchReader.from_batches(pa.table(EVENTS).schema, batches())
        )
    assert lake.sql("SHOW TABLES").fetchall() == []


def test_a_result_is_not_silently_short(lake):
    result = lake.sql("FROM range(100000)")
    result.fetchone()
    with pytest.raises(Exception, match="only once"):
        result.to_arrow()
    result = lake.sql("FROM range(3)")
    assert len(result.to_arrow()) == 3
    with pytest.raises(Exception, match="only once"):
        result.to_polars()
    with pytest.raises(tarn.DataError, match="late"):
        lake.sql("SELECT if(i < 9000000, i, error('late')) FROM range(9000001) t(i)").to_arrow()
