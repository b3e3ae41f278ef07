"""Tests incremental views with other engines as readers, as writers and as the judge."""

import math
import re
from pathlib import Path

import pyarrow as pa
import pytest
import tarn as tarn_module
from deltalake import DeltaTable, QueryBuilder
from pyiceberg.catalog.sql import SqlCatalog

from peers.duckdb_iceberg import DuckDbIceberg

QUERIES = {
    "rows": "SELECT id, g FROM {} WHERE id % 2 = 0",
    "sums": "SELECT g, count(*) AS n, sum(id)::BIGINT AS total FROM {} GROUP BY g",
}
DELTA_PROPERTIES = {
    "plain": "",
    "mapped": "TBLPROPERTIES ('delta.columnMapping.mode' = 'id')",
    "tracked": "TBLPROPERTIES ('delta.enableRowTracking' = 'true')",
    "recorded": "TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')",
}
MANUAL = Path(__file__).parents[2] / "docs/sql/materialized-views.md"


def arrow_rows(data):
    return sorted(zip(*pa.table(data).to_pydict().values(), strict=True), key=repr)


class Views:
    """A table and a view for each of QUERIES, which have been refreshed incrementally once."""

    def __init__(self, tarn, table, clauses):
        self.tarn = tarn
        self.queries = {f"{table}_{name}": query.format(table) for name, query in QUERIES.items()}
        tarn(f"CREATE TABLE {table} {clauses} AS SELECT i AS id, i % 3 AS g FROM range(20) r(i)")
        for view, query in self.queries.items():
            tarn(f"CREATE MATERIALIZED VIEW {view} {clauses} AS {query}")
        tarn(f"UPDATE {table} SET g = 7 WHERE id = 4")
        assert self.refresh() == ["replace", "merge"]

    def refresh(self):
        """Returns how each view was refreshed."""
        methods = []
        for view, query in self.queries.items():
            [(method,)] = self.tarn(
                f"""REFRESH MATERIALIZED VIEW {view}; SELECT refresh FROM tarn_flow_runs()
                    WHERE flow = '{view}' ORDER BY version DESC LIMIT 1"""
            )
            assert self.tarn(f"FROM {view}") == self.tarn(query)
            methods.append(method)
        return methods


@pytest.mark.parametrize("version", [2, 3])
def test_iceberg_engines_see_only_the_querys_columns_and_may_write_and_compact(
    tarn, spark, warehouse, version
):
    table = f"under_views_{version}"
    views = Views(tarn, table, f"TBLPROPERTIES ('format-version' = '{version}')")
    catalog = SqlCatalog("lake", uri=f"sqlite:///{warehouse / 'catalog.db'}")
    for view, query in views.queries.items():
        assert spark(f"SELECT * FROM {view}") == tarn(query)
        assert arrow_rows(catalog.load_table(f"default.{view}").scan().to_arrow()) == tarn(query)

    def compact(name):
        spark(f"REFRESH TABLE {name}")
        options = "options => map('rewrite-all', 'true')"
        spark(f"CALL lake.system.rewrite_data_files(table => 'default.{name}', {options})")

    spark(f"UPDATE {table} SET g = 8 WHERE id = 6")
    compact(table)
    spark(f"DELETE FROM {table} WHERE id = 8")
    assert views.refresh() == ["replace", "merge"]

    for view in views.queries:
        compact(view)
    for key, methods in [(10, ["full", "full"]), (12, ["replace", "merge"])]:
        tarn(f"DELETE FROM {table} WHERE id = {key}")
        assert views.refresh() == methods


@pytest.mark.parametrize("kind", DELTA_PROPERTIES)
def test_delta_engines_see_only_the_querys_columns_and_may_write_and_compact(
    tarn, delta_spark, warehouse, kind
):
    table = f"under_views_{kind}"
    views = Views(tarn, table, f"USING delta {DELTA_PROPERTIES[kind]}")

    def path(name):
        return f"delta.`{warehouse / 'default' / name}`"

    for view, query in views.queries.items():
        assert delta_spark(f"SELECT * FROM {path(view)}") == tarn(query)
        if kind == "plain":
            reader = QueryBuilder().register("t", DeltaTable(warehouse / "default" / view))
            assert arrow_rows(reader.execute("SELECT * FROM t").read_all()) == tarn(query)
        if kind == "recorded":
            changes = delta_spark(f"SELECT _change_type FROM table_changes('{path(view)}', 1)")
            assert set(changes) == {("delete",), ("insert",)}

    delta_spark(f"UPDATE {path(table)} SET g = 8 WHERE id = 6")
    delta_spark(f"OPTIMIZE {path(table)}")
    assert views.refresh() == ["replace", "merge"]

    tarn(f"INSERT INTO {table} VALUES (30, 1)")  # so that each view has two files to compact
    assert views.refresh() == ["replace", "merge"]
    for view in views.queries:
        delta_spark(f"OPTIMIZE {path(view)}")
    for key, methods in [(10, ["full", "full"]), (12, ["replace", "merge"])]:
        tarn(f"DELETE FROM {table} WHERE id = {key}")
        assert views.refresh() == methods


def tpch_methods_in_manual():
    """The manual's table of TPC-H's queries, as the method for each query's number."""
    rows = re.findall(r"^\| ([\d, ]+) \| `(\w+)` \|", MANUAL.read_text(), re.MULTILINE)
    return {int(number): method for numbers, method in rows for number in numbers.split(",")}


def is_same_value(found, expected):
    return (
        math.isclose(found, float(expected)) if isinstance(found, float) else str(found) == expected
    )


@pytest.mark.parametrize("table_format", ["iceberg", "delta"])
def test_tpch_queries_as_views_under_its_refresh_functions(tmp_path, table_format):
    """Some orders are held back from the load, for the first refresh function to insert."""
    judge = DuckDbIceberg()
    judge.run("CALL dbgen(sf = 0.02)")
    queries = [
        query.strip().rstrip(";") for (query,) in judge.run("SELECT query FROM tpch_queries()")
    ]
    methods = tpch_methods_in_manual()
    views = {f"q{number}": (query, methods[number]) for number, query in enumerate(queries, 1)}
    for number, method in {3: "merge", 10: "merge", 18: "replace", 21: "replace"}.items():
        views[f"unlimited{number}"] = (re.sub(r"LIMIT \d+", "", queries[number - 1]), method)
    with tarn_module.connect(tmp_path / "lake") as db:
        db.sql(f"SET default_table_format = '{table_format}'")
        for (table,) in judge.run("SHOW TABLES"):
            judge.run(f"COPY {table} TO '{tmp_path}/{table}.parquet'")
            db.sql(f"CREATE TABLE {table} AS FROM '{tmp_path}/{table}.parquet'")

        def change(template, step=0):
            for table, key in {"orders": "o_orderkey", "lineitem": "l_orderkey"}.items():
                for run in (db.sql, judge.run):
                    run(template.format(table=table, key=key, folder=tmp_path, step=step))

        change("DELETE FROM {table} WHERE {key} % 97 < 3")
        for view, (query, method) in views.items():
            incremental = f"CREATE MATERIALIZED VIEW {view} REFRESH POLICY INCREMENTAL AS {query}"
            if method != "full":
                db.sql(incremental)
                continue
            with pytest.raises(tarn_module.NotSupportedError):
                db.sql(incremental)
            db.sql(f"CREATE MATERIALIZED VIEW {view} AS {query}")
        for step in range(3):
            change(
                "INSERT INTO {table} FROM '{folder}/{table}.parquet' WHERE {key} % 97 = {step}",
                step,
            )
            change("DELETE FROM {table} WHERE {key} // 4000 = {step}", step)
            for view, (query, _) in views.items():
                db.sql(f"REFRESH MATERIALIZED VIEW {view}")
                found = db.sql(f"FROM {view} ORDER BY ALL").fetchall()
                expected = judge.run(f"FROM ({query}) ORDER BY ALL")
                assert len(found) == len(expected), view
                for row, wanted in zip(found, expected, strict=True):
                    assert all(map(is_same_value, row, wanted)), (view, row, wanted)
        taken = db.sql(
            """SELECT DISTINCT flow, refresh FROM tarn_flow_runs()
               WHERE refresh_reason <> 'The view is new.'"""
        )
        assert sorted(taken.fetchall()) == sorted(
            (view, method) for view, (_, method) in views.items()
        )
