"""An older DuckDB that has the Iceberg and TPC-H extensions, in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

FOLDER = Path(sys.prefix, "duckdb-iceberg")


class DuckDbIceberg:
    """A client of the DuckDB child process, which ends when this process does."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", __file__],
            env={**os.environ, "PYTHONPATH": str(FOLDER)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, sql: str) -> list[list[str]]:
        """Runs a script, and returns the last statement's rows as text."""
        print(json.dumps(sql), file=self.process.stdin, flush=True)
        if not (reply := self.process.stdout and self.process.stdout.readline()):
            raise RuntimeError(f"DuckDB failed on {sql}")
        return list(json.loads(reply))


def serve() -> None:
    import duckdb

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    for name in ("avro", "httpfs", "iceberg", "tpch"):
        connection.load_extension(str(next(FOLDER.rglob(f"{name}.duckdb_extension"))))
    for line in sys.stdin:
        rows = connection.execute(json.loads(line)).fetchall()
        print(json.dumps([list(map(str, row)) for row in rows]), flush=True)


if __name__ == "__main__":
    serve()
