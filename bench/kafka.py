"""The kafka benchmark: backlogs of Debezium's events in topics, and the lag.

The events are written here, since a connector would take many minutes. They are what PostgreSQL's
connector sends as JSON without schemas, compressed with LZ4.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import duckdb
from confluent_kafka.admin import NewTopic

from bench import replicating
from bench.harness import Bar, Plan, scratch
from bench.replicating import FromParquet, Source, changes_to, first_rows
from peers.kafka import Kafka
from peers.process import TIMED_JVM

STEADY_STEPS = 3_000
RECORDS = """SELECT json_object('id', id)::TEXT, op = 'd', json_object(
    'before', if(op = 'd', json_object('id', id), NULL),
    'after', if(op = 'd', NULL, json_object('id', id, 'customer', customer, 'amount', amount,
        'quantity', quantity, 'status', status, 'note', note, 'weight', weight,
        'ordered', epoch_us(ordered), 'due', due - date '1970-01-01', 'is_paid', is_paid)),
    'source', json_object('version', '3.6.1.Final', 'connector', 'postgresql', 'name', 'shop',
        'ts_ms', ms, 'snapshot', 'false', 'db', 'shop',
        'sequence', format('["{}","{}"]', lsn - 8, lsn), 'ts_us', ms * 1000, 'ts_ns', ms * 1000000,
        'schema', 'public', 'table', 'TABLE', 'txId', seq, 'lsn', lsn, 'xmin', NULL),
    'transaction', NULL, 'op', replace(op, 'r', 'c'),
    'ts_ms', ms, 'ts_us', ms * 1000, 'ts_ns', ms * 1000000)::TEXT
    FROM (SELECT *, 1790000000000 + seq // 10 AS ms, 30000000 + seq * 200 AS lsn FROM events)"""


class KafkaSource(Source):
    def __init__(self, server: Kafka, tables: int, rows: int) -> None:
        super().__init__(server.folder.parent, tables, rows)
        self.uri = server.uri("shop.public.*")
        self.changes = 0  # To each table.
        topics = [NewTopic(f"shop.public.{table}", 1) for table in self.tables]
        for future in server.admin.create_topics(topics).values():
            future.result()
        self.producer = server.producer({"compression.type": "lz4", "linger.ms": 20})
        self.send_all(first_rows(rows))

    def send(self, records: list[tuple[str, bool, str]]) -> None:
        for table in self.tables:
            topic = f"shop.public.{table}"
            for key, is_delete, value in records:
                self.producer.produce(topic, value.replace("TABLE", table), key)
                if is_delete:
                    self.producer.produce(topic, None, key)
            if len(self.producer) > 20_000:
                self.producer.flush()
        self.producer.flush()

    def send_all(self, events: str) -> None:
        result = duckdb.connect().execute(f"WITH events AS ({events}) {RECORDS}")
        while records := result.fetchmany(50_000):
            self.send(records)
        os.sync()

    def change(self, changes: int, size: int) -> None:
        """The size of a transaction does not show in its events."""
        self.changes = changes // len(self.tables) // size * size
        self.send_all(changes_to(self.rows, 0, self.changes))

    @contextmanager
    def writing(self) -> Iterator[Callable[[int], object]]:
        events = changes_to(self.rows, 0, STEADY_STEPS * 10)
        records = duckdb.sql(f"WITH events AS ({events}) {RECORDS}").fetchall()

        def commit(step: int) -> None:
            self.changes = step * 10 + 10
            self.send(records[step * 10 : self.changes])

        yield commit

    def expected(self) -> str:
        events = f"({first_rows(self.rows)}) UNION ALL ({changes_to(self.rows, 0, self.changes)})"
        latest = f"""SELECT id, arg_max(quantity, seq) AS quantity FROM ({events})
            GROUP BY id HAVING arg_max(op, seq) != 'd'"""
        views = "".join(f", {table} AS (FROM latest)" for table in self.tables)
        return str(duckdb.sql(f"WITH latest AS ({latest}){views} {self.total()}").fetchall()[0][0])


@contextmanager
def serving(tables: int, rows: int) -> Iterator[KafkaSource]:
    with scratch() as folder, Kafka(folder / "kafka", TIMED_JVM) as server:
        yield KafkaSource(server, tables, rows)


def backlog(plan: Plan) -> list[Bar]:
    changes = plan.scaled(5_000_000)
    with serving(1, plan.scaled(1_000_000)) as source:
        replicas = replicating.saved_replicas(plan, source)
        source.change(changes, 10)
        peers = {"from-parquet": FromParquet(source, changes).time_backlog}
        return replicating.backlog(plan, "Kafka backlog", replicas, peers, 2)


def run(plan: Plan) -> list[Bar]:
    return [
        *backlog(plan),
        *replicating.database(plan, "Kafka", serving),
        *replicating.lag(plan, "Kafka", serving),
    ]
