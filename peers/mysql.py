"""A private MySQL or MariaDB server on loopback, with its binary log on."""

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import pymysql

from peers.process import Process

MYSQL = "mysql-8.4"
NEWEST_MYSQL = "mysql-9.6"
OLDEST_MYSQL = "mysql-8.0"  # Only `make bench` installs this one.
MARIADB = "mariadb"
SUPERUSER = "root"
# A server that is run by root must be told that this is meant.
AS_THIS_USER = ["--user=root"] if os.geteuid() == 0 else []


def _home(product: str) -> Path:
    return Path(sys.prefix, "servers", product, "usr" if product == MARIADB else "")


def _environment(product: str) -> dict[str, str]:
    """MariaDB's libraries are unpacked beside it."""
    folders = _home(product).parent.glob("**/lib/*-linux-gnu") if product == MARIADB else []
    return {"LD_LIBRARY_PATH": ":".join(map(str, folders))}


@cache
def _empty_data(product: str) -> TemporaryDirectory[str]:
    """Makes a data folder once, since a copy takes far less time."""
    folder = TemporaryDirectory(prefix="mysql-")
    flags = ["--no-defaults", f"--basedir={_home(product)}", f"--datadir={folder.name}/data"]
    if product == MARIADB:
        program = "mariadb-install-db"
        flags += ["--auth-root-authentication-method=normal", "--skip-test-db", "--force"]
        flags += ["--innodb-log-file-size=16M"]
    else:
        program = "mysqld"
        flags += ["--initialize-insecure", "--innodb-redo-log-capacity=16M", *AS_THIS_USER]
    subprocess.run(
        [_home(product) / "bin" / program, *flags],
        env={**os.environ, **_environment(product)},
        check=True,
        capture_output=True,
    )
    # Each server makes a UUID of its own.
    Path(folder.name, "data", "auto.cnf").unlink(missing_ok=True)
    return folder


class Mysql:
    """Runs for the length of a `with` block. The superuser has no password."""

    def __init__(
        self, product: str, folder: Path, settings: Mapping[str, object] | None = None
    ) -> None:
        self.product = product
        self.is_mariadb = product == MARIADB
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        own: dict[str, object] = (
            {"innodb-log-file-size": "16M"}
            if self.is_mariadb
            else {
                "mysqlx": "OFF",
                "gtid-mode": "ON",
                "enforce-gtid-consistency": "ON",
                "innodb-redo-log-capacity": "16M",
            }
        )
        self.settings: dict[str, object] = {
            "server-id": self.port,
            "log-bin": "binlog",
            "binlog-format": "ROW",
            "binlog-row-metadata": "FULL",
            "character-set-server": "utf8mb4",
            "performance-schema": "OFF",
            "sync-binlog": 0,
            "innodb-flush-log-at-trx-commit": 2,
            **own,
            **(settings or {}),
        }

    def __enter__(self) -> Self:
        if not self.folder.exists():
            shutil.copytree(Path(_empty_data(self.product).name, "data"), self.folder)
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()

    def start(self) -> None:
        """A setting whose value is None is left out."""
        home = _home(self.product)
        place = {"datadir": self.folder, "basedir": home, "port": self.port, "socket": "socket"}
        settings = {**place, "bind-address": "127.0.0.1", "tmpdir": self.folder, **self.settings}
        flags = [f"--{name}={value}" for name, value in settings.items() if value is not None]
        program = home / ("sbin/mariadbd" if self.is_mariadb else "bin/mysqld")
        self._process = Process(
            [program, "--no-defaults", *AS_THIS_USER, *flags],
            _environment(self.product),
            self.folder.with_suffix(".log"),
        )
        self._process.wait_for(r"ready for connections\.\s+Version")

    def stop(self, mode: str = "fast") -> None:
        """The mode `immediate` is a crash, as it is for PostgreSQL."""
        if mode != "immediate":
            self.sql("SHUTDOWN")
            self._process.wait()
        self._process.kill()

    def restart(self, mode: str = "fast") -> None:
        self.stop(mode)
        self.start()

    def uri(self, database: str, user: str = SUPERUSER) -> str:
        return f"mysql://{user}@127.0.0.1:{self.port}/{database}"

    def connect(self, database: str | None = None) -> Any:
        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user=SUPERUSER,
            database=database,
            autocommit=True,
            ssl_disabled=True,
            client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
            init_command="SET time_zone = '+00:00'",
        )

    def sql(self, sql: str, database: str | None = None) -> list[tuple[Any, ...]]:
        with self.connect(database) as connection:
            return execute(connection, sql)

    def command(self, program: str, *flags: str) -> list[str]:
        """The command for a client program, such as mysql."""
        place = ["--host=127.0.0.1", f"--port={self.port}", f"--user={SUPERUSER}"]
        return [str(_home(self.product) / "bin" / program), "--no-defaults", *place, *flags]


def execute(connection: Any, sql: str) -> list[tuple[Any, ...]]:
    """Runs statements, and returns the rows of the last."""
    with connection.cursor() as cursor:
        cursor.execute(sql)
        rows = cursor.fetchall()
        while cursor.nextset():
            rows = cursor.fetchall()
        return list(rows)
