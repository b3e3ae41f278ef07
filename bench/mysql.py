"""The mysql benchmark: a MySQL server's first copy, backlogs of its binary log, and the lag."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from bench import replicating
from bench.harness import Bar, Plan, scratch
from bench.replicating import COLUMNS, MIX, PEER_SHARE, FromParquet, Source
from peers import debezium, flink_cdc
from peers.mysql import MYSQL, OLDEST_MYSQL, SUPERUSER, Mysql, execute

SETTINGS = {
    "innodb-buffer-pool-size": "2G",
    "innodb-redo-log-capacity": "2G",
    "innodb-flush-log-at-trx-commit": 0,
    "innodb-doublewrite": "OFF",
    "default-time-zone": "+00:00",
}
ROW = """i, i * 7919 % 1000003, i % 99991 / 100, i % 17, concat('status ', i % 5), md5(i),
    i % 1009 / 8, timestamp '2026-01-01 00:00:00' + INTERVAL i SECOND,
    date '2026-01-01' + INTERVAL i % 365 DAY, i % 2 = 0"""
NUMBERS = 1000


class MysqlSource(Source):
    def __init__(self, server: Mysql, tables: int, rows: int) -> None:
        super().__init__(server.folder.parent, tables, rows)
        self.server = server
        self.uri = server.uri("shop")
        numbers = ", ".join(f"({n})" for n in range(NUMBERS))
        server.sql(
            f"""CREATE DATABASE shop; SET sql_log_bin = 0; CREATE DATABASE helper;
            CREATE TABLE helper.numbers (n BIGINT PRIMARY KEY);
            INSERT INTO helper.numbers VALUES {numbers}; ALTER INSTANCE DISABLE INNODB REDO_LOG"""
        )
        columns = COLUMNS.replace("VARCHAR", "VARCHAR(40)").replace("TIMESTAMP", "DATETIME(6)")
        for table in self.tables:
            self.sql(f"CREATE TABLE {table} ({columns}, PRIMARY KEY (id))")
            # The first rows stay out of the log, which Debezium reads from its start.
            added = f"SELECT step * {NUMBERS} + n AS i FROM helper.numbers"
            fill = f"INSERT INTO {table} SELECT {ROW} FROM ({added}) added WHERE i < {rows};"
            self.repeat(fill, -(-rows // NUMBERS), "SET sql_log_bin = 0;")
        self.settle()

    def sql(self, sql: str) -> list[tuple[object, ...]]:
        return self.server.sql(sql, "shop")

    def repeat(self, body: str, steps: int, before: str = "") -> None:
        """Runs `body` in the server, once for each `step`."""
        self.sql(
            f"""SET sql_log_bin = 0; DROP PROCEDURE IF EXISTS steps;
            CREATE PROCEDURE steps() BEGIN DECLARE step BIGINT DEFAULT 0;
                WHILE step < {steps} DO {body} SET step = step + 1; END WHILE; END;
            SET sql_log_bin = 1; {before} CALL steps()"""
        )

    def settle(self) -> None:
        """A restart ends the server's background work, and a scan fills its cache again."""
        self.sql("SET GLOBAL innodb_fast_shutdown = 0")
        self.server.restart()
        self.expected()
        os.sync()

    def statement(self, kind: str, table: str, first: str, count: int) -> str:
        """Makes `count` changes of one kind. The expression `first` numbers the first of them."""
        number = f"({first} + n)" if count > 1 else f"({first})"
        rows = f"id = {number} * 7919 % {self.rows // 2} * 2 + {int(kind == 'update')}"
        tables, numbers = table, ""
        if count > 1:
            tables, rows = f"helper.numbers STRAIGHT_JOIN {table}", f"{rows} AND n < {count}"
            numbers = f"FROM helper.numbers WHERE n < {count}"
        return {
            "update": f"UPDATE {tables} SET quantity = quantity + 1, status = 'sent' WHERE {rows};",
            "insert": f"""INSERT INTO {table}
                SELECT {ROW} FROM (SELECT {self.rows} + {number} AS i {numbers}) added;""",
            "delete": f"DELETE {table} FROM {tables} WHERE {rows};",
        }[kind]

    def mix(self, table: str, step: str, size: int) -> str:
        counts = {kind: tenths * size // 10 for kind, tenths in MIX.items()}
        return "".join(self.statement(k, table, f"{step} * {n}", n) for k, n in counts.items())

    def change(self, changes: int, size: int) -> None:
        for table in self.tables:
            singles = "".join(
                self.statement(kind, table, f"step * {tenths} + {number}", 1)
                for kind, tenths in MIX.items()
                for number in range(tenths)
            )
            whole = f"START TRANSACTION; {self.mix(table, 'step', max(size, 10))} COMMIT;"
            self.repeat(
                singles if size == 1 else whole, changes // len(self.tables) // max(size, 10)
            )
        self.settle()

    @contextmanager
    def writing(self) -> Iterator[Callable[[int], object]]:
        with self.server.connect("shop") as connection:
            yield lambda step: execute(
                connection,
                f"BEGIN; {''.join(self.mix(table, str(step), 10) for table in self.tables)} COMMIT",
            )

    def expected(self) -> str:
        return str(self.sql(self.total())[0][0])


@contextmanager
def serving(tables: int, rows: int, product: str = MYSQL) -> Iterator[MysqlSource]:
    with scratch() as folder, Mysql(product, folder / "data", SETTINGS) as server:
        yield MysqlSource(server, tables, rows)


def copy(plan: Plan) -> list[Bar]:
    # Flink CDC 3.5 sends SHOW MASTER STATUS, which MySQL 8.4 no longer has.
    with serving(1, plan.scaled(10_000_000), OLDEST_MYSQL) as source:

        def flink(rows: int) -> float:
            with scratch() as folder:
                settings = flink_cdc.mysql_source(source.server.port, SUPERUSER, "shop")
                return flink_cdc.copy_rate(settings, folder, "t0", COLUMNS, rows)

        floor = source.server.command("mysql", "--quick", "--raw", "-Be", "SELECT * FROM shop.t0")
        return replicating.copy(plan, "MySQL copy", source, floor, flink)


def backlog(plan: Plan, size: int) -> list[Bar]:
    changes = plan.scaled(5_000_000)
    with serving(1, plan.scaled(1_000_000)) as source:
        replicas = replicating.saved_replicas(plan, source)
        source.change(changes, size)

        def engine() -> float:
            settings = debezium.mysql_settings(source.server.port, SUPERUSER)
            return changes / debezium.discarding_rate(settings, round(changes * PEER_SHARE))

        peers = {"from-parquet": FromParquet(source, changes).time_backlog, "debezium": engine}
        label = f"MySQL backlog in transactions of {size:,}"
        return replicating.backlog(plan, label, replicas, peers, 2)


def run(plan: Plan) -> list[Bar]:
    return [
        *copy(plan),
        *backlog(plan, 1_000),
        *backlog(plan, 1),
        *replicating.database(plan, "MySQL", serving),
        *replicating.lag(plan, "MySQL", serving),
    ]
