"""A MySQL or MariaDB database and its replica `shop`, for the tests of replicas."""

from contextlib import contextmanager, suppress

import pymysql
from replicas import BaseReplica, in_order

from peers.mysql import execute

PASSWORD = "correct horse"


def numbers(first, count):
    """A relation with up to a million numbers, in the column `i`."""
    digits = " UNION ALL ".join(f"SELECT {digit} d" for digit in range(10))
    places = range(len(str(count - 1)))
    tables = ", ".join(f"({digits}) p{place}" for place in places)
    total = " + ".join(f"p{place}.d * {10**place}" for place in places)
    return f"(SELECT {first} + {total} AS i FROM {tables} WHERE {total} < {count}) numbers"


class MysqlReplica(BaseReplica):
    """Tarn is the user `replicator`, who has only the grants that the guide gives."""

    def __init__(self, server, folder, table_format="iceberg"):
        super().__init__(server, folder, table_format)
        self.environment |= {"MYSQL_PWD": PASSWORD, "HOME": str(folder)}
        server.sql(
            f"""CREATE DATABASE shop;
                CREATE USER replicator@localhost IDENTIFIED BY '{PASSWORD}';
                GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO replicator@localhost;
                GRANT SELECT, LOCK TABLES ON shop.* TO replicator@localhost"""
        )

    def __exit__(self, *_):
        super().__exit__()
        with suppress(pymysql.OperationalError):
            self.server.sql(
                """SET foreign_key_checks = 0, lock_wait_timeout = 10;
                   DROP USER replicator@localhost; DROP DATABASE IF EXISTS other;
                   DROP DATABASE shop"""
            )

    @property
    def uri(self):
        return self.server.uri("shop", "replicator")

    def connect(self):
        return self.server.connect("shop")

    def source(self, sql):
        return self.server.sql(sql, "shop")

    @contextmanager
    def open_transaction(self, sql):
        """Runs `sql`, and commits it at the end of the block."""
        with self.connect() as connection:
            execute(connection, f"BEGIN; {sql}")
            yield connection
            connection.commit()

    def skip_log(self):
        self.source("FLUSH BINARY LOGS")

    def source_rows(self, table, columns="*"):
        with self.connect() as connection, connection.cursor(pymysql.cursors.DictCursor) as cursor:
            cursor.execute(f"SELECT {columns} FROM {table}")
            return in_order(cursor.fetchall())
