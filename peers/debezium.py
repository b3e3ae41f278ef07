"""Debezium's embedded engine, capturing a PostgreSQL server on loopback."""

import json
import secrets
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from peers.process import START_SECONDS, TIMED_JVM, Process, java_command

CLASS_PATH = f"--class-path={Path(sys.prefix, 'debezium-jars', '*')}"
SIGNAL_TABLE = "public.debezium_signal"
NOTIFICATION_TOPIC = "notifications"
SENTINEL_PREFIX = "caught-up"


class Postgres(Protocol):
    """A PostgreSQL server whose user `tarn` may replicate `postgres` without a password."""

    port: int

    def sql(self, sql: str) -> str: ...


class Engine:
    """One Debezium connector, with its own replication slot."""

    def __init__(self, server: Postgres, process: Process, records: Path) -> None:
        self._server = server
        self._process = process
        self._records = records
        self._bytes_read = 0
        self._events: list[str] = []

    def take(self) -> list[str]:
        """Waits for every change that has committed, and gives the events not yet taken.

        An event is a record's value as a line of JSON, which is `null` for a tombstone.
        """
        sentinel = secrets.token_hex(8)
        # Debezium sends the log in order, so this message follows all earlier commits. It is
        # repeated because a connector that has yet to create its slot would never see it.
        emit = f"SELECT pg_logical_emit_message(true, '{SENTINEL_PREFIX}-{sentinel}', '')"
        self._read_until(lambda _, value: sentinel in value, lambda: self._server.sql(emit))
        events, self._events = self._events, []
        return events

    def snapshot(self, table: str, kind: str = "incremental") -> None:
        """Signals an `incremental` or a `blocking` snapshot, and waits until it is complete."""
        data = json.dumps({"type": kind, "data-collections": [table]})
        self._server.sql(
            f"INSERT INTO {SIGNAL_TABLE} VALUES (gen_random_uuid(), 'execute-snapshot', '{data}')"
        )
        self._read_until(
            lambda topic, value: topic == NOTIFICATION_TOPIC and '"type":"COMPLETED"' in value
        )

    def _read_until(
        self, is_last: Callable[[str, str], bool], prompt: Callable[[], object] = lambda: None
    ) -> None:
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            prompt()
            for _ in range(25):
                if any(is_last(topic, value) for topic, value in self._read()):
                    return
                self._process.check_running()
                time.sleep(0.02)
        raise TimeoutError(f"Debezium did not catch up:\n{self._process.log.read_text()[-4000:]}")

    def _read(self) -> Iterator[tuple[str, str]]:
        """Yields the topic and value of each new record, and keeps the events among them."""
        with self._records.open("rb") as file:
            file.seek(self._bytes_read)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._bytes_read += len(line)
                topic, value = line.decode().split(" ", 1)
                if topic != NOTIFICATION_TOPIC and f'"prefix":"{SENTINEL_PREFIX}-' not in value:
                    self._events.append(value)
                yield topic, value


@contextmanager
def capturing(server: Postgres, **engines: Mapping[str, str]) -> Iterator[dict[str, Engine]]:
    """Runs an engine for each keyword, all in one JVM. A keyword's value overrides settings.

    Each engine takes an initial snapshot, which its first `take` waits for. Events have their
    schemas unless `converter.schemas.enable` is `false`.
    """
    # Engines would race to create the publication.
    server.sql(
        f"""CREATE TABLE IF NOT EXISTS {SIGNAL_TABLE} (id TEXT PRIMARY KEY, type TEXT, data TEXT);
            DO 'BEGIN CREATE PUBLICATION dbz_publication FOR ALL TABLES;
                EXCEPTION WHEN duplicate_object THEN END'"""
    )
    with TemporaryDirectory(prefix="debezium-") as temporary:
        folder = Path(temporary)
        for name, overrides in engines.items():
            write_properties(
                folder / f"{name}.properties", {**_settings(server, name), **overrides}
            )
            (folder / f"{name}.records").touch()
        command = [*java_command(folder), *_program("DebeziumEngines.java"), *engines]
        with Process(command, {}, folder / "debezium.log") as process:
            yield {name: Engine(server, process, folder / f"{name}.records") for name in engines}


def discarding_rate(connector: Mapping[str, str], events: int) -> int:
    """Events a second, while an engine reads `events` and discards them."""
    tuning = {
        "offset.storage": "org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
        "snapshot.mode": "no_data",
        "tombstones.on.delete": "false",
        "max.batch.size": "8192",
        "max.queue.size": "32768",
    }
    with TemporaryDirectory(prefix="debezium-") as temporary:
        folder = Path(temporary)
        write_properties(folder / "settings", {**tuning, **connector})
        program = [*_program("DebeziumRate.java"), "settings", str(events)]
        command = [*java_command(folder, TIMED_JVM), *program]
        with Process(command, {}, folder / "rate.log") as process:
            return int(process.wait_for(r"rate (\d+) a second")[1])


def write_properties(path: Path, settings: Mapping[str, object]) -> None:
    path.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))


def postgres_settings(port: int, user: str, database: str, name: str) -> dict[str, str]:
    """The settings of a connector whose slot and topics are called `name`."""
    return {
        "name": name,
        "topic.prefix": name,
        "slot.name": name,
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "plugin.name": "pgoutput",
        "database.hostname": "127.0.0.1",
        "database.port": str(port),
        "database.user": user,
        "database.dbname": database,
        "poll.interval.ms": "20",
    }


def mysql_settings(port: int, user: str) -> dict[str, str]:
    """The settings of a connector that reads all that the binary log has."""
    return {
        "name": "engine",
        "topic.prefix": "engine",
        "connector.class": "io.debezium.connector.mysql.MySqlConnector",
        "database.hostname": "127.0.0.1",
        "database.port": str(port),
        "database.user": user,
        "database.server.id": "1",
        "include.schema.changes": "false",
        "schema.history.internal": "io.debezium.relational.history.MemorySchemaHistory",
        "poll.interval.ms": "20",
        "snapshot.mode": "configuration_based",
        "snapshot.mode.configuration.based.start.stream": "true",
    }


def _settings(server: Postgres, name: str) -> dict[str, str]:
    return {
        **postgres_settings(server.port, "tarn", "postgres", name),
        "offset.storage": "org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
        "signal.data.collection": SIGNAL_TABLE,
        "notification.enabled.channels": "sink",
        "notification.sink.topic.name": NOTIFICATION_TOPIC,
        # A failure ends the JVM, and so the test, instead of being retried for ever.
        "errors.max.retries": "0",
    }


def _program(source: str) -> list[str | Path]:
    return [
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
        CLASS_PATH,
        Path(__file__).with_name(source),
    ]
