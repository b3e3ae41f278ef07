"""Flink CDC, copying a table of PostgreSQL or MySQL into an Iceberg table."""

import json
import sys
import time
from pathlib import Path

from peers.process import TIMED_JVM, Process, java_command

SCRIPT = """
CREATE TABLE source ({columns}, PRIMARY KEY (id) NOT ENFORCED) WITH (
  {source}, 'hostname' = '127.0.0.1', 'table-name' = '{table}',
  'scan.incremental.snapshot.enabled' = 'true', 'scan.incremental.snapshot.chunk.size' = '100000');
CREATE CATALOG lake WITH ('type' = 'iceberg', 'catalog-type' = 'hadoop', 'warehouse' = '{lake}');
CREATE DATABASE lake.db;
CREATE TABLE lake.db.copied ({columns}, PRIMARY KEY (id) NOT ENFORCED)
  WITH ('format-version' = '2', 'write.upsert.enabled' = 'true');
INSERT INTO lake.db.copied SELECT * FROM source;
"""


def _commits(table: Path) -> list[tuple[int, float]]:
    """The table's count of rows, and the time in seconds, at each commit that has added rows."""
    files = table.glob("metadata/v*.metadata.json")
    newest = max(files, key=lambda path: int(path.name[1:].partition(".")[0]), default=None)
    snapshots = json.loads(newest.read_text())["snapshots"] if newest else []
    return [
        (int(snapshot["summary"]["total-records"]), snapshot["timestamp-ms"] / 1000)
        for snapshot in snapshots
        if "added-records" in snapshot["summary"]
    ]


def postgres_source(port: int, user: str) -> str:
    return f"""'connector' = 'postgres-cdc', 'port' = '{port}', 'username' = '{user}',
        'password' = 'unused', 'database-name' = 'postgres', 'schema-name' = 'public',
        'slot.name' = 'flink', 'decoding.plugin.name' = 'pgoutput', 'changelog-mode' = 'upsert'"""


def mysql_source(port: int, user: str, database: str) -> str:
    return f"""'connector' = 'mysql-cdc', 'port' = '{port}', 'username' = '{user}',
        'password' = '', 'database-name' = '{database}', 'server-time-zone' = 'UTC'"""


def copy_rate(source: str, folder: Path, table: str, columns: str, rows: int) -> float:
    """Rows a second, from Flink's first commit until it has copied `rows` more."""
    lake = folder / "lake"
    names = {"source": source, "table": table, "lake": lake.as_uri()}
    (folder / "copy.sql").write_text(SCRIPT.format(columns=columns, **names))
    # The connector replaces some of Debezium's classes, so its jars must come first.
    jars = sorted(Path(sys.prefix, "flink-jars").iterdir(), key=lambda j: "flink-c" not in j.name)
    opened = ("java.util", "java.lang", "java.nio", "java.util.concurrent.atomic")
    command = [
        *java_command(folder, TIMED_JVM),
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in opened),
        f"--class-path={':'.join(map(str, jars))}",
        Path(__file__).with_name("FlinkSql.java"),
        "copy.sql",
    ]
    with Process(command, {}, folder / "flink.log") as process:
        while True:
            process.check_running()
            commits = _commits(lake / "db/copied")
            if commits and commits[-1][0] - commits[0][0] >= rows:
                return (commits[-1][0] - commits[0][0]) / (commits[-1][1] - commits[0][1])
            time.sleep(1)
