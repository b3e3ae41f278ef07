"""The orders data: a table, and batches of change events for it."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import duckdb

duckdb.execute("SET enable_progress_bar = false")

COLUMNS = ["id", "customer_id", "status", "amount", "city", "note", "updated_at", "seq"]

PAYLOAD = COLUMNS[1:-1]

# Figures that any engine can compute, and that depend on every column.
_PAYLOAD_SUMS = """sum(customer_id), sum(length(status)), sum(amount), sum(length(city)),
    sum(ascii(note)), sum(extract(minute FROM updated_at)), sum(seq)"""
CHECKSUM = f"count(*), sum(id), {_PAYLOAD_SUMS}"

# Everything is a hash of the row's sequence, so the data does not depend on threads.
_PAYLOAD = """
    (hash(seq, 'customer') % 1000000)::BIGINT AS customer_id,
    ['new', 'paid', 'packed', 'shipped', 'returned'][(hash(seq, 'status') % 5)::INT + 1] AS status,
    ((hash(seq, 'amount') % 1000000)::DECIMAL(12, 0) * 0.01)::DECIMAL(12, 2) AS amount,
    'city ' || hash(seq, 'city') % 5000 AS city,
    md5(seq::VARCHAR) AS note,
    TIMESTAMP '2026-01-01' + to_seconds(seq) AS updated_at,
    seq"""


def orders_query(rows: int) -> str:
    return f"SELECT seq AS id, {_PAYLOAD} FROM range({rows}) t(seq)"


@dataclass(frozen=True)
class Orders:
    """The Parquet files of a generated base table and of its batches of events."""

    keys: ClassVar[str] = "id"
    key_values: ClassVar[str] = "id"  # makes the key columns from a row's number, which is `id`
    checksum: ClassVar[str] = CHECKSUM

    folder: Path
    rows: int
    batch_count: int
    batch_events: int

    @property
    def base(self) -> Path:
        return self.folder / "base.parquet"

    @property
    def batches(self) -> list[Path]:
        return [self.folder / f"batch-{i:05}.parquet" for i in range(self.batch_count)]

    def events(self, batch: int) -> str:
        """70% updates and 10% deletes of random keys, and 20% inserts."""
        first = self.rows + batch * self.batch_events
        return f"""SELECT if(op = 'i', seq, (hash(seq, 'key') % {self.rows})::BIGINT) AS id,
                          {_PAYLOAD}, op
                   FROM (SELECT seq, 'uuuuuuudii'[seq % 10 + 1] AS op
                         FROM range({first}, {first + self.batch_events}) t(seq))"""

    def keyed(self, query: str) -> str:
        return f"SELECT {self.key_values}, * EXCLUDE (id) FROM ({query})"

    def generate(self) -> None:
        self.folder.mkdir(parents=True)
        write_parquet(self.keyed(orders_query(self.rows)), self.base)
        for i, path in enumerate(self.batches):
            write_parquet(f"{self.keyed(self.events(i))} ORDER BY hash(seq, 'shuffle')", path)

    def final_rows(self) -> str:
        return f"""FROM events
                   QUALIFY row_number() OVER (PARTITION BY {self.keys} ORDER BY seq DESC) = 1
                   AND op IS DISTINCT FROM 'd'"""

    def expected(self) -> list[str]:
        """The checksum of the table after every batch."""
        row = duckdb.execute(
            f"""WITH base AS NOT MATERIALIZED (FROM read_parquet(?)),
                     batches AS (FROM read_parquet(?)),
                     events AS (FROM base SEMI JOIN batches USING ({self.keys})
                                UNION ALL BY NAME FROM batches)
                SELECT {self.checksum} FROM ({self.untouched_rows()}
                                             UNION ALL BY NAME FROM ({self.final_rows()}))""",
            [str(self.base), [str(path) for path in self.batches]],
        ).fetchall()[0]
        return [str(value) for value in row]

    def untouched_rows(self) -> str:
        return f"FROM base ANTI JOIN batches USING ({self.keys})"


class UuidOrders(Orders):
    """The key is a random UUID."""

    key_values = "md5(id || ' key')::UUID AS id"
    checksum = f"count(*), sum(md5_number_lower(id::VARCHAR) % 1000), {_PAYLOAD_SUMS}"


class TextOrders(UuidOrders):
    """The key is text with a common prefix and 16 random digits."""

    key_values = "'order-' || left(md5(id || ' key'), 16) AS id"


class PairOrders(Orders):
    """The key is one of a thousand tenants, and a number within the tenant."""

    keys = "tenant, id"
    key_values = "(id % 1000)::INT AS tenant, id // 1000 AS id"
    checksum = f"sum(tenant), {CHECKSUM}"


class HistoryOrders(Orders):
    """The table keeps every version of each row."""

    checksum = f"sum(__START_AT), sum(__END_AT), {CHECKSUM}"

    def untouched_rows(self) -> str:
        return f"SELECT *, seq AS __START_AT {super().untouched_rows()}"

    def final_rows(self) -> str:
        return """SELECT *, seq AS __START_AT,
                         lead(seq) OVER (PARTITION BY id ORDER BY seq) AS __END_AT
                  FROM events QUALIFY op IS DISTINCT FROM 'd'"""


class SparseOrders(Orders):
    """An update carries two of the six payload columns, and 5% of events come a batch late."""

    def events(self, batch: int) -> str:
        late = "hash(seq, 'late') % 20 = 0"
        is_last = batch + 1 == self.batch_count
        whole = f"FROM ({super().events(batch)}) WHERE {is_last} OR NOT {late}"
        if batch > 0:
            whole += f" UNION ALL FROM ({super().events(batch - 1)}) WHERE {late}"
        carried = [
            f"if(op = 'u' AND (hash(seq, 'carried') % 6 + {i}) % 6 > 1, NULL, {name}) AS {name}"
            for i, name in enumerate(PAYLOAD)
        ]
        return f"SELECT * REPLACE ({', '.join(carried)}) FROM ({whole})"

    def final_rows(self) -> str:
        newest = ", ".join(f"arg_max({name}, seq) AS {name}" for name in PAYLOAD)
        return f"""SELECT id, {newest}, max(seq) AS seq FROM events
                   LEFT JOIN (SELECT id, max(seq) AS gone FROM events WHERE op = 'd' GROUP BY id)
                   USING (id) WHERE seq > coalesce(gone, -1) GROUP BY id"""


def literal(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def write_parquet(query: str, path: Path) -> None:
    """Writes a query's rows with the Parquet settings that Tarn uses."""
    duckdb.execute(
        f"COPY ({query}) TO {literal(path)} (COMPRESSION zstd, WRITE_BLOOM_FILTER false)"
    )
