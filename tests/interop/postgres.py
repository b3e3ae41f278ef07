"""Runs a private PostgreSQL server, and converts its changes to Debezium's format."""

import json
import os
import re
import socket
import subprocess
import time
from contextlib import contextmanager

CHANGE = re.compile(r"table (\w+)\.(\w+): (INSERT|UPDATE|DELETE|TRUNCATE): (.*)", re.DOTALL)
VALUE = re.compile(r"(\w+)\[([^\]]+)\]:('(?:[^']|'')*'|\S+)")
OPS = {"INSERT": "c", "UPDATE": "u", "DELETE": "d", "TRUNCATE": "t"}


def as_any_user(command):
    """PostgreSQL refuses to run as root, so root runs it as another user in a user namespace."""
    return ["unshare", "--user", "--map-user=1000", *command] if os.geteuid() == 0 else command


class Server:
    def __init__(self, port):
        self.port = port
        self.flags = ["--host=127.0.0.1", f"--port={port}", "--username=tarn"]

    def command(self, program, *flags):
        return [program, *self.flags, *flags, "postgres"]

    def sql(self, sql):
        command = self.command("psql", "-XAtq", "-vON_ERROR_STOP=1", "-c", sql)
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout

    def rows(self, query):
        return json.loads(self.sql(f"SELECT coalesce(json_agg(q), '[]') FROM ({query}) q"))

    def take_changes(self):
        changes = self.rows(
            "SELECT lsn - '0/0' AS lsn, data FROM pg_logical_slot_get_changes('tarn', NULL, NULL)"
        )
        return [event for change in changes if (event := to_event(**change))]


def to_value(kind, text):
    if text == "unchanged-toast-datum":
        return "__debezium_unavailable_value"
    if text.startswith("'"):
        return text[1:-1].replace("''", "'")
    return None if text == "null" else int(text) if kind.endswith(("integer", "int")) else text


def to_event(lsn, data):
    """The event for a line of logical decoding, or None for a transaction's start or end."""
    if not (change := CHANGE.fullmatch(data)):
        return None
    schema, table, verb, values = change.groups()
    row = {name: to_value(kind, text) for name, kind, text in VALUE.findall(values)}
    image = {} if verb == "TRUNCATE" else {"before" if verb == "DELETE" else "after": row}
    return {"op": OPS[verb], **image, "source": {"schema": schema, "table": table, "lsn": lsn}}


@contextmanager
def running(folder):
    subprocess.run(
        as_any_user(["initdb", "--username=tarn", "--auth=trust", "--no-sync", "-EUTF8", folder]),
        check=True,
        stdout=subprocess.DEVNULL,
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    settings = ["wal_level=logical", "fsync=off", "listen_addresses=127.0.0.1"]
    flags = [f"--{setting}" for setting in [*settings, "unix_socket_directories=", f"port={port}"]]
    process = subprocess.Popen(as_any_user(["postgres", "-D", folder, *flags]))
    try:
        server = Server(port)
        while subprocess.run(["pg_isready", "--quiet", *server.flags]).returncode:
            assert process.poll() is None
            time.sleep(0.05)
        server.sql("SELECT pg_create_logical_replication_slot('tarn', 'test_decoding')")
        yield server
    finally:
        process.terminate()
        process.wait()
