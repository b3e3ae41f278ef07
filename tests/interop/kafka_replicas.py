"""Topics on a real broker, and a pipeline that reads them."""

import io
import json
import secrets
from contextlib import suppress

import fastavro
from confluent_kafka import KafkaException, TopicPartition
from confluent_kafka.admin import NewPartitions, NewTopic, OffsetSpec
from replicas import BaseReplica, TarnError, wait_until

# The broker compacts such a topic as soon as it has a later record.
COMPACTED = {"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
UNAVAILABLE = "__debezium_unavailable_value"
# Marks a delete as half of a change of key.
MOVING = {"headers": {"__debezium.newkey": b"{}"}}


def encode(data):
    return data if data is None or isinstance(data, bytes) else json.dumps(data).encode()


def framed(schema_id, schema, value):
    """Writes Avro as the serializers for a schema registry do."""
    data = io.BytesIO()
    fastavro.schemaless_writer(data, schema, value)
    return b"\0" + schema_id.to_bytes(4) + data.getvalue()


def finish(futures):
    return [future.result() for future in futures.values()]


def event(op, lsn, row, table="users", transaction=None):
    """One of PostgreSQL's events. `transaction` has an id, and the event's place in it."""
    source = {"connector": "postgresql", "schema": "public", "table": table, "lsn": lsn}
    value = {"op": op, "before" if op == "d" else "after": row, "source": source}
    if transaction:
        number, order = transaction
        value["transaction"] = {"id": f"{number}:{lsn}", "data_collection_order": order}
    return value


class TopicReplica(BaseReplica):
    """Each topic's name gets a prefix, so that tests can share a broker."""

    def __init__(self, server, folder, table_format="iceberg", prefix=None):
        self.prefix = prefix or f"t{secrets.token_hex(4)}"
        self.uri = server.uri(f"{self.prefix}.*")
        self.producer = server.producer({"linger.ms": 0})
        self.made = set()
        super().__init__(server, folder, table_format)

    def topic(self, name):
        return f"{self.prefix}.{name}"

    def end(self, name, partition=0, spec=None):
        place = TopicPartition(self.topic(name), partition)
        self.server.admin.list_topics()  # The client would go by what it knew before.
        with suppress(KafkaException):
            [found] = finish(self.server.admin.list_offsets({place: spec or OffsetSpec.latest()}))
            return found.offset

    def create(self, name, partitions=1, config=None):
        topic = NewTopic(self.topic(name), partitions, config=config or {})
        finish(self.server.admin.create_topics([topic]))
        self.made.add(name)
        wait_until(lambda: self.end(name, partitions - 1) == 0)

    def delete(self, name):
        finish(self.server.admin.delete_topics([self.topic(name)]))
        wait_until(lambda: self.topic(name) not in self.server.admin.list_topics().topics)
        self.made.remove(name)
        self.producer = self.server.producer({"linger.ms": 0})

    def add_partitions(self, name, count):
        finish(self.server.admin.create_partitions([NewPartitions(self.topic(name), count)]))
        wait_until(lambda: self.end(name, count - 1) == 0)
        self.producer = self.server.producer({"linger.ms": 0})

    def discard(self, name, before):
        """Does what retention does."""
        finish(self.server.admin.delete_records([TopicPartition(self.topic(name), 0, before)]))

    def send(self, name, *values, key=None, partition=0, **more):
        if name not in self.made:
            self.create(name)
        for value in values:
            self.producer.produce(self.topic(name), encode(value), encode(key), partition, **more)
        assert self.producer.flush() == 0

    def emit(self, op, lsn, row, table="users", transaction=None, **more):
        value = event(op, lsn, row, table, transaction)
        self.send(f"public.{table}", value, key=row and {"id": row["id"]}, **more)

    def begin(self, number, **more):
        self.send("transaction", {"status": "BEGIN", "id": f"{number}:1"}, **more)

    def commit(self, number, counts, **more):
        """`counts` has the number of the transaction's events for each table."""
        tables = [{"data_collection": f"public.{t}", "event_count": n} for t, n in counts.items()]
        value = {"status": "END", "id": f"{number}:2", "data_collections": tables}
        self.send("transaction", value, **more)

    def stream(self, name, options, columns="*", protocol="PLAINTEXT"):
        """Declares the table `events`, which appends the topic's records."""
        source = f"STREAM('{self.server.uri(self.topic(name), protocol)}') WITH ({options})"
        (self.folder / "shop.sql").write_text(
            f"CREATE STREAMING TABLE events USING {self.format} AS SELECT {columns} FROM {source};"
        )

    def rows(self, table="events", columns="*"):
        return self.values(f"SELECT {columns} FROM {table} ORDER BY ALL")

    def wait_for_rows(self, expected, table="events", columns="*"):
        def has_them():
            with suppress(TarnError):
                return self.rows(table, columns) == expected

        wait_until(has_them)
