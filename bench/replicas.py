"""The replicas benchmark: a PostgreSQL server's first copy, backlogs of its log, and the lag."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psycopg

from bench import replicating
from bench.harness import Bar, Plan, scratch
from bench.replicating import COLUMNS, FORMATS, MIX, PEER_SHARE, ROW, Replica, Source
from peers import debezium, flink_cdc
from peers.postgres import SUPERUSER, Postgres

SETTINGS = {"max_wal_size": "20GB", "synchronous_commit": "off", "max_replication_slots": 20}


def slot_of(replica: Replica) -> str:
    [definition] = replica.warehouse.glob("_tarn_replicas/*.json")
    return f"tarn_{definition.stem}"


class PostgresSource(Source):
    def __init__(self, server: Postgres, tables: int, rows: int) -> None:
        super().__init__(server.folder.parent, tables, rows)
        self.server = server
        self.uri = server.uri()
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
        """Makes `count` changes of one kind. The expression `first` numbers the first of them."""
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

    @contextmanager
    def writing(self) -> Iterator[Callable[[int], object]]:
        with psycopg.connect(self.uri, autocommit=True) as connection:
            # Without this, the server sends a commit only once it has flushed it in the background.
            connection.execute("SET synchronous_commit = on")
            yield lambda step: connection.execute(
                "".join(self.mix(table, str(step), 10) for table in self.tables)
            )

    def expected(self) -> str:
        return self.server.sql(self.total()).strip()

    def forget_replicas(self) -> None:
        self.drop_slots()

    def save(self, replica: Replica) -> None:
        self.copy_slot(slot_of(replica), f"saved_{FORMATS[replica.name]}")

    def restore(self, replica: Replica) -> None:
        self.copy_slot(f"saved_{FORMATS[replica.name]}", slot_of(replica))

    def copy_slot(self, original: str, copy: str) -> None:
        self.drop_slots(f"slot_name = '{copy}'")
        self.server.sql(f"SELECT pg_copy_logical_replication_slot('{original}', '{copy}')")

    def drop_slots(self, condition: str = "true") -> None:
        slots = f"FROM pg_replication_slots WHERE {condition}"
        self.server.sql(f"SELECT pg_terminate_backend(active_pid, 60000) {slots}")
        self.server.sql(f"SELECT pg_drop_replication_slot(slot_name) {slots}")


@contextmanager
def serving(tables: int, rows: int) -> Iterator[PostgresSource]:
    with scratch() as folder, Postgres(folder / "data", SETTINGS) as server:
        yield PostgresSource(server, tables, rows)


def copy(plan: Plan) -> list[Bar]:
    with serving(1, plan.scaled(10_000_000)) as source:

        def flink(rows: int) -> float:
            source.drop_slots()
            with scratch() as folder:
                settings = flink_cdc.postgres_source(source.server.port, SUPERUSER)
                return flink_cdc.copy_rate(settings, folder, "t0", COLUMNS, rows)

        floor = source.server.command("psql", "-Xc", "COPY t0 TO STDOUT")
        return replicating.copy(plan, "PostgreSQL copy", source, floor, flink)


def backlog(plan: Plan, size: int) -> list[Bar]:
    changes = plan.scaled(5_000_000)
    with serving(1, plan.scaled(1_000_000)) as source:
        server = source.server
        replicas = replicating.saved_replicas(plan, source)
        server.sql("CREATE PUBLICATION dbz_publication FOR ALL TABLES")
        server.sql("SELECT pg_create_logical_replication_slot('saved', 'pgoutput')")
        source.change(changes, size)
        end = server.sql("SELECT pg_current_wal_lsn()").strip()

        def floor() -> float:
            source.copy_slot("saved", "floor")
            flags = ["-oproto_version=1", "-opublication_names=dbz_publication", f"--endpos={end}"]
            words = ["--slot=floor", "--start", "--file=/dev/null", *flags, "--dbname"]
            return replicating.discard(server.command("pg_recvlogical", *words))

        def engine() -> float:
            source.copy_slot("saved", "engine")
            settings = debezium.postgres_settings(server.port, SUPERUSER, "postgres", "engine")
            return changes / debezium.discarding_rate(settings, round(changes * PEER_SHARE))

        label = f"PostgreSQL backlog in transactions of {size:,}"
        peers = {"pg_recvlogical": floor, "debezium": engine}
        return replicating.backlog(plan, label, replicas, peers, 1.25)


def run(plan: Plan) -> list[Bar]:
    return [
        *copy(plan),
        *backlog(plan, 1_000),
        *backlog(plan, 1),
        *replicating.database(plan, "PostgreSQL", serving),
        *replicating.lag(plan, "PostgreSQL", serving),
    ]
