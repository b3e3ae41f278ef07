"""What an apply batch and a point query cost on S3, with 30 ms added to each request."""

import os
import statistics
from collections import Counter
from collections.abc import Callable
from functools import partial

from bench.harness import Bar, Plan, generated, in_new_process, timed
from bench.orders import Orders
from bench.sides import Tarn
from peers.minio import Minio
from peers.proxy import Proxy
from peers.rest import Rest

DELAY_SECONDS = 0.03
SIDES = ["iceberg", "delta", "rest"]


def measure(name: str, actions: list[Callable[[], object]], store: Proxy, catalog: Proxy) -> None:
    """Runs every second action with the delay, and prints the times and the last one's requests."""
    times: list[list[float]] = [[], []]
    for number, action in enumerate(actions):
        for proxy in (store, catalog):
            proxy.delay_seconds = DELAY_SECONDS * (number % 2)
            proxy.requests.clear()
        times[number % 2].append(timed(action))
    kinds = Counter("LIST" if "list-type" in sent.path else sent.method for sent in store.requests)
    listed = ", ".join(f"{count} {kind}" for kind, count in kinds.most_common())
    medians = " | ".join(f"{statistics.median(runs):.2f} s" for runs in times)
    print(f"| {name} | {listed} | {len(catalog.requests) or ''} | {medians} |", flush=True)
    store.delay_seconds = catalog.delay_seconds = 0


def try_table(name: str, orders: Orders, expected: list[str], store: Proxy, catalog: Proxy) -> None:
    side = Tarn(orders, orders.folder.parent / name)
    side.format = "delta" if name == "delta" else "iceberg"
    own = f"'sqlite', 'uri' = '{side.folder}/lake.db', 'warehouse' = 's3://lake/{name}'"
    options = f"'rest', 'uri' = '{catalog.url}'" if name == "rest" else own
    side.run(f"""CREATE OR REPLACE CATALOG lake WITH ('type' = {options});
                 CREATE NAMESPACE IF NOT EXISTS default""")
    side.load()
    applies = [partial(side.run, side.statement(batch)) for batch in orders.batches]
    measure(f"{name} | apply", [*applies], store, catalog)
    side.check(expected)

    def look_up() -> None:
        output, _ = side.run(f"SELECT id, length(note), * FROM orders WHERE id = {key}")
        if not output.splitlines()[-1].startswith(f"{key},32,"):
            raise RuntimeError(output)

    key = side.run(f"SELECT min(id) FROM orders WHERE id >= {orders.rows // 2}")[0].split()[-1]
    measure(f"{name} | point query", [look_up] * len(applies), store, catalog)


def run(plan: Plan) -> list[Bar]:
    """Prints the figures. This benchmark has no bars."""
    with generated(plan, batches=2 * plan.runs) as orders, Minio() as minio, Rest(minio) as rest:
        expected = in_new_process(orders.expected)
        print("\n| Table | Work | To S3 | To the catalog | No delay | 30 ms |")
        print("|---|---|---|---:|---:|---:|")
        with Proxy(minio.url) as store, Proxy(rest.new_catalog()) as catalog:
            os.environ.update(minio.environment(store.url))
            for name in plan.choose(SIDES):
                try_table(name, orders, expected, store, catalog)
    return []
