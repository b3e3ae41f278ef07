"""The result of a statement, as tuples or as Arrow data."""

import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tarn import _native, errors

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow

type Row = tuple[Any, ...]


class Column(NamedTuple):
    """One item of DB-API's `description`. `type_code` is the name of the column's SQL type."""

    name: str
    type_code: str
    display_size: None = None
    internal_size: None = None
    precision: int | None = None
    scale: int | None = None
    null_ok: None = None


def issue(texts: list[str]) -> None:
    """Issues each text as a Python warning, attributed to the caller's code."""
    for text in texts:
        warnings.warn(text, errors.Warning, skip_file_prefixes=(str(Path(__file__).parent),))


class Result:
    """The result of one statement.

    A write has already run by the time its result exists. A query's rows are computed as they are
    read, and can be read only once: as tuples, or by anything that takes an Arrow stream.
    """

    def __init__(self, cursor: _native.Cursor) -> None:
        self._cursor = cursor
        self._rows: deque[Row] = deque()
        self._warned = 0
        self._is_fetching = False
        self.columns = [
            Column(name, kind, precision=precision or None, scale=scale if precision else None)
            for name, kind, precision, scale in cursor.columns
        ]
        self.summary = cursor.summary
        self.counts = cursor.counts
        self._warn()

    def __repr__(self) -> str:
        columns = ", ".join(f"{column.name} {column.type_code}" for column in self.columns)
        return f"<tarn.Result: {columns or self.summary or 'done'}>"

    @property
    def warnings(self) -> list[str]:
        """The statement's warnings. Warnings of skipped rows appear once all rows are read."""
        return self._cursor.warnings()

    def __iter__(self) -> Iterator[Row]:
        while self._rows or self._fetch():
            yield self._rows.popleft()

    def fetchone(self) -> Row | None:
        return next(iter(self), None)

    def fetchmany(self, size: int) -> list[Row]:
        while len(self._rows) < size and self._fetch():
            pass
        return [self._rows.popleft() for _ in range(min(size, len(self._rows)))]

    def fetchall(self) -> list[Row]:
        while self._fetch():
            pass
        rows = list(self._rows)
        self._rows.clear()
        return rows

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        self._require_rows()
        return self._cursor.stream()

    def to_arrow(self) -> "pyarrow.Table":
        import pyarrow

        with self._streaming():
            reader = pyarrow.RecordBatchReader.from_stream(self)
            # A batch at a time, so that Ctrl-C is noticed between them.
            return pyarrow.Table.from_batches([batch for batch in reader], reader.schema)  # noqa: C416

    def to_pandas(self) -> "pandas.DataFrame":
        """Uses Arrow's types, since NumPy's would turn an integer column with NULLs into floats."""
        import pandas

        return self.to_arrow().to_pandas(types_mapper=pandas.ArrowDtype)

    def to_polars(self) -> "polars.DataFrame":
        import polars

        with self._streaming():
            return polars.DataFrame(self)

    @contextmanager
    def _streaming(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            self._cursor.rethrow_read_error()
            raise
        self._warn()

    def _fetch(self) -> bool:
        """Fetches more rows into the buffer. Returns False if there are no more."""
        self._require_rows()
        # The flag is still set if an exception, such as Ctrl-C, cut the last fetch short. The rows
        # of that fetch may be lost, so reading must not go on.
        if self._is_fetching:
            self._cursor.rethrow_read_error()
            raise errors.from_state(
                "55000", "Reading this result has failed. Run its statement again."
            )
        self._is_fetching = True
        rows = self._cursor.fetch()
        self._rows += rows
        self._is_fetching = False
        self._warn()
        return bool(rows)

    def _require_rows(self) -> None:
        if not self.columns:
            raise errors.from_state("24000", "The statement gives no rows")

    def _warn(self) -> None:
        new = self.warnings[self._warned :]
        self._warned += len(new)
        issue(new)
