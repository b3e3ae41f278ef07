"""A source database and its replica `shop`, for the tests of replicas."""

import json
import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from decimal import Decimal

import psycopg

PATIENCE_SECONDS = 120
# Too random to compress, so PostgreSQL stores it outside its row.
LARGE = "(SELECT string_agg(md5(n::text || {}), '') FROM generate_series(1, 300) n)"
ENVIRONMENT = {
    **{
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PG", "MYSQL_", "AWS_"))
    },
    "AWS_EC2_METADATA_DISABLED": "true",
    "TZ": "UTC",
}


def large(seed):
    return LARGE.format(f"({seed})::text")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "The wait is over"
        time.sleep(0.05)
    return value


def parse(line):
    return json.loads(line, parse_float=Decimal)


def in_order(rows):
    return sorted(rows, key=lambda row: json.dumps(row, sort_keys=True, default=float))


class TarnError(RuntimeError):
    pass


class Run:
    """A run of Tarn in the background."""

    def __init__(self, command, replica, log):
        self.path = log
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command, cwd=replica.folder, env=replica.environment, stderr=output
            )

    @property
    def log(self):
        return self.path.read_text()

    def wait_for(self, text):
        wait_until(lambda: text in self.log or self.process.poll() is not None)
        assert text in self.log

    def finish(self):
        return self.process.wait(PATIENCE_SECONDS)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.finish()

    def kill(self):
        self.process.kill()
        self.process.wait()


class BaseReplica:
    """The lake's side of a replica. A subclass has `uri`, `source` and `source_rows`."""

    def __init__(self, server, folder, table_format):
        self.server = server
        self.folder = folder
        self.format = table_format
        self.warehouse = folder / "warehouse"
        self.environment = dict(ENVIRONMENT)
        self.runs = []
        self.declare()

    def __exit__(self, *_):
        for run in self.runs:
            run.kill()

    def __enter__(self):
        return self

    def declare(self, clauses="", more="", uri=None):
        statement = f"CREATE REPLICA shop FROM '{uri or self.uri}' USING {self.format} {clauses};"
        (self.folder / "shop.sql").write_text(f"{statement}\n{more}")

    def command(self, *words):
        return [os.environ["TARN"], "-w", self.warehouse, "--format", "jsonl", *words]

    def call(self, *words):
        return subprocess.run(
            self.command(*words),
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
        )

    def run(self, *flags, status=0):
        """Runs the pipeline once, and returns what it logged."""
        done = self.call("pipeline", "run", "shop.sql", *flags)
        assert done.returncode == status, done.stderr
        return done.stderr

    def start(self, *flags):
        command = self.command("pipeline", "run", "shop.sql", *flags)
        self.runs.append(Run(command, self, self.folder / f"run-{len(self.runs)}.log"))
        return self.runs[-1]

    def follow(self, *flags):
        return self.start("--continuous", "--poll", "50ms", *flags)

    def lake(self, sql):
        """Runs SQL in Tarn, and returns its rows as dictionaries."""
        done = self.call("-c", sql)
        if done.returncode:
            assert done.returncode == 1, done.stderr
            raise TarnError(done.stderr)
        return [parse(line) for line in done.stdout.split("\n") if line]

    def values(self, sql):
        return [tuple(row.values()) for row in self.lake(sql)]

    def lake_rows(self, table):
        return in_order(self.lake(f"FROM shop.{table}"))

    def has_caught_up(self, table):
        try:
            return self.lake_rows(table) == self.source_rows(table)
        except TarnError:
            return False

    def assert_equal(self, *tables):
        """For tables whose values have the same JSON in the source and in Tarn."""
        for table in tables:
            assert self.lake_rows(table) == self.source_rows(table), table

    def change(self, sql, *tables, copies=False):
        """Runs `sql` in the source, and checks the tables after a run that `copies` or does not."""
        self.source(sql)
        log = self.run()
        assert ("copied again" in log) == copies, log
        self.assert_equal(*tables)
        return log

    def show(self):
        return {row["table"]: row for row in self.lake("SHOW REPLICA shop")}

    def states(self):
        try:
            return {table: row["state"] for table, row in self.show().items()}
        except TarnError:
            return {}

    def differences(self, clauses=""):
        rows = self.lake(f"VERIFY REPLICA shop {clauses}")
        return {row["table"]: row["differences"] for row in rows}

    def types(self, table):
        return {row[0]: row[1] for row in self.values(f"DESCRIBE shop.{table}") if row[1]}

    def catalog(self):
        """A connection to the warehouse's catalog, for a `with` block."""
        return closing(sqlite3.connect(self.warehouse / "catalog.db", isolation_level=None))


class Replica(BaseReplica):
    """The role `app` owns the source's tables, and Tarn is `replicator`, which is no superuser."""

    def __init__(self, server, folder, table_format="iceberg", database_flags=""):
        super().__init__(server, folder, table_format)
        with self.connect("postgres", None) as admin:
            if not admin.execute("SELECT FROM pg_roles WHERE rolname = 'app'").rowcount:
                admin.execute(
                    """CREATE ROLE app; CREATE ROLE replicator LOGIN REPLICATION IN ROLE app;
                       ALTER ROLE replicator SET temp_file_limit = '1GB'"""
                )
            admin.execute(f"CREATE DATABASE shop OWNER app {database_flags}")
        self.admin("GRANT ALL ON SCHEMA public TO app")

    def __exit__(self, *_):
        super().__exit__()
        if not (self.server.folder / "postmaster.pid").exists():
            return
        with self.connect("postgres", None) as admin:
            others = "FROM pg_stat_activity WHERE datname = 'shop'"
            wait_until(
                lambda: not admin.execute(f"SELECT pg_terminate_backend(pid) {others}").rowcount
            )
            admin.execute("SET synchronous_commit = local")
            admin.execute("DROP DATABASE shop WITH (FORCE)")

    @property
    def uri(self):
        return self.server.uri("shop", "replicator")

    def connect(self, database="shop", role="app"):
        options = f"-c TimeZone=UTC -c role={role or 'none'}"
        uri = self.server.uri(database)
        return psycopg.connect(uri, autocommit=True, options=options, client_encoding="UTF8")

    def source(self, sql, role="app"):
        """Runs statements in the source, and returns the rows of the last."""
        with self.connect(role=role) as connection:
            cursor = connection.execute(sql)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description else None

    def admin(self, sql):
        return self.source(sql, role=None)

    @contextmanager
    def open_transaction(self, sql):
        """Runs `sql`, and commits it at the end of the block."""
        with self.connect() as connection, connection.transaction():
            connection.execute(sql)
            yield connection

    def skip_log(self):
        """Moves the source's log on to its next segment of 16 MiB."""
        self.admin("SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal()")

    def source_rows(self, table, columns="*"):
        query = f"SELECT to_jsonb(source_row)::text FROM (SELECT {columns} FROM {table}) source_row"
        return in_order(parse(text) for (text,) in self.source(query))

    def slot(self, expression="slot_name"):
        rows = self.admin(f"SELECT {expression} FROM pg_replication_slots WHERE database = 'shop'")
        return rows[0][0] if rows else None
