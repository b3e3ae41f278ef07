"""Runs a private PostgreSQL server, and converts its changes to Debezium's format."""

import json
import re
from contextlib import contextmanager

from peers.postgres import Postgres

CHANGE = re.compile(r"table (\w+)\.(\w+): (INSERT|UPDATE|DELETE|TRUNCATE): (.*)", re.DOTALL)
VALUE = re.compile(r"(\w+)\[([^\]]+)\]:('(?:[^']|'')*'|\S+)")
OPS = {"INSERT": "c", "UPDATE": "u", "DELETE": "d", "TRUNCATE": "t"}


class Server(Postgres):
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
    with Server(folder) as server:
        server.sql("SELECT pg_create_logical_replication_slot('tarn', 'test_decoding')")
        yield server
