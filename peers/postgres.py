"""A private PostgreSQL server on loopback, with logical decoding on."""

import os
import socket
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Self

SUPERUSER = "tarn"


def run_as_any_user(*command: str | Path) -> None:
    """PostgreSQL refuses to run as root, so root runs it as another user in a user namespace."""
    prefix = ["unshare", "--user", "--map-user=1000"] if os.geteuid() == 0 else []
    subprocess.run([*prefix, *command], check=True, stdout=subprocess.DEVNULL)


class Postgres:
    """Runs for the length of a `with` block. Every role may connect without a password."""

    def __init__(self, folder: Path, settings: Mapping[str, object] | None = None) -> None:
        self.folder = folder
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        self.settings: dict[str, object] = {
            "wal_level": "logical",
            "fsync": "off",
            **(settings or {}),
        }

    def __enter__(self) -> Self:
        if not self.folder.exists():
            flags = [f"--username={SUPERUSER}", "--auth=trust", "--no-sync", "-EUTF8", "--locale=C"]
            run_as_any_user("initdb", *flags, self.folder)
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        if (self.folder / "postmaster.pid").exists():
            self.stop("immediate")

    def control(self, *words: str) -> None:
        run_as_any_user("pg_ctl", "--silent", "--timeout=300", "-D", self.folder, *words)

    def start(self) -> None:
        place = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "", "port": self.port}
        lines = (f"{name} = '{value}'\n" for name, value in {**place, **self.settings}.items())
        (self.folder / "postgresql.conf").write_text("".join(lines))
        self.control("--log", str(self.folder / "log"), "start")

    def stop(self, mode: str = "fast") -> None:
        self.control(f"--mode={mode}", "stop")

    def restart(self, mode: str = "fast") -> None:
        self.stop(mode)
        self.start()

    def uri(self, database: str = "postgres", user: str = SUPERUSER) -> str:
        return f"postgresql://{user}@127.0.0.1:{self.port}/{database}"

    def command(self, program: str, *flags: str, database: str = "postgres") -> list[str]:
        """The command for a client program that takes the database last, such as pgbench."""
        return [program, *flags, self.uri(database)]

    def sql(self, sql: str, database: str = "postgres") -> str:
        command = self.command("psql", "-XAtq", "-vON_ERROR_STOP=1", "-c", sql, database=database)
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
