"""What the benchmarks of replicas share, whatever their source."""

import os
import shutil
import signal
import statistics
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path

import duckdb

from bench.harness import Bar, Plan, Report, check, megabytes, timed
from bench.orders import literal
from bench.sides import run_tarn

FORMATS = {"tarn": "iceberg", "tarn-delta": "delta"}
COLUMNS = """id BIGINT, customer INT, amount DECIMAL(12, 2), quantity INT, status VARCHAR,
    note VARCHAR, weight DOUBLE PRECISION, ordered TIMESTAMP, due DATE, is_paid BOOLEAN"""
NAMES = "id, customer, amount, quantity, status, note, weight, ordered, due, is_paid"
ROW = """i, i * 7919 % 1000003, i % 99991 / 100.0, i % 17, 'status ' || i % 5, md5(i::text),
    i % 1009 / 8.0, timestamp '2026-01-01' + i * interval '1 s', date '2026-01-01' + (i % 365)::int,
    i % 2 = 0"""
MIX = {"update": 5, "insert": 4, "delete": 1}
# The peers that run on a JVM are timed on this share of the work, and their times are scaled.
PEER_SHARE = 0.1


class Source(ABC):
    """A server with tables t0, t1 and so on, which start with the same number of rows.

    The update numbered n takes the odd key `n * 7919 % (rows / 2) * 2 + 1`, and the delete the even
    key below it. So each finds its row, and those rows are scattered over the table.
    """

    uri: str

    def __init__(self, folder: Path, tables: int, rows: int) -> None:
        self.folder = folder
        self.tables = [f"t{number}" for number in range(tables)]
        self.rows = rows

    @abstractmethod
    def change(self, changes: int, size: int) -> None:
        """Commits changes in transactions of `size` rows, which is 1 or a multiple of 10."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[Callable[[int], object]]:
        """Gives a function that commits one numbered step, of ten changes to each table."""

    @abstractmethod
    def expected(self) -> str:
        """The source's answer to `total`."""

    def total(self, prefix: str = "") -> str:
        """A query that sums every table, in the source or in Tarn."""
        rows = " UNION ALL ".join(f"SELECT id, quantity FROM {prefix}{t}" for t in self.tables)
        return f"SELECT concat(count(*), ' ', sum(id * (quantity + 1))) FROM ({rows}) AS tables_"

    def forget_replicas(self) -> None:  # noqa: B027
        """These three are for a source that keeps something for each replica."""

    def save(self, replica: "Replica") -> None:  # noqa: B027
        pass

    def restore(self, replica: "Replica") -> None:  # noqa: B027
        pass


type Serving = Callable[[int, int], AbstractContextManager[Source]]


def first_rows(rows: int) -> str:
    """A DuckDB query for a table's first rows, as events."""
    return f"FROM (SELECT {ROW}, 'r', 0 FROM range({rows}) made(i)) events({NAMES}, op, seq)"


def changes_to(rows: int, first: int, last: int) -> str:
    """A DuckDB query for the changes that a Source makes to one table, in order."""
    half = rows // 2
    numbered = f"""SELECT place + 1 AS seq, place // 10 AS step, place % 10 AS k,
        CASE WHEN k < 5 THEN 'u' WHEN k < 9 THEN 'c' ELSE 'd' END AS op,
        CASE op WHEN 'u' THEN step * 5 + k WHEN 'c' THEN step * 4 + k - 5 ELSE step END AS n,
        CASE op WHEN 'c' THEN {rows} + n ELSE n * 7919 % {half} * 2 + (op = 'u')::int END AS i
        FROM range({first}, {last}) made(place)"""
    return f"""SELECT * EXCLUDE (n) REPLACE (
        quantity + if(op = 'u', n // {half} + 1, 0) AS quantity,
        if(op = 'u', 'sent', status) AS status)
        FROM (SELECT {ROW}, op, seq, n FROM ({numbered})) events({NAMES}, op, seq, n)"""


class Replica:
    """A warehouse that `tarn replicate` fills, with default settings."""

    def __init__(self, source: Source, name: str) -> None:
        self.source = source
        self.name = name
        self.warehouse = source.folder / name
        self.command = [os.environ["TARN"], "-w", str(self.warehouse), "replicate"]
        self.command += [source.uri, "--into", "shop", "--using", FORMATS[name]]
        self.peak_bytes = 0

    def run(self) -> None:
        process = subprocess.Popen(
            self.command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        log = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise RuntimeError(log)
        self.peak_bytes = max(self.peak_bytes, usage.ru_maxrss * 1024)

    def check(self) -> None:
        found = run_tarn(self.warehouse, self.source.total("shop."))[0].splitlines()[-1]
        check(self.name, found, self.source.expected())

    def time_copy(self) -> float:
        shutil.rmtree(self.warehouse, ignore_errors=True)
        self.source.forget_replicas()
        seconds = timed(self.run)
        self.check()
        return seconds

    def copy_and_save(self) -> None:
        """Keeps the replica as it is after the first copy."""
        self.run()
        self.source.save(self)
        shutil.copytree(self.warehouse, self.warehouse.with_suffix(".saved"))

    def time_backlog(self) -> float:
        shutil.rmtree(self.warehouse)
        shutil.copytree(self.warehouse.with_suffix(".saved"), self.warehouse)
        self.source.restore(self)
        os.sync()
        seconds = timed(self.run)
        self.check()
        return seconds


class FromParquet(Replica):
    """The floor for a backlog: one AUTO CDC statement, on the same changes in a Parquet file."""

    def __init__(self, source: Source, changes: int) -> None:
        super().__init__(source, "tarn")
        self.warehouse = source.folder / "from-parquet"
        apply = "AUTO CDC INTO shop.t0 FROM {} KEYS (id) APPLY AS DELETE WHEN op = 'd' "
        apply += "SEQUENCE BY seq COLUMNS * EXCEPT (op, seq)"
        first, later = (literal(source.folder / f"{name}.parquet") for name in ("first", "later"))
        duckdb.sql(f"COPY ({first_rows(source.rows)}) TO {first}")
        duckdb.sql(f"COPY ({changes_to(source.rows, 0, changes)}) TO {later}")
        run_tarn(self.warehouse, f"CREATE NAMESPACE shop; {apply.format(first)}")
        shutil.copytree(self.warehouse, self.warehouse.with_suffix(".saved"))
        self.command = [os.environ["TARN"], "-w", str(self.warehouse), "-c", apply.format(later)]


def discard(command: list[str]) -> float:
    return timed(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))


def measure(plan: Plan, report: Report, sides: dict[str, Callable[[], float]]) -> None:
    """Runs the sides in turn, so that a change in the machine's speed affects them all."""
    times: dict[str, list[float]] = {name: [] for name in plan.choose(sides)}
    for _ in range(plan.runs):
        for name, runs in times.items():
            runs.append(sides[name]())
    for name, runs in times.items():
        report.add(name, runs)


def copy(
    plan: Plan, label: str, source: Source, floor: list[str], flink: Callable[[int], float]
) -> list[Bar]:
    """`floor` is a command that prints the table. `flink` gives its rate over so many rows."""
    report = Report(label)
    replicas = {name: Replica(source, name) for name in plan.choose(FORMATS)}
    sides = {
        "read-and-discard": lambda: discard(floor),
        **{name: replica.time_copy for name, replica in replicas.items()},
        "flink-cdc": lambda: source.rows / flink(round(source.rows * PEER_SHARE)),
    }
    measure(plan, report, sides)
    for name, replica in replicas.items():
        report.within(name, "read-and-discard", 2.5)
        report.faster(name, "flink-cdc", 20)
        report.at_most(f"{name}, memory", replica.peak_bytes / 1e6, 500, " MB")
    return report.bars


def saved_replicas(plan: Plan, source: Source) -> list[Replica]:
    replicas = [Replica(source, name) for name in plan.choose(FORMATS)]
    for replica in replicas:
        replica.copy_and_save()
    return replicas


def backlog(
    plan: Plan,
    label: str,
    replicas: list[Replica],
    peers: dict[str, Callable[[], float]],
    bar: float,
) -> list[Bar]:
    """The first of the `peers` is the floor, which the replicas should be within `bar` of."""
    report = Report(label)
    measure(plan, report, {**peers, **{one.name: one.time_backlog for one in replicas}})
    for replica in replicas:
        print(f"| {replica.name}, memory | {megabytes(replica.peak_bytes)} | |")
        report.within(replica.name, next(iter(peers)), bar)
        report.faster(replica.name, "debezium", 4)
    return report.bars


def database(plan: Plan, name: str, serving: Serving) -> list[Bar]:
    report = Report(f"{name} database")
    many = max(plan.scaled(300), 2)
    changes = 3_400 * many
    labels = {1: "one table", many: f"{many} tables"}
    for tables, label in labels.items():
        with serving(tables, changes // tables) as source:
            replicas = saved_replicas(plan, source)
            source.change(changes, 100)
            for replica in replicas:
                times = [replica.time_backlog() for _ in range(plan.runs)]
                report.add(f"{replica.name}, {label}", times)
    for side in plan.choose(FORMATS):
        report.within(f"{side}, {labels[many]}", f"{side}, {labels[1]}", 3)
    return report.bars


def write_steadily(source: Source, seconds: float) -> list[tuple[float, int]]:
    """Commits 5,000 changes a second. Returns each commit's time, and t0's highest key after it."""
    commits = []
    with source.writing() as commit:
        start = time.monotonic()
        for step in range(round(seconds * 50)):
            time.sleep(max(start + step / 50 - time.monotonic(), 0))
            commit(step)
            commits.append((time.monotonic(), source.rows + step * 4 + 3))
        check("the writer's being on time", time.monotonic() - start < seconds * 1.05, True)
    return commits


def lags(replica: Replica, seconds: float) -> list[float]:
    """The time from each commit until a reader in another process sees it in every table."""
    source = replica.source
    replica.run()
    highest = " UNION ALL ".join(f"SELECT max(id) AS id FROM shop.{t}" for t in source.tables)
    reads = [(0.0, 0)]
    command = [*replica.command, "--continuous", "--interval", "1s"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as run, ThreadPoolExecutor() as pool:
        try:
            writer = pool.submit(write_steadily, source, seconds)
            while not writer.done() or reads[-1][1] < writer.result()[-1][1]:
                check("the exit status of the run", run.poll(), None)
                seen = run_tarn(replica.warehouse, f"SELECT min(id) FROM ({highest})")[0]
                reads.append((time.monotonic(), int(seen.split()[-1])))
                time.sleep(0.1)
        finally:
            run.send_signal(signal.SIGINT)
    replica.check()
    return [next(at for at, seen in reads if seen >= key) - made for made, key in writer.result()]


def lag(plan: Plan, source_name: str, serving: Serving) -> list[Bar]:
    report = Report(f"{source_name} lag")
    for name in plan.choose(FORMATS):
        with serving(10, 100_000) as source:
            delays = lags(Replica(source, name), max(60 * plan.size, 3))
        report.add(name, delays)
        report.at_most(f"{name}, 99th percentile", statistics.quantiles(delays, n=100)[98], 2, " s")
    return report.bars
