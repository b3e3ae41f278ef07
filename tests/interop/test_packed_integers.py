"""Tests that other engines read the integers that Tarn packs as differences."""

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder
from pyiceberg.catalog.sql import SqlCatalog

# A page has 65,536 BIGINT values, so `id` ends with a page that is too short to pack.
ROWS = 65_536 + 100
PACKED = {
    "id": "n",
    "falling": "(-7 * n)::INT",
    "every_width": "(hash(n) >> (10 + n // 32 % 54))::BIGINT + n * 1000",
    "with_nulls": "if(hash(n) % 3 = 0 OR n BETWEEN 9000 AND 20000, NULL, hash(n) >> 35)::INT",
    "lowest": "(-9223372036854775807 + n)::BIGINT",
    "price": "((hash(n) % 100000000)::DECIMAL(12, 0) * -0.01)::DECIMAL(12, 2)",
    "small_price": "(n * 0.01)::DECIMAL(9, 2)",
    "day": "DATE '1950-01-01' + n::INT",
    "at": "TIMESTAMP '1969-12-31' + to_microseconds((hash(n) >> 24)::BIGINT)",
    "far_apart_at_last": "if(n < 65536, n, -9223372036854775807)::BIGINT",
}
NOT_PACKED = {
    "far_apart": "((hash(n) >> 32)::BIGINT - 2147483648)::INT",
    "repeated": "n % 7",
    "nothing": "NULL::BIGINT",
}
COLUMNS = ", ".join(f'{sql} AS "{name}"' for name, sql in (PACKED | NOT_PACKED).items())
QUERY = f"SELECT {COLUMNS} FROM range({ROWS}) t(n)"


def rows_of(data):
    return sorted(zip(*pa.table(data).to_pydict().values(), strict=True))


def packed_columns(folder):
    (path,) = folder.glob("**/*.parquet")
    group = pq.read_metadata(path).row_group(0)
    chunks = map(group.column, range(group.num_columns))
    return {chunk.path_in_schema for chunk in chunks if "DELTA_BINARY_PACKED" in chunk.encodings}


@pytest.fixture(scope="module")
def expected(tarn, tmp_path_factory):
    """The rows, through a file of plain values."""
    path = tmp_path_factory.mktemp("plain") / "rows.parquet"
    tarn(f"COPY ({QUERY}) TO '{path}'")
    assert packed_columns(path.parent) == set()
    return rows_of(pq.read_table(path))


def test_each_reader_of_iceberg(tarn, spark, warehouse, expected):
    tarn(f"CREATE TABLE packed AS {QUERY}")
    assert packed_columns(warehouse / "default/packed") == set(PACKED)
    assert tarn(f"FROM packed EXCEPT {QUERY}") == []
    assert sorted(spark("SELECT * FROM packed")) == expected
    catalog = SqlCatalog("lake", uri=f"sqlite:///{warehouse / 'catalog.db'}")
    table = catalog.load_table("default.packed")
    assert rows_of(table.scan().to_arrow()) == expected


def test_each_reader_of_delta(tarn, delta_spark, warehouse, expected):
    tarn(f"CREATE TABLE packed_delta USING delta AS {QUERY}")
    folder = warehouse / "default/packed_delta"
    assert packed_columns(folder) == set(PACKED)
    assert sorted(delta_spark(f"SELECT * FROM delta.`{folder}`")) == expected
    query = QueryBuilder().register("t", DeltaTable(folder)).execute("SELECT * FROM t")
    assert rows_of(query.read_all()) == expected
    assert sorted(pl.read_parquet(list(folder.glob("*.parquet"))).rows()) == expected


@pytest.mark.parametrize(
    ("name", "clauses"),
    [
        ("plain_v2", "TBLPROPERTIES ('format-version' = '2')"),
        ("plain_pages", "TBLPROPERTIES ('write.parquet.page-version' = 'v1')"),
        ("plain_delta", "USING delta TBLPROPERTIES ('delta.enableDeletionVectors' = 'false')"),
    ],
)
def test_a_table_for_older_readers_has_plain_integers(tarn, warehouse, name, clauses):
    tarn(f"CREATE TABLE {name} {clauses} AS FROM range(1000)")
    assert packed_columns(warehouse / "default" / name) == set()
