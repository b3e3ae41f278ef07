"""The views benchmark: refreshing a materialized view after 1% of ten million orders changed."""

from dataclasses import dataclass
from functools import partial

import tarn

from bench.harness import Bar, Plan, Report, check, generated, in_new_process, timed
from bench.orders import Orders, literal
from bench.sides import Tarn

CUSTOMERS = """SELECT i AS id, 'customer ' || i AS name, 'region ' || i % 25 AS region
    FROM range(1000000) t(i)"""
SUMS = "SELECT customer_id, count(*) AS n, sum(amount) AS total FROM orders GROUP BY ALL"
BY_DAY = "SELECT updated_at::DATE AS day, {} FROM orders GROUP BY ALL"
DAILY_SUMS = BY_DAY.format("count(*) AS n, sum(amount) AS total")
FILTER = "FROM orders WHERE status <> 'returned'"
LATEST = "FROM orders QUALIFY row_number() OVER (PARTITION BY customer_id ORDER BY seq DESC) = 1"


class NewestOrders(Orders):
    """The updates and deletes fall among the newest 2% of the base table's rows."""

    def events(self, batch: int) -> str:
        span = max(self.rows // 50, 1)
        newest = f"if(op = 'i', id, {self.rows - span} + id % {span})"
        return f"SELECT * REPLACE ({newest} AS id) FROM ({super().events(batch)})"


@dataclass(frozen=True)
class Changes:
    """How the orders change, and the views that follow them, each with the speed-up to reach."""

    orders: type[Orders]
    events: int
    views: dict[str, tuple[str, float | None]]


CHANGES = {
    "scattered": Changes(
        Orders,
        100_000,
        {
            "filter": (FILTER, 15),
            "join": (
                "SELECT o.*, name, region FROM orders o JOIN customers c ON c.id = customer_id",
                15,
            ),
            "latest": (LATEST, 4),
            "sums": (SUMS, 3),
            "daily-sums": (DAILY_SUMS, 3),
            "few-groups": (
                "SELECT status, count(DISTINCT customer_id) AS n FROM orders GROUP BY ALL",
                None,
            ),
        },
    ),
    "newest": Changes(
        NewestOrders,
        100_000,
        {
            "sums": (SUMS, 5),
            "daily-sums": (DAILY_SUMS, 5),
            "distinct": (BY_DAY.format("count(DISTINCT customer_id), max(amount)"), 5),
        },
    ),
    "most": Changes(
        Orders,
        8_000_000,
        {"filter": (FILTER, None), "latest": (LATEST, None), "sums": (SUMS, None)},
    ),
}
# The three ways to bring a view's rows up to date.
WAYS = {
    "auto": "REFRESH MATERIALIZED VIEW {name}_auto",
    "full": "REFRESH MATERIALIZED VIEW {name}_full",
    "table": "CREATE OR REPLACE TABLE {name}_table AS {query}",
}

type Times = dict[str, dict[str, list[float]]]  # by view, and then by way


def measure(orders: Orders, table_format: str, queries: dict[str, str]) -> Times:
    """Applies each batch, and times every way of every view in one process, as a pipeline is."""
    source = Tarn(orders, orders.folder.with_name(table_format))
    times: Times = {view: {way: [] for way in WAYS} for view in queries}
    names = {view: f"v{i}" for i, view in enumerate(queries)}
    with tarn.connect(source.folder) as db:
        db.sql(f"SET default_table_format = '{table_format}'")
        db.sql(f"AUTO CDC INTO orders FROM {literal(orders.base)} KEYS (id) SEQUENCE BY seq")
        db.sql(f"CREATE TABLE customers (PRIMARY KEY (id)) AS {CUSTOMERS}")
        for view, query in queries.items():
            for policy in ("auto", "full"):
                name = f"{names[view]}_{policy}"
                db.sql(f"CREATE MATERIALIZED VIEW {name} REFRESH POLICY {policy} AS {query}")
        for batch in orders.batches:
            db.sql(source.statement(batch))
            for view, query in queries.items():
                for way, template in WAYS.items():
                    statement = template.format(name=names[view], query=query)
                    times[view][way].append(timed(partial(db.sql, statement)))
        for view, name in names.items():
            checksums = [
                db.sql(f"SELECT count(*), sum(hash(t)) FROM {name}_{way} t").fetchall()
                for way in WAYS
            ]
            check(view, checksums, checksums[-1:] * len(WAYS))
    return times


def run(plan: Plan) -> list[Bar]:
    report = Report("views")
    for label, changes in CHANGES.items():
        sides = {
            f"{view}-{label}-{table_format}": (view, table_format)
            for table_format in ("iceberg", "delta")
            for view in changes.views
        }
        chosen = {side: sides[side] for side in plan.choose(sides)}
        if not chosen:
            continue
        with generated(plan, changes.orders, batches=plan.runs, events=changes.events) as orders:
            for table_format in dict.fromkeys(one for _, one in chosen.values()):
                views = {side: view for side, (view, one) in chosen.items() if one == table_format}
                queries = {side: changes.views[view][0] for side, view in views.items()}
                for side, times in in_new_process(measure, orders, table_format, queries).items():
                    report.add(side, times["auto"])
                    report.add(f"{side}-full", times["full"])
                    report.add(f"{side}-table", times["table"])
                    for whole in (f"{side}-full", f"{side}-table"):
                        if bar := changes.views[views[side]][1]:
                            report.faster(side, whole, bar)
                        else:
                            report.within(side, whole, 1.15)
    return report.bars
