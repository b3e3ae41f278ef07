"""Cursors, and the other names that DB-API 2.0 (PEP 249) requires of a module."""

import datetime
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Self

from tarn.errors import from_state
from tarn.result import Column, Result, Row

if TYPE_CHECKING:
    from tarn.connection import Connection

type Parameters = Sequence[object] | Mapping[str, object]

apilevel = "2.0"
threadsafety = 2  # Threads may share a connection, whose statements then run one at a time.
paramstyle = "qmark"

Binary = bytes
Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
DateFromTicks = datetime.date.fromtimestamp
TimestampFromTicks = datetime.datetime.fromtimestamp


def TimeFromTicks(ticks: float) -> datetime.time:
    return TimestampFromTicks(ticks).time()


class _TypeObject:
    """A DB-API type object, which compares equal to each `type_code` that matches its pattern."""

    def __init__(self, pattern: str) -> None:
        self._pattern = re.compile(pattern)

    def __eq__(self, other: object) -> bool:
        return other is self or (isinstance(other, str) and bool(self._pattern.fullmatch(other)))

    def __hash__(self) -> int:
        return hash(self._pattern)


STRING = _TypeObject(r"VARCHAR|JSON|VARIANT|ENUM\(.*\)")
BINARY = _TypeObject(r"BLOB")
NUMBER = _TypeObject(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|BIGNUM|FLOAT|DOUBLE|DECIMAL\(.*\)")
DATETIME = _TypeObject(r"DATE|TIME[A-Z_ ]*")
ROWID = _TypeObject(r"(?!)")


def _row_count(counts: Mapping[str, int]) -> int:
    changed = [
        counts[name] for name in ("inserted", "updated", "deleted", "copied") if name in counts
    ]
    return sum(changed) if changed else -1


class Cursor:
    """A DB-API cursor. A connection may have any number of cursors, each used by one thread."""

    def __init__(self, connection: "Connection") -> None:
        self.connection = connection
        self.arraysize = 1
        self.rowcount = -1
        self.description: list[Column] | None = None
        self._result: Result | None = None
        self._is_closed = False

    def execute(self, operation: str, parameters: Parameters | None = None) -> Self:
        self._reset()
        self._result = self.connection.sql(operation, parameters)
        self.description = self._result.columns or None
        self.rowcount = _row_count(self._result.counts)
        return self

    def executemany(self, operation: str, seq_of_parameters: Iterable[Parameters]) -> Self:
        self._reset()
        self.rowcount = _row_count(self.connection.executemany(operation, seq_of_parameters))
        return self

    def fetchone(self) -> Row | None:
        return self._rows().fetchone()

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return self._rows().fetchmany(self.arraysize if size is None else size)

    def fetchall(self) -> list[Row]:
        return self._rows().fetchall()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Row:
        if (row := self.fetchone()) is None:
            raise StopIteration
        return row

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._rows().__arrow_c_stream__(requested_schema)

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing, as the specification allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing, as the specification allows."""

    def close(self) -> None:
        self._result = None
        self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if self._is_closed or self.connection.closed:
            raise from_state("08003", "The cursor or its connection is closed")

    def _reset(self) -> None:
        self._check_open()
        self._result, self.description, self.rowcount = None, None, -1

    def _rows(self) -> Result:
        self._check_open()
        if self._result is None:
            raise from_state("24000", "The cursor has no result")
        return self._result
