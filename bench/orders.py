"""The orders data: a table, and batches of change events for it."""

from dataclasses import dataclass
from pathlib import Path

import duckdb

duckdb.execute("SET enable_progress_bar = false")

COLUMNS = ["id", "customer_id", "status", "amount", "city", "note", "updated_at", "seq"]

# Figures that any engine can compute, and that depend on every column.
CHECKSUM = """count(*), sum(id), sum(customer_id), sum(length(status)), sum(amount),
    sum(length(city)), sum(ascii(note)), sum(extract(minute FROM updated_at)), sum(seq)"""

# Everything is a hash of the row's sequence, so the data does not depend on threads.
_PAYLOAD = """
    (hash(seq, 'customer') % 1000000)::BIGINT AS customer_id,
    ['new', 'paid', 'packed', 'shipped', 'returned'][(hash(seq, 'status') % 5)::INT + 1] AS status,
    ((hash(seq, 'amount') % 1000000)::DECIMAL(12, 0) * 0.01)::DECIMAL(12, 2) AS amount,
    'city ' || hash(seq, 'city') % 5000 AS city,
    md5(seq::VARCHAR) AS note,
    TIMESTAMP '2026-01-01' + to_seconds(seq) AS updated_at,
    seq"""


@dataclass(frozen=True)
class Orders:
    folder: Path
    rows: int
    batch_count: int
    batch_events: int

    @property
    def base(self) -> Path:
        return self.folder / "base.parquet"

    @property
    def batches(self) -> list[Path]:
        return [self.folder / f"batch-{i:03}.parquet" for i in range(self.batch_count)]

    def generate(self) -> None:
        """70% updates and 10% deletes of random keys, and 20% inserts, shuffled in each batch."""
        self.folder.mkdir(parents=True)
        write_parquet(f"SELECT seq AS id, {_PAYLOAD} FROM range({self.rows}) t(seq)", self.base)
        for i, path in enumerate(self.batches):
            first = self.rows + i * self.batch_events
            write_parquet(
                f"""SELECT if(op = 'i', seq, (hash(seq, 'key') % {self.rows})::BIGINT) AS id,
                           {_PAYLOAD}, op
                    FROM (SELECT seq, 'uuuuuuudii'[seq % 10 + 1] AS op
                          FROM range({first}, {first + self.batch_events}) t(seq))
                    ORDER BY hash(seq, 'shuffle')""",
                path,
            )

    def expected(self) -> list[str]:
        """The checksum of the table after every batch."""
        row = duckdb.execute(
            f"""SELECT {CHECKSUM} FROM (
                    FROM read_parquet(?, union_by_name = true)
                    QUALIFY row_number() OVER (PARTITION BY id ORDER BY seq DESC) = 1)
                WHERE op IS DISTINCT FROM 'd'""",
            [[str(path) for path in [self.base, *self.batches]]],
        ).fetchall()[0]
        return [str(value) for value in row]


def literal(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def write_parquet(query: str, path: Path) -> None:
    """With the settings that Tarn uses."""
    duckdb.execute(
        f"COPY ({query}) TO {literal(path)} (COMPRESSION zstd, WRITE_BLOOM_FILTER false)"
    )
