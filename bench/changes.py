"""The changes benchmark: reading the whole change feed of the apply benchmark's commits."""

import csv
import time
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

import duckdb

from bench.harness import Bar, Plan, Report, check, generated, in_new_process
from bench.orders import CHECKSUM, Orders, literal
from bench.sides import Tarn

# The query that each engine runs on the feed.
QUERY = f"""SELECT lower(_change_type) IN ('insert', 'update_after', 'update_postimage') AS is_new,
    {CHECKSUM} FROM {{}} GROUP BY 1"""

# The same, for the sums of only two columns.
NARROW_QUERY = QUERY.replace(CHECKSUM, "sum(seq), sum(amount)")

TABLES = {
    "iceberg": "USING iceberg",
    "delta": "USING delta",
    "change-files": "USING delta TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')",
}

type Reader = Callable[[], list[Any]]


def table_of(orders: Orders, kind: str) -> Tarn:
    table = Tarn(orders, orders.folder.parent / kind)
    if not table.folder.exists():
        table.run(
            f"""CREATE TABLE orders (PRIMARY KEY (id)) {TABLES[kind]}
                AS FROM {literal(orders.base)} LIMIT 0"""
        )
        table.load()
        table.apply()
    return table


def first_batch(table: Tarn) -> int:
    history = list(csv.reader(table.run("DESCRIBE HISTORY orders")[0].splitlines()))
    return int(history[table.orders.batch_count][0])


def tarn(table: Tarn, template: str = QUERY) -> Reader:
    query = template.format(f"CHANGES(orders, {first_batch(table)})")
    return lambda: list(csv.reader(table.run(query)[0].splitlines()))[1:]


def delta_rs(table: Tarn) -> Reader:
    from deltalake import DeltaTable

    start = first_batch(table)

    def read() -> list[Any]:
        with duckdb.connect() as connection:
            connection.register("feed", DeltaTable(table.folder / "default/orders").load_cdf(start))
            return list(connection.sql(QUERY.format("feed")).fetchall())

    return read


def spark(table: Tarn) -> Reader:
    from peers.spark import start

    session = start(table.folder.with_name("spark"), memory="4g")
    session.sql("USE spark_catalog.default")
    feed = f"table_changes('delta.`{table.folder / 'default/orders'}`', {first_batch(table)})"
    return lambda: list(session.sql(QUERY.format(feed)).collect())


SIDES: dict[str, tuple[Callable[[Tarn], Reader], str]] = {
    "tarn": (tarn, "change-files"),
    "delta-rs": (delta_rs, "change-files"),
    "spark": (spark, "change-files"),
    "tarn-delta-no-files": (tarn, "delta"),
    "tarn-iceberg": (tarn, "iceberg"),
    "tarn-iceberg-two-columns": (partial(tarn, template=NARROW_QUERY), "iceberg"),
}


def measure(name: str, orders: Orders, runs: int) -> list[float]:
    """Times reading the feed, and checks that the base plus the feed gives the final table."""
    open_reader, kind = SIDES[name]
    read = open_reader(table_of(orders, kind))
    base = duckdb.sql(f"SELECT {CHECKSUM} FROM {literal(orders.base)}").fetchall()[0]
    expected = [Decimal(value) for value in orders.expected()]
    if name.endswith("two-columns"):
        base, expected = (base[-1], base[4]), [expected[-1], expected[4]]
    times = []
    for _ in range(1 + runs):
        start = time.perf_counter()
        rows = read()
        times.append(time.perf_counter() - start)
        totals = [Decimal(value) for value in base]
        for is_new, *sums in rows:
            sign = 1 if str(is_new).lower() == "true" else -1
            totals = [total + sign * Decimal(s) for total, s in zip(totals, sums, strict=True)]
        check(name, totals, expected)
    return times[1:]


def run(plan: Plan) -> list[Bar]:
    report = Report("changes")
    with generated(plan) as orders:
        for name in plan.choose(SIDES):
            report.add(name, in_new_process(measure, name, orders, plan.runs))
    report.faster("tarn", "spark", 5)
    report.faster("tarn", "delta-rs", 1)
    report.within("tarn-iceberg", "tarn", 2)
    report.within("tarn-iceberg-two-columns", "tarn-iceberg", 0.5)
    return report.bars
