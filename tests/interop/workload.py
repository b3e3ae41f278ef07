"""A seeded random workload, with kills and restarts, for every kind of source."""

import random
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import ClassVar

import psycopg
import pymysql
from mysql_replicas import MysqlReplica, numbers
from replicas import Replica, TarnError, in_order, large, wait_until

from peers import debezium
from peers.kafka import Connect, Kafka
from peers.mysql import MARIADB, MYSQL, Mysql, execute
from peers.postgres import SUPERUSER, Postgres

KEYS = 6000
COLUMNS = "id int NOT NULL, n int, v text, big text"
KEYED = f"({COLUMNS}, PRIMARY KEY (id))"


class Workload:
    """A subclass has its source's tables, and its spelling of the statements."""

    clauses = """WITH ('chunk_size' = '100KiB', 'interval' = '50ms')
        TABLE history (STORED AS SCD TYPE 2)"""

    can_verify = True

    def __init__(self, shop):
        self.shop = shop

    def fill(self, table, first, count, n):
        big = f"CASE WHEN i % 20 = 0 THEN {self.large(f'i + {n}')} END"
        rows = f"SELECT i, {n}, 'v{n}', {big} FROM {self.numbers(first, count)}"
        return self.insert_new(f"INTO {table} (id, n, v, big) {rows}")

    def random_change(self, dice):
        table = dice.choice(list(self.tables))
        key, n = dice.randrange(KEYS), dice.randrange(1000)
        rows = f"id BETWEEN {key} AND {key + dice.choice([0, 3, 40])}"
        return dice.choice(
            [
                self.fill(table, key, dice.choice([1, 50]), n),
                f"UPDATE {table} SET n = {n} WHERE {rows}",
                f"UPDATE {table} SET v = concat(v, 'x'), big = {self.large(n)} WHERE id = {key}",
                f"UPDATE {table} SET big = NULL WHERE id = {key - key % 20}",
                self.move_to_free_keys(table, rows, n + 41),
                f"DELETE FROM {table} WHERE {rows}",
            ]
        )

    def random_ddl(self, dice):
        a, b = (f"extra{dice.randrange(4)}" for _ in range(2))
        table = dice.choice(["altered"] * 5 + list(self.tables))
        return dice.choice(
            [
                f"ALTER TABLE {table} ADD {a} int",
                f"ALTER TABLE {table} ADD {a} int DEFAULT {dice.randrange(9)}",
                f"ALTER TABLE {table} DROP {a}",
                f"ALTER TABLE {table} RENAME COLUMN {a} TO {b}",
                f"UPDATE {table} SET {a} = id WHERE id % 50 = {dice.randrange(50)}",
                f"TRUNCATE {table}; {self.fill(table, 0, KEYS // 2, 0)}",
                *self.own_ddl(table, a),
            ]
        )

    def transaction(self, dice):
        """Returns the statements that begin a transaction, and those that end it."""
        return "BEGIN", "ROLLBACK" if dice.random() < 0.1 else "COMMIT"

    def write(self, dice, is_over, makes_ddl):
        """Makes changes until told to stop. The server refuses some, and is sometimes down."""
        while not is_over.wait(0.01):
            with suppress(psycopg.Error, pymysql.Error), self.shop.connect() as connection:
                while not is_over.wait(0.01):
                    if makes_ddl and dice.random() < 0.1:
                        self.execute(connection, self.random_ddl(dice))
                        continue
                    begin, end = self.transaction(dice)
                    self.execute(connection, begin)
                    for _ in range(dice.choice([1, 1, 3, 10])):
                        self.execute(connection, self.random_change(dice))
                    if dice.random() < 0.02:
                        time.sleep(dice.random())
                    self.execute(connection, end)

    def prepare(self):
        for table, definition in self.tables.items():
            self.shop.source(f"CREATE TABLE {table} {definition}; {self.fill(table, 0, KEYS, 0)}")
        self.shop.declare(self.clauses)

    def restart(self, dice):
        self.shop.server.restart(dice.choice(["fast", "immediate"]))

    def settle(self):
        """Is called once the writers have stopped."""

    def run(self, seed, seconds):
        shop, dice = self.shop, random.Random(seed)
        self.prepare()
        is_over = threading.Event()
        writers = [
            threading.Thread(
                target=self.write, args=(random.Random(f"{seed} {i}"), is_over, i == 0)
            )
            for i in range(3)
        ]
        for writer in writers:
            writer.start()
        try:
            deadline = time.monotonic() + seconds
            # The first runs are short, so that some die during the first copy.
            while (lifetime := min(0.3 * (len(shop.runs) + 1), 3)) and time.monotonic() < deadline:
                run = shop.follow()
                time.sleep(dice.random() * lifetime)
                if len(shop.runs) % 4 == 0:
                    self.restart(dice)
                    time.sleep(dice.random())
                assert run.process.poll() is None, run.log
                run.kill()
                # This often leaves the next run a backlog.
                shop.skip_log()
        finally:
            is_over.set()
            for writer in writers:
                writer.join()
        self.settle()
        # A new copy would hide a table that had gone wrong.
        for log in [*(run.log for run in shop.runs), shop.run()]:
            assert "is stopped" not in log
            assert "that the table lacks" not in log


class PostgresWorkload(Workload):
    tables: ClassVar = {
        "keyed": KEYED,
        "whole": f"{KEYED}; ALTER TABLE whole REPLICA IDENTITY FULL",
        "bag": f"({COLUMNS}); ALTER TABLE bag REPLICA IDENTITY FULL",
        "history": KEYED,
        "altered": KEYED,
        "parted": f"""{KEYED} PARTITION BY HASH (id);
            CREATE TABLE even PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
            CREATE TABLE odd PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1)""",
    }
    large = staticmethod(large)

    @classmethod
    @contextmanager
    def serving(cls, folder, table_format):
        with (
            Postgres(folder / "data", {"wal_writer_delay": "10ms"}) as server,
            Replica(server, folder, table_format) as shop,
        ):
            yield cls(shop)

    def execute(self, connection, sql):
        connection.execute(sql)

    def numbers(self, first, count):
        return f"generate_series({first}, {first + count - 1}) i"

    def insert_new(self, rest):
        return f"INSERT {rest} ON CONFLICT DO NOTHING"

    def move_to_free_keys(self, table, rows, step):
        free = f"NOT EXISTS (SELECT FROM {table} o WHERE o.id = {table}.id + {step})"
        return f"UPDATE {table} SET id = id + {step} WHERE {rows} AND {free}"

    def own_ddl(self, table, column):
        retype = f"ALTER TABLE {table} ALTER {column} TYPE bigint USING {column} + 1"
        return [retype, f"VACUUM FULL {table}", f"VACUUM {table}"]


class KafkaWorkload(PostgresWorkload):
    """PostgreSQL's changes, which Debezium sends through Kafka Connect. All three servers crash."""

    tables: ClassVar = {name: sql for name, sql in PostgresWorkload.tables.items() if name != "bag"}
    clauses = "WITH ('interval' = '50ms', 'max_bytes' = '1MB') TABLE history (STORED AS SCD TYPE 2)"
    can_verify = False

    @classmethod
    @contextmanager
    def serving(cls, folder, table_format):
        with (
            super().serving(folder, table_format) as workload,
            Kafka(folder / "kafka") as workload.kafka,
            ExitStack() as workload.stack,
        ):
            yield workload

    def prepare(self):
        super().prepare()
        self.shop.declare(self.clauses, uri=self.kafka.uri("shop.*"))
        self.columns = 0
        connector = {
            **debezium.postgres_settings(self.shop.server.port, SUPERUSER, "shop", "shop"),
            "publish.via.partition.root": "true",
            "provide.transaction.metadata": "true",
            "skipped.operations": "none",
            "retriable.restart.connector.wait.ms": 500,
            "topic.creation.default.replication.factor": 1,
            "topic.creation.default.partitions": 3,
            "topic.creation.groups": "one",
            "topic.creation.one.include": "shop.transaction",
            "topic.creation.one.partitions": 1,
        }
        folder = self.shop.folder / "connect"
        self.connect = self.stack.enter_context(Connect(self.kafka, folder, connector))
        # Debezium fails on DDL during a snapshot. If it dies before it has stored a streamed
        # offset, it takes a second snapshot, which overlaps its log.
        offsets = folder / "offsets"

        def has_streamed():
            self.connect.process.check_running()
            self.shop.source("UPDATE keyed SET n = n + 1 WHERE id = 0")
            return offsets.exists() and b"lsn_commit" in offsets.read_bytes()

        wait_until(has_streamed)

    def random_ddl(self, dice):
        """Debezium does not say what has become of a column, so none is renamed or dropped."""
        self.columns += 1
        table = dice.choice([name for name in self.tables if name != "history"])
        add = f"ALTER TABLE {table} ADD extra{self.columns} int"
        return dice.choice(
            [
                f"{add}; UPDATE {table} SET extra{self.columns} = id WHERE id % 50 = 0",
                f"{add} DEFAULT {dice.randrange(9)}",
                f"TRUNCATE {table}; {self.fill(table, 0, KEYS // 8, 0)}",
                f"VACUUM FULL {table}",
            ]
        )

    def restart(self, dice):
        server = dice.choice([self.shop.server, self.connect, self.kafka])
        if server is self.shop.server:
            return super().restart(dice)
        server.kill()
        return server.start()

    def settle(self):
        """The cut that has these last rows has all else too."""
        self.shop.source(";".join(self.fill(table, -1, 1, 0) for table in self.tables))
        wait_until(partial(self.has_row, -1))

    def has_row(self, key):
        self.connect.process.check_running()
        assert "is stopped" not in self.shop.run()
        with suppress(TarnError):
            return self.shop.values(f"SELECT id FROM shop.keyed WHERE id = {key}")


class MysqlWorkload(Workload):
    tables: ClassVar = {
        "keyed": KEYED,
        "bag": f"({COLUMNS}, KEY (id))",
        "history": KEYED,
        "altered": KEYED,
        "parted": f"{KEYED} PARTITION BY HASH (id) PARTITIONS 2",
    }
    numbers = staticmethod(numbers)
    execute = staticmethod(execute)

    @classmethod
    @contextmanager
    def serving(cls, product, folder, table_format):
        # A crash may otherwise leave the server's own log and tables at odds.
        settings = {
            "sync-binlog": 1,
            "innodb-flush-log-at-trx-commit": 1,
            "lock-wait-timeout": 1,
            "innodb-lock-wait-timeout": 1,
        }
        with (
            Mysql(product, folder / "data", settings) as server,
            MysqlReplica(server, folder, table_format) as shop,
        ):
            yield cls(shop)

    def large(self, seed):
        return f"repeat(md5({seed}), 300)"

    def insert_new(self, rest):
        return f"INSERT IGNORE {rest}"

    def move_to_free_keys(self, table, rows, step):
        return f"UPDATE IGNORE {table} SET id = id + {step} WHERE {rows}"

    def own_ddl(self, table, column):
        return [
            f"ALTER TABLE {table} MODIFY {column} bigint FIRST",
            f"ALTER TABLE {table} FORCE",
            f"RENAME TABLE {table} TO away, away TO {table}",
        ]

    def transaction(self, dice):
        settings = f"SET binlog_row_image = {dice.choice(['FULL', 'MINIMAL', 'NOBLOB'])}"
        if self.shop.server.is_mariadb:
            begin, end = super().transaction(dice)
            return f"{settings}; {begin}", end
        settings += f", binlog_transaction_compression = {dice.randrange(2)}"
        begin, end = super().transaction(dice)
        if dice.random() < 0.2:
            xid = f"'{dice.getrandbits(60)}'"
            begin, end = f"XA START {xid}", f"XA END {xid}; XA PREPARE {xid}; XA {end} {xid}"
        return f"{settings}; {begin}", end

    def restart(self, dice):
        """Ends the XA transactions whose sessions the restart has cut off."""
        self.shop.server.stop(dice.choice(["fast", "immediate"]))
        self.shop.server.start()
        self.settle()

    def settle(self):
        for row in self.shop.source("XA RECOVER"):
            with suppress(pymysql.Error):
                self.shop.source(
                    f"XA COMMIT '{row[3] if isinstance(row[3], str) else row[3].decode()}'"
                )


SOURCES = {
    "postgresql": PostgresWorkload.serving,
    "mysql": partial(MysqlWorkload.serving, MYSQL),
    "mariadb": partial(MysqlWorkload.serving, MARIADB),
    "kafka": KafkaWorkload.serving,
}


def current_rows(table, name, columns):
    return f"SELECT {columns} FROM {name}" + " WHERE __END_AT IS NULL" * (table == "history")


def describe_differences(found, expected):
    """Gives a few of the values that only the lake has, and that only the source has."""
    lake, source = (
        {(row["id"], column, str(value)[:20]) for row in rows for column, value in row.items()}
        for rows in (found, expected)
    )
    return f"lake {sorted(lake - source)[:9]}, source {sorted(source - lake)[:9]}"


def assert_tables_equal(workload, read):
    for table in workload.tables:
        expected = workload.shop.source_rows(table)
        assert len(expected) > 100
        found = in_order(read(table, ", ".join(expected[0])))
        assert found == expected, f"{table}: {describe_differences(found, expected)}"
