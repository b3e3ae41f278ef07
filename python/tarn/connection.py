"""Connections, each of which is a session on a warehouse."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, Self

from tarn import _native
from tarn.dbapi import Cursor, Parameters
from tarn.errors import from_state
from tarn.pipeline import Pipeline
from tarn.result import Result, issue
from tarn.workers import Workers

type StrPath = str | os.PathLike[str]

_MIN_MEMORY_BYTES = 32 << 20


class ArrowStream(Protocol):
    """Any object that exports an Arrow stream, such as a PyArrow table or a data frame."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


def connect(
    warehouse: StrPath | None = None,
    *,
    memory_limit: int | str | None = None,
    cache_limit: int | str | None = None,
    threads: int | None = None,
    read_only: bool = False,
    autocommit: bool = True,
    dialect: str = "tarn",
) -> "Connection":
    """Opens the folder `warehouse`, which defaults to $TARN_WAREHOUSE and then to ./warehouse.

    `memory_limit` and `cache_limit` are numbers of bytes, or sizes such as "4GB". Without
    `autocommit`, a statement that changes rows opens a transaction, which `commit` ends.
    `dialect` is "tarn" or "spark".
    """
    if threads is not None and not 1 <= threads <= 4096:
        raise from_state("22023", f"threads is from 1 to 4096, not {threads}")
    folder = os.environ.get("TARN_WAREHOUSE", "warehouse") if warehouse is None else warehouse
    memory_bytes = 0 if memory_limit is None else _parse_memory_limit(memory_limit)
    cache_bytes = None if cache_limit is None else _parse_size(cache_limit)
    if cache_limit is not None and cache_bytes is None:
        raise from_state("22023", f"cache_limit is a size, as in '10GB', not {cache_limit!r}")
    database = _native.Database(
        os.fspath(folder), memory_bytes, cache_bytes, threads or 0, read_only, dialect
    )
    return Connection(database, autocommit)


def _parse_size(size: int | str) -> int | None:
    if match := re.fullmatch(r"(\d+) *(?:([kmgt])(i?))?b?", str(size).lower()):
        count = int(match[1]) * (1024 if match[3] else 1000) ** " kmgt".index(match[2] or " ")
        if count < 1 << 60:
            return int(count)
    return None


def _parse_memory_limit(size: int | str) -> int:
    if (count := _parse_size(size) or 0) >= _MIN_MEMORY_BYTES:
        return count
    raise from_state("22023", f"memory_limit is a size of 32MiB or more, as in '4GB', not {size!r}")


def _positional_values(names: list[str], parameters: Parameters | None) -> Sequence[object]:
    if isinstance(parameters, str | bytes):
        raise from_state(
            "42P02", "Parameters come in a sequence or a mapping, even if there is one"
        )
    if not isinstance(parameters, Mapping):
        return () if parameters is None else parameters
    if missing := [name for name in names if name not in parameters]:
        raise from_state("42P02", f"There is no value for the parameter ${missing[0]}")
    return [parameters[name] for name in names]


class Connection:
    """A session, with its own current namespace, settings, temporary views and transaction.

    A running statement does not block other Python threads, and Ctrl-C cancels the statement.
    """

    def __init__(self, database: _native.Database, autocommit: bool) -> None:
        self.autocommit = autocommit
        self._handles: tuple[_native.Database, _native.Session] | None = (
            database,
            database.connect(),
        )

    def sql(self, statement: str, parameters: Parameters | None = None) -> Result:
        """Runs one statement. Parameters are ? or $1 with a sequence, or $name with a mapping."""
        prepared = self._session.prepare(statement)
        values = _positional_values(prepared.parameters, parameters)
        return Result(self._session.execute(prepared, values, self.autocommit))

    def executemany(self, statement: str, rows: Iterable[Parameters]) -> dict[str, int]:
        """Runs the statement for each of `rows`, in one commit, and returns the total counts."""
        prepared = self._session.prepare(statement)
        names = prepared.parameters
        return self._session.execute_many(
            prepared, (_positional_values(names, row) for row in rows), self.autocommit
        )

    def executescript(self, script: str) -> None:
        """Runs statements in order, each as `sql` would, and stops at the first error."""
        issue(self._session.execute_script(script, self.autocommit))

    def register(self, name: str, rows: ArrowStream) -> None:
        """Copies a table, a data frame or any other Arrow stream into a temporary view."""
        if not hasattr(rows, "__arrow_c_stream__"):
            raise TypeError(f"A {type(rows).__name__} has no __arrow_c_stream__")
        self._session.register(
            name, self._open_handles()[0].import_stream(rows.__arrow_c_stream__())
        )

    def unregister(self, name: str) -> None:
        """Drops a view that `register` made."""
        self._session.unregister(name)

    def pipeline(
        self, file: StrPath, *more: StrPath, parameters: Mapping[str, object] | None = None
    ) -> Pipeline:
        """Reads a pipeline's files. The pipeline runs in sessions of its own.

        `parameters` are the values of `${name}` in the files, and the environment gives the others.
        """
        files = [os.fspath(path) for path in (file, *more)]
        texts = {name: str(value) for name, value in (parameters or {}).items()}
        return Pipeline(_native.Pipeline(self._open_handles()[0], files, texts))

    def replicate(
        self,
        uri: str,
        *,
        into: str = "",
        using: str = "",
        tables: Sequence[str] = (),
        exclude: Sequence[str] = (),
        options: Mapping[str, object] | None = None,
    ) -> Pipeline:
        """Returns a pipeline whose `run` keeps a live database's tables in the namespace `into`.

        The namespace has the database's name by default. `tables` and `exclude` are patterns such
        as `public.*`, and `options` are those of CREATE REPLICA.
        """
        if isinstance(tables, str) or isinstance(exclude, str):
            raise TypeError("tables and exclude are lists of patterns")
        texts = {name: str(value) for name, value in (options or {}).items()}
        database = self._open_handles()[0]
        return Pipeline(
            _native.Pipeline.replicate(database, uri, into, using, tables, exclude, texts)
        )

    def use(self, workers: Workers | None) -> None:
        """Has `workers` write the files of AUTO CDC, mirrors and compaction. None turns that off.

        This connection still makes the commits.
        """
        self._session.use(workers)

    def run_task(self, task: bytes) -> bytes:
        """Runs a task from `Workers.run` on a worker, and returns the reply. Commits nothing."""
        return self._session.run_task(task)

    def split(self, query: str, count: int) -> list[bytes]:
        """Splits a query of one table or one CHANGES into between 1 and `count` tasks."""
        return self._session.split(query, count)

    def read_task(self, task: bytes) -> Result:
        """Reads the rows of a task from `split`, in any process that can reach the table."""
        return Result(self._session.read_task(task))

    def cursor(self) -> Cursor:
        self._open_handles()
        return Cursor(self)

    def duplicate(self) -> "Connection":
        """Opens another session, which can run concurrently and shares this one's memory limit."""
        return Connection(self._open_handles()[0], self.autocommit)

    def cancel(self) -> None:
        """Makes the statement that another thread is running fail with 57014."""
        self._session.cancel()

    @property
    def in_transaction(self) -> bool:
        return self._session.in_transaction()

    def commit(self) -> None:
        if self.in_transaction:
            self.sql("COMMIT")

    def rollback(self) -> None:
        if self.in_transaction:
            self.sql("ROLLBACK")

    @property
    def closed(self) -> bool:
        return self._handles is None

    def close(self) -> None:
        """Rolls back any open transaction, and closes the connection."""
        if not self.closed:
            self.rollback()
        self._handles = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Commits unless there was an exception, and closes."""
        try:
            if kind is None and not self.closed:
                self.commit()
        finally:
            self.close()

    def _open_handles(self) -> tuple[_native.Database, _native.Session]:
        if self._handles is None:
            raise from_state("08003", "The connection is closed")
        return self._handles

    @property
    def _session(self) -> _native.Session:
        return self._open_handles()[1]
