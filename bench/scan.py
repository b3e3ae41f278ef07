"""TPC-H's 22 queries at scale 10 on our tables: clean, and with 1% of the orders deleted."""

import csv
import math
import subprocess
from collections.abc import Callable
from pathlib import Path

import duckdb

from bench.harness import Bar, Plan, Report, in_new_process, scratch, timed
from bench.orders import literal
from bench.sides import run_tarn
from peers.duckdb_iceberg import DuckDbIceberg

TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]
DELETED = {"lineitem": "l_orderkey % 101 = 7", "orders": "o_orderkey % 101 = 7"}

type Answers = list[list[str]]


def generate(folder: Path, scale: float) -> None:
    command = ["tpchgen-cli", "parquet", "-s", str(scale), "--output-dir", str(folder / "source")]
    subprocess.run(command, check=True, capture_output=True)
    for table in TABLES:
        source = folder / "source" / f"{table}.parquet"
        run_tarn(folder, f"CREATE TABLE {table} AS FROM {literal(source)}")
        source.unlink()


def bare(folder: Path, queries: list[str], where: dict[str, str]) -> Callable[[], Answers]:
    """DuckDB on the tables' own Parquet files."""
    for table in TABLES:
        files = literal(folder / "default" / table / "data" / "*.parquet")
        duckdb.execute(f"CREATE VIEW {table} AS FROM {files} WHERE NOT ({where.get(table, False)})")
    return lambda: [
        list(map(str, row)) for query in queries for row in duckdb.execute(query).fetchall()
    ]


def tarn(folder: Path, queries: list[str]) -> Callable[[], Answers]:
    def ask() -> Answers:
        lines = list(
            csv.reader(run_tarn(folder, "SELECT 0 AS next;".join(["", *queries]))[0].splitlines())
        )
        separators = {
            at + step for at, line in enumerate(lines) if line == ["next"] for step in (0, 1, 2)
        }
        return [line or [""] for at, line in enumerate(lines) if at not in separators]

    return ask


def duckdb_iceberg(folder: Path, queries: list[str]) -> Callable[[], Answers]:
    peer = DuckDbIceberg()
    for table in TABLES:
        metadata = max(folder.glob(f"default/{table}/metadata/*.metadata.json"))
        peer.run(f"CREATE VIEW {table} AS FROM iceberg_scan({literal(metadata)})")
    return lambda: [row for query in queries for row in peer.run(query)]


def is_same(found: str, expected: str) -> bool:
    try:
        return math.isclose(float(found), float(expected), rel_tol=1e-9)
    except ValueError:
        return found == expected or {found, expected} == {"", "None"}


def answer(folder: Path, queries: list[str], where: dict[str, str]) -> Answers:
    return bare(folder, queries, where)()


def measure(
    name: str, folder: Path, queries: list[str], expected: Answers, runs: int
) -> list[float]:
    if name == "parquet":
        ask = bare(folder, queries, {})
    else:
        ask = (tarn if name.startswith("tarn") else duckdb_iceberg)(folder, queries)
    results: list[Answers] = []
    times = [timed(lambda: results.append(ask())) for _ in range(runs)]
    for found, wanted in zip(results[0], expected, strict=True):
        if len(found) != len(wanted) or not all(map(is_same, found, wanted)):
            raise RuntimeError(f"{name} gave {found}, but the answer is {wanted}")
    return times


def run(plan: Plan) -> list[Bar]:
    queries = [query for (query,) in DuckDbIceberg().run("SELECT query FROM tpch_queries()")]
    report = Report("scan")
    with scratch() as folder:
        generate(folder, 10 * plan.size)
        stages = [
            ({}, ["parquet", "tarn", "duckdb-iceberg"]),
            (DELETED, ["tarn-deletes", "duckdb-iceberg-deletes"]),
        ]
        for where, sides in stages:
            for table, condition in where.items():
                run_tarn(folder, f"DELETE FROM {table} WHERE {condition}")
            expected = in_new_process(answer, folder, queries, where)
            for name in plan.choose(sides):
                report.add(
                    name, in_new_process(measure, name, folder, queries, expected, plan.runs)
                )
    report.within("tarn", "parquet", 1.05)
    report.within("tarn-deletes", "parquet", 1.15)
    return report.bars
