"""Builds events as Debezium's connectors write them, and applies them in a warehouse."""

import base64
import json
import os
import subprocess

UNCHANGED = "__debezium_unavailable_value"


def field(name, kind, logical=None, **more):
    """A column of a Kafka Connect schema."""
    named = {"name": f"io.debezium.{logical}"} if logical else {}
    return {"field": name, "type": kind, "optional": True, **named, **more}


def decimal_field(name, precision, scale):
    parameters = {"scale": str(scale), "connect.decimal.precision": str(precision)}
    column = field(name, "bytes", parameters=parameters)
    return column | {"name": "org.apache.kafka.connect.data.Decimal"}


def unscaled(number):
    return base64.b64encode(number.to_bytes(8, "big", signed=True)).decode()


def event(op, row, source, columns=None, emitted=None, before=None):
    """A Debezium event. If `columns` is given, the event carries its schema."""
    images = {"before": row, "after": None} if op == "d" else {"before": before, "after": row}
    payload = {"op": op, **images, "source": source, "ts_ms": emitted}
    if columns is None:
        return payload
    parts = [field(image, "struct", fields=[field("id", "int32"), *columns]) for image in images]
    return {"schema": {"type": "struct", "fields": parts}, "payload": payload}


def postgres(op, lsn, row=None, *, table="t", snapshot=None, last_commit=None, **more):
    sequence = json.dumps([last_commit and str(last_commit), str(lsn)])
    source = {"connector": "postgresql", "db": "shop", "schema": "public", "table": table}
    source |= {"lsn": None if snapshot == "incremental" else lsn, "sequence": sequence}
    return event(op, row, source | {"snapshot": snapshot}, **more)


def mysql(op, position, row, *, number=0, snapshot="false", **more):
    source = {"connector": "mysql", "db": "shop", "table": "t", "file": "binlog.000001"}
    return event(op, row, source | {"pos": position, "row": number, "snapshot": snapshot}, **more)


def from_source(events, **members):
    """The events, with more members in their `source`, such as `name` or `ts_ms`."""
    return [one | {"source": one["source"] | members} for one in events]


class Refused(Exception):
    """Tarn exited with an error. The message is its standard error."""


class Replica:
    """Runs Tarn in `folder`, with tables of one format."""

    def __init__(self, folder, format):
        self.folder = folder
        self.format = format
        self.setting = f"SET default_table_format = '{format}';"
        self.files = 0
        self.messages = ""

    def run(self, *words):
        command = [os.environ["TARN"], "--format", "jsonl", *words]
        environment = {**os.environ, "TZ": "UTC"}
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode in (0, 1), done.stderr
        self.messages = done.stderr
        if done.returncode:
            raise Refused(done.stderr)
        return [tuple(json.loads(line).values()) for line in done.stdout.splitlines()]

    def sql(self, sql):
        return self.run("-c", self.setting + sql)

    def land(self, *events):
        """Writes the events to a new file, and returns its path."""
        self.files += 1
        path = f"events/{self.files:04}.json"
        (self.folder / "events").mkdir(exist_ok=True)
        (self.folder / path).write_text("".join(json.dumps(one) + "\n" for one in events))
        return path

    def statement(self, path, options="", clauses="", table="t"):
        options = f"'format' = 'debezium'{options and ', '}{options}"
        return f"AUTO CDC INTO {table} FROM '{path}' WITH ({options}) KEYS (id) {clauses};"

    def apply(self, *events, options="", clauses="", select="FROM t ORDER BY ALL"):
        """Applies the events as one batch, and gives the table's rows."""
        return self.sql(self.statement(self.land(*events), options, clauses) + select)

    def read(self, *events, options="", select="*"):
        options = f"'format' = 'debezium'{options and ', '}{options}"
        return self.sql(f"SELECT {select} FROM '{self.land(*events)}' WITH ({options})")

    def pipeline(self, *words, options=""):
        options = f"'format' = 'debezium'{options and ', '}{options}"
        flow = f"CREATE FLOW f AS AUTO CDC INTO t FROM STREAM('events') WITH ({options}) KEYS (id)"
        (self.folder / "p.sql").write_text(self.setting + flow)
        self.run("pipeline", "run", "p.sql", *words)
        return self.sql("FROM t ORDER BY ALL")

    def allow_renames(self):
        if self.format == "delta":
            self.sql("ALTER TABLE t SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')")
