"""The narrow scan benchmark: a cheap query, beside which any cost of deletes shows."""

import csv
from collections.abc import Callable
from pathlib import Path

import duckdb

from bench.harness import Bar, Plan, Report, check, scratch, timed
from bench.orders import literal
from bench.sides import run_tarn

ROWS = """SELECT range AS id, (hash(range, 'shop') % 1000)::INT AS shop,
                 (hash(range, 'amount') % 100000)::BIGINT AS amount FROM range({})"""
IS_DELETED = "hash(id, 'deleted') % 100 = 0"
QUERY = "SELECT shop, sum(id), sum(amount) FROM {} GROUP BY shop ORDER BY shop"
# One process runs the query this often, so that starting the process matters little.
REPEATS = 10


def scanner(warehouse: Path, source: str, rows: str) -> Callable[[], None]:
    """Returns a function that runs the query on `source`, and checks it against `rows`."""
    expected = [list(map(str, row)) for row in duckdb.sql(QUERY.format(f"({rows})")).fetchall()]

    def scan() -> None:
        output, _ = run_tarn(warehouse, ";".join([QUERY.format(source)] * REPEATS))
        check(source, list(csv.reader(output.splitlines()[-len(expected) :])), expected)

    return scan


def run(plan: Plan) -> list[Bar]:
    report = Report("narrow")
    rows = ROWS.format(plan.scaled(30_000_000))
    with scratch() as folder:
        scans = {}
        for name in ("iceberg", "delta"):
            run_tarn(
                folder,
                f"""CREATE TABLE {name} USING {name} AS {rows};
                    DELETE FROM {name} WHERE {IS_DELETED}""",
            )
            scans[name] = scanner(folder, name, f"FROM ({rows}) WHERE NOT ({IS_DELETED})")
        # DuckDB's own scan, in the same program, of the same files.
        files = literal(folder / "default/iceberg/data/*.parquet")
        scans["parquet"] = scanner(folder, f"read_parquet({files})", rows)
        # The sides take turns, since their difference is smaller than the machine's drift.
        rounds = [{name: timed(scan) for name, scan in scans.items()} for _ in range(3 * plan.runs)]
        for name in scans:
            report.add(name, [times[name] / REPEATS for times in rounds])
    report.within("iceberg", "parquet", 1.05)
    report.within("delta", "parquet", 1.05)
    return report.bars
