"""Runs Tarn's work on a Spark cluster. The executors must have this package installed too."""

import socket
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, BinaryIO

from pyspark import TaskContext
from pyspark.sql import SparkSession
from pyspark.sql.datasource import DataSource, DataSourceReader, InputPartition
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema
from pyspark.sql.types import StructType

from tarn.connection import Connection, connect
from tarn.errors import from_state

if TYPE_CHECKING:
    import pyarrow

_MEMORY_LIMIT = "2GB"


@contextmanager
def _on_executor(memory_limit: int | str) -> Iterator[Connection]:
    task = TaskContext.get()
    with (
        TemporaryDirectory(prefix="tarn-") as no_warehouse,
        connect(no_warehouse, memory_limit=memory_limit, threads=task.cpus() if task else 1) as db,
    ):
        yield db


def _cause(error: Exception) -> str:
    """Extracts Tarn's error from Spark's long stack trace, or else the trace's first lines."""
    lines = [line.strip() for line in str(error).splitlines()] or [type(error).__name__]
    ours = (line.partition(": ")[2] for line in lines if line.startswith("tarn.errors."))
    return next(ours, " ".join(lines[:2]))


class Executors:
    """A Spark session's executors, as `tarn.Workers`. `memory_limit` applies to each task."""

    def __init__(
        self,
        spark: SparkSession,
        *,
        count: int | None = None,
        memory_limit: int | str = _MEMORY_LIMIT,
    ) -> None:
        self._context = spark.sparkContext
        self._memory_limit = memory_limit
        self.count: int = self._context.defaultParallelism if count is None else count

    def run(self, tasks: list[bytes]) -> list[bytes]:
        memory_limit = self._memory_limit

        def run_one(task: bytes) -> bytes:
            with _on_executor(memory_limit) as db:
                return db.run_task(task)

        try:
            return list(self._context.parallelize(tasks, len(tasks)).map(run_one).collect())
        except Exception as error:
            raise RuntimeError(_cause(error)) from error


def _to_spark_type(kind: "pyarrow.DataType") -> "pyarrow.DataType":
    """Returns the nearest Arrow type that Spark supports."""
    import pyarrow
    from pyarrow import types

    if types.is_struct(kind):
        return pyarrow.struct([field.with_type(_to_spark_type(field.type)) for field in kind])
    if types.is_map(kind):
        return pyarrow.map_(_to_spark_type(kind.key_type), _to_spark_type(kind.item_type))
    if types.is_list(kind):
        return pyarrow.list_(_to_spark_type(kind.value_type))
    if types.is_unsigned_integer(kind):
        return pyarrow.int64()
    return pyarrow.string() if types.is_time(kind) else kind


@dataclass
class _Reader(DataSourceReader):  # type: ignore[misc]
    tasks: list[bytes]
    columns: StructType
    memory_limit: str

    def partitions(self) -> list[InputPartition]:
        # Spark sends this reader to every executor, so the tasks move out of it into partitions.
        tasks, self.tasks = self.tasks, []
        return [InputPartition(task) for task in tasks]

    def read(self, partition: InputPartition) -> Iterator["pyarrow.RecordBatch"]:
        import pyarrow

        schema = to_arrow_schema(self.columns)
        with _on_executor(self.memory_limit) as db:
            for batch in pyarrow.RecordBatchReader.from_stream(db.read_task(partition.value)):
                yield batch.cast(schema)


class Source(DataSource):  # type: ignore[misc]
    """The data source behind `spark.read.format("tarn")`.

    `load` takes anything that can follow FROM, or else the option `query` gives a whole query. The
    data frame has the rows as of the call to `load`.
    """

    def __init__(self, options: dict[str, str]) -> None:
        import pyarrow

        super().__init__(options)
        known = ("path", "query", "warehouse", "tasks", "memory_limit")
        if unknown := [key for key in options if key not in known]:
            raise from_state("22023", f"There is no option '{unknown[0]}', only {known[1:]}")
        if ("path" in options) == ("query" in options):
            raise from_state("22023", "Give load() a table, or give the option 'query'")
        query = options.get("query") or f"SELECT * FROM {options['path']}"
        with connect(options.get("warehouse"), read_only=True) as db:
            self._tasks = db.split(query, int(options.get("tasks", 16)))
            found = pyarrow.RecordBatchReader.from_stream(db.read_task(self._tasks[0])).schema
        readable = pyarrow.schema([field.with_type(_to_spark_type(field.type)) for field in found])
        self._columns = from_arrow_schema(readable, prefer_timestamp_ntz=True)

    @classmethod
    def name(cls) -> str:
        return "tarn"

    def schema(self) -> StructType:
        return self._columns

    def reader(self, schema: StructType) -> DataSourceReader:
        return _Reader(self._tasks, schema, self.options.get("memory_limit", _MEMORY_LIMIT))


def register(spark: SparkSession) -> None:
    """Registers the data source "tarn" with a Spark session."""
    spark.dataSource.register(Source)


def _send(stream: BinaryIO, parts: Sequence[bytes]) -> None:
    stream.write(struct.pack("<Q", len(parts)))
    for part in parts:
        stream.write(struct.pack("<Q", len(part)) + part)
    stream.flush()


def _receive(stream: BinaryIO) -> list[bytes]:
    """Reads the parts of one message. Returns an empty list at the end of the stream."""

    def number() -> int:
        return int.from_bytes(stream.read(8), "little")

    return [stream.read(number()) for _ in range(number())]


def _serve(master: str, stream: BinaryIO) -> None:
    """Acts as the Spark driver of `tarn pipeline run --spark`.

    src/frontend/cli/spark.cc describes the messages on `stream`.
    """
    try:
        with SparkSession.builder.master(master).appName("tarn").getOrCreate() as spark:
            executors = Executors(
                spark, memory_limit=spark.conf.get("spark.tarn.memoryLimit", _MEMORY_LIMIT)
            )
            _send(stream, [b"", str(executors.count).encode()])
            while tasks := _receive(stream):
                _send(stream, [b"", *executors.run(tasks)])
    except Exception as error:
        _send(stream, [f"Spark at {master} failed: {_cause(error)}".encode()])


if __name__ == "__main__":
    # Import this module by name, so that executors import it too and are not sent a pickled copy.
    from tarn import spark as module

    module._serve(sys.argv[1], socket.socket(fileno=0).makefile("rwb"))  # type: ignore[arg-type]
