"""The replicas benchmark: a PostgreSQL server's first copy, backlogs of its log, and the lag."""

import os
import shutil
import signal
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import psycopg

from bench.harness import Bar, Plan, Report, check, megabytes, scratch, timed
from bench.sides import run_tarn
from peers import debezium, flink_cdc
from peers.postgres import Postgres

FORMATS = {"tarn": "iceberg", "tarn-delta": "delta"}
COLUMNS = """id BIGINT, customer INT, amount DECIMAL(12, 2), quantity INT, status VARCHAR,
    note VARCHAR, weight DOUBLE PRECISION, ordered TIMESTAMP, due DATE, is_paid BOOLEAN"""
ROW = """i, i * 7919 % 1000003, i % 99991 / 100.0, i % 17, 'status ' || i % 5, md5(i::text),
    i % 1009 / 8.0, timestamp '2026-01-01' + i * interval '1 s', date '2026-01-01' + (i % 365)::int,
    i % 2 = 0"""
MIX = {"update": 5, "insert": 4, "delete": 1}
SETTINGS = {"max_wal_size": "20GB", "synchronous_commit": "off", "max_replication_slots": 20}
# The peers that run on a JVM are timed on this share of the work, and their times are scaled.
PEER_SHARE = 0.1


class Source:
    """A server with tables t0, t1 and so on, which have the same number of rows."""

    def __init__(self, server: Postgres, tables: int, rows: int) -> None:
        self.server = server
        self.tables = [f"t{number}" for number in range(tables)]
        self.rows = rows
        for table in self.tables:
            server.sql(
                f"""CREATE TABLE {table} ({COLUMNS});
                INSERT INTO {table} SELECT {ROW} FROM generate_series(0::bigint, {rows - 1}) i;
                ALTER TABLE {table} ADD PRIMARY KEY (id)"""
            )
        self.settle()

    def settle(self) -> None:
        """Does the server's background work now, so that it falls within no measurement."""
        self.server.sql("VACUUM ANALYZE")
        self.server.sql("CHECKPOINT")
        os.sync()

    def statement(self, kind: str, table: str, first: str, count: int) -> str:
        """Makes `count` changes of one kind. The expression `first` numbers the first of them.

        Updates take odd keys and deletes take even keys, so each finds its row. Those rows are
        scattered over the table.
        """
        numbers = f"generate_series(({first})::bigint, {first} + {count - 1}) n"
        key = f"n * 7919 % {self.rows // 2} * 2 + {int(kind == 'update')}"
        rows = f"id = ANY(ARRAY(SELECT {key} FROM {numbers}))"
        return {
            "update": f"UPDATE {table} SET quantity = quantity + 1, status = 'sent' WHERE {rows};",
            "insert": f"""INSERT INTO {table}
                SELECT {ROW} FROM (SELECT {self.rows} + n FROM {numbers}) added(i);""",
            "delete": f"DELETE FROM {table} WHERE {rows};",
        }[kind]

    def mix(self, table: str, step: str, size: int) -> str:
        """The statements of the transaction numbered `step`, which changes `size` rows."""
        counts = {kind: tenths * size // 10 for kind, tenths in MIX.items()}
        return "".join(self.statement(k, table, f"{step} * {n}", n) for k, n in counts.items())

    def change(self, changes: int, size: int) -> None:
        """Commits changes in transactions of `size` rows, which is 1 or a multiple of 10."""
        steps = changes // len(self.tables) // max(size, 10)
        for table in self.tables:
            singles = (
                self.statement(kind, table, f"step * {tenths} + {number}", 1)
                for kind, tenths in MIX.items()
                for number in range(tenths)
            )
            body = "COMMIT;".join(singles) if size == 1 else self.mix(table, "step", size)
            self.server.sql(
                f"""DO $$ BEGIN SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off;
                FOR step IN 0..{steps - 1} LOOP {body} COMMIT; END LOOP; END $$"""
            )
        self.settle()

    def total(self, prefix: str = "") -> str:
        """A query that sums every table, in PostgreSQL or in Tarn."""
        rows = " UNION ALL ".join(f"SELECT id, quantity FROM {prefix}{t}" for t in self.tables)
        return f"SELECT count(*) || ' ' || sum(id * (quantity + 1)) FROM ({rows}) AS every"

    def copy_slot(self, original: str, copy: str) -> None:
        self.drop_slots(f"slot_name = '{copy}'")
        self.server.sql(f"SELECT pg_copy_logical_replication_slot('{original}', '{copy}')")

    def drop_slots(self, condition: str = "true") -> None:
        slots = f"FROM pg_replication_slots WHERE {condition}"
        self.server.sql(f"SELECT pg_terminate_backend(active_pid, 60000) {slots}")
        self.server.sql(f"SELECT pg_drop_replication_slot(slot_name) {slots}")


@contextmanager
def serving(tables: int, rows: int) -> Iterator[Source]:
    with scratch() as folder, Postgres(folder / "data", SETTINGS) as server:
        yield Source(server, tables, rows)


class Replica:
    """A warehouse that `tarn replicate` fills, with default settings."""

    def __init__(self, source: Source, name: str) -> None:
        self.source = source
        self.name = name
        self.warehouse = source.server.folder.with_name(name)
        self.command = [os.environ["TARN"], "-w", str(self.warehouse), "replicate"]
        self.command += [source.server.uri(), "--into", "shop", "--using", FORMATS[name]]
        self.peak_bytes = 0

    def run(self) -> None:
        process = subprocess.Popen(self.command, stderr=subprocess.PIPE, text=True)
        log = process.stderr.read() if process.stderr else ""
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            raise RuntimeError(log)
        self.peak_bytes = max(self.peak_bytes, usage.ru_maxrss * 1024)

    def check(self) -> None:
        found = run_tarn(self.warehouse, self.source.total("shop."))[0].splitlines()[-1]
        check(self.name, found, self.source.server.sql(self.source.total()).strip())

    def time_copy(self) -> float:
        shutil.rmtree(self.warehouse, ignore_errors=True)
        self.source.drop_slots()
        seconds = timed(self.run)
        self.check()
        return seconds

    @property
    def slot(self) -> str:
        [definition] = self.warehouse.glob("_tarn_replicas/*.json")
        return f"tarn_{definition.stem}"

    def copy_and_save(self) -> None:
        """Keeps the warehouse and the slot as they are after the first copy."""
        self.run()
        self.source.copy_slot(self.slot, f"saved_{FORMATS[self.name]}")
        shutil.copytree(self.warehouse, self.warehouse.with_suffix(".saved"))

    def time_backlog(self) -> float:
        shutil.rmtree(self.warehouse)
        shutil.copytree(self.warehouse.with_suffix(".saved"), self.warehouse)
        self.source.copy_slot(f"saved_{FORMATS[self.name]}", self.slot)
        os.sync()
        seconds = timed(self.run)
        self.check()
        return seconds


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


def copy(plan: Plan) -> list[Bar]:
    rows = plan.scaled(10_000_000)
    report = Report("copy")
    with serving(1, rows) as source:

        def flink() -> float:
            source.drop_slots()
            with scratch() as folder:
                share = round(rows * PEER_SHARE)
                return rows / flink_cdc.copy_rate(source.server, folder, "t0", COLUMNS, share)

        replicas = {name: Replica(source, name) for name in plan.choose(FORMATS)}
        floor = partial(discard, source.server.command("psql", "-Xc", "COPY t0 TO STDOUT"))
        copies = {name: replica.time_copy for name, replica in replicas.items()}
        measure(plan, report, {"copy-to-stdout": floor, **copies, "flink-cdc": flink})
    for name, replica in replicas.items():
        report.within(name, "copy-to-stdout", 2.5)
        report.faster(name, "flink-cdc", 20)
        report.at_most(f"{name}, memory", replica.peak_bytes / 1e6, 500, " MB")
    return report.bars


def backlog(plan: Plan, size: int) -> list[Bar]:
    changes = plan.scaled(5_000_000)
    report = Report(f"backlog in transactions of {size:,}")
    with serving(1, plan.scaled(1_000_000)) as source:
        server = source.server
        replicas = {name: Replica(source, name) for name in plan.choose(FORMATS)}
        for replica in replicas.values():
            replica.copy_and_save()
        server.sql("CREATE PUBLICATION dbz_publication FOR ALL TABLES")
        server.sql("SELECT pg_create_logical_replication_slot('saved', 'pgoutput')")
        source.change(changes, size)
        end = server.sql("SELECT pg_current_wal_lsn()").strip()

        def floor() -> float:
            source.copy_slot("saved", "floor")
            flags = ["-oproto_version=1", "-opublication_names=dbz_publication", f"--endpos={end}"]
            words = ["--slot=floor", "--start", "--file=/dev/null", *flags, "--dbname"]
            return discard(server.command("pg_recvlogical", *words))

        def engine() -> float:
            source.copy_slot("saved", "engine")
            return changes / debezium.discarding_rate(server, "engine", round(changes * PEER_SHARE))

        backlogs = {name: replica.time_backlog for name, replica in replicas.items()}
        measure(plan, report, {"pg_recvlogical": floor, **backlogs, "debezium": engine})
    for name, replica in replicas.items():
        print(f"| {name}, memory | {megabytes(replica.peak_bytes)} | |")
        report.within(name, "pg_recvlogical", 1.25)
        report.faster(name, "debezium", 4)
    return report.bars


def database(plan: Plan) -> list[Bar]:
    report = Report("database")
    many = max(plan.scaled(300), 2)
    changes = 3_400 * many
    labels = {1: "one table", many: f"{many} tables"}
    for tables, label in labels.items():
        with serving(tables, changes // tables) as source:
            replicas = [Replica(source, name) for name in plan.choose(FORMATS)]
            for replica in replicas:
                replica.copy_and_save()
            source.change(changes, 100)
            for replica in replicas:
                times = [replica.time_backlog() for _ in range(plan.runs)]
                report.add(f"{replica.name}, {label}", times)
    for name in plan.choose(FORMATS):
        report.within(f"{name}, {labels[many]}", f"{name}, {labels[1]}", 3)
    return report.bars


def write_steadily(source: Source, seconds: float) -> list[tuple[float, int]]:
    """Commits 5,000 changes a second. Returns each commit's time, and t0's highest key after it."""
    commits = []
    with psycopg.connect(source.server.uri(), autocommit=True) as connection:
        # Without this, the server sends a commit only once it has flushed it in the background.
        connection.execute("SET synchronous_commit = on")
        start = time.monotonic()
        for step in range(round(seconds * 50)):
            time.sleep(max(start + step / 50 - time.monotonic(), 0))
            connection.execute("".join(source.mix(t, str(step), 10) for t in source.tables))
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


def lag(plan: Plan) -> list[Bar]:
    report = Report("lag")
    for name in plan.choose(FORMATS):
        with serving(10, 100_000) as source:
            delays = lags(Replica(source, name), max(60 * plan.size, 3))
        report.add(name, delays)
        report.at_most(f"{name}, 99th percentile", statistics.quantiles(delays, n=100)[98], 2, " s")
    return report.bars


def run(plan: Plan) -> list[Bar]:
    return [*copy(plan), *backlog(plan, 1_000), *backlog(plan, 1), *database(plan), *lag(plan)]
