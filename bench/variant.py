"""The variant benchmarks: loading JSON text into a VARIANT column, and summing a field of it."""

import os
import resource
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import duckdb

from bench.documents import Documents
from bench.harness import Bar, Plan, Report, in_new_process, megabytes, new_process, scratch, timed
from bench.orders import literal
from bench.sides import high_water_mark, run_tarn


class Side(ABC):
    """An engine under test, which loads `source` into `folder` and sums one field."""

    def __init__(self, source: Path, folder: Path, shredded: bool) -> None:
        self.source = source
        self.folder = folder
        self.shredded = shredded

    @abstractmethod
    def load(self) -> None: ...

    @abstractmethod
    def total(self) -> Any: ...

    def time_total(self) -> float:
        return timed(self.total)

    def peak_bytes(self) -> int:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


class Tarn(Side):
    """Tarn with a VARIANT column, in a new process for each step."""

    column = "parse_json(doc)"
    query = "SELECT sum(variant_get(v, '$.user.age', 'bigint')) FROM t;"
    peak = 0
    whole_repeats = 20

    def load(self) -> None:
        shredding = "auto" if self.shredded else "none"
        sql = f"""CREATE TABLE t TBLPROPERTIES ('write.variant.shredding' = '{shredding}')
                  AS SELECT {self.column} AS v FROM {literal(self.source)}"""
        self.peak = run_tarn(self.folder, sql)[1].ru_maxrss * 1024

    def total(self, repeats: int = 1) -> Any:
        return run_tarn(self.folder, self.query * repeats)[0].split()[-1]

    def time_total(self) -> float:
        """Times one sum without the process's start, as for the other engines.

        The sum is repeated until it far outweighs the start.
        """
        repeats = 400 if self.shredded else self.whole_repeats
        return (timed(lambda: self.total(1 + repeats)) - timed(self.total)) / repeats

    def peak_bytes(self) -> int:
        return self.peak


class TarnPlain(Tarn):
    """Tarn with the field as a plain column. Its load parses no JSON, and so is not compared."""

    column = "age"
    query = "SELECT sum(v) FROM t;"
    whole_repeats = 400


class DuckDb(Side):
    """DuckDB on a plain Parquet file."""

    def load(self) -> None:
        # DuckDB shreds by default. Naming a type that no document has leaves them unshredded.
        shredding = "" if self.shredded else ", SHREDDING {'v': 'BOOLEAN'}"
        self.folder.mkdir()
        duckdb.execute(
            f"""COPY (SELECT doc::JSON::VARIANT AS v FROM {literal(self.source)})
                TO {literal(self.folder / "v.parquet")} (COMPRESSION zstd{shredding})"""
        )

    def total(self) -> Any:
        query = f"SELECT sum(v.user.age::BIGINT) FROM {literal(self.folder / 'v.parquet')}"
        return duckdb.sql(query).fetchall()[0][0]


class Spark(Side):
    """Spark on plain Parquet files, which it reads faster than a table."""

    def __init__(self, source: Path, folder: Path, shredded: bool) -> None:
        from peers.spark import start

        super().__init__(source, folder, shredded)
        self.session = start(folder.with_suffix(".spark"), memory="4g")
        for setting in ("writeShredding.enabled", "inferShreddingSchema"):
            self.session.conf.set(f"spark.sql.variant.{setting}", shredded)
        self.session.conf.set("spark.sql.parquet.compression.codec", "zstd")
        self.session.conf.set(
            "spark.sql.files.maxPartitionBytes", source.stat().st_size // (os.cpu_count() or 1) + 1
        )

    def load(self) -> None:
        documents = self.session.read.parquet(str(self.source))
        documents.selectExpr("parse_json(doc) AS v").write.parquet(str(self.folder))

    def total(self) -> Any:
        variants = self.session.read.parquet(str(self.folder))
        return variants.selectExpr("sum(variant_get(v, '$.user.age', 'bigint'))").collect()[0][0]

    def peak_bytes(self) -> int:
        return high_water_mark(self.session._jvm.ProcessHandle.current().pid())


SIDES: dict[str, tuple[type[Side], bool]] = {
    "tarn": (Tarn, False),
    "duckdb": (DuckDb, False),
    "spark": (Spark, False),
    "spark-shredded": (Spark, True),
    "duckdb-shredded": (DuckDb, True),
    "tarn-shredded": (Tarn, True),
    "tarn-plain-column": (TarnPlain, False),
}


@cache
def side_of(name: str, documents: Documents) -> Side:
    kind, shredded = SIDES[name]
    return kind(documents.source, documents.folder / name, shredded)


def time_load(name: str, documents: Documents) -> float:
    side = side_of(name, documents)
    shutil.rmtree(side.folder, ignore_errors=True)
    return timed(side.load)


def sizes_once_checked(name: str, documents: Documents) -> list[str]:
    side = side_of(name, documents)
    peak = side.peak_bytes()
    documents.check(name, side.total())
    written = sum(file.stat().st_size for file in side.folder.rglob("*") if file.is_file())
    return [megabytes(peak), megabytes(written)]


def time_total(name: str, documents: Documents) -> float:
    return side_of(name, documents).time_total()


def run(plan: Plan) -> list[Bar]:
    with scratch() as folder, ExitStack() as stack:
        documents = Documents(folder, plan.scaled(2_000_000))
        in_new_process(documents.generate)
        processes = {name: stack.enter_context(new_process()) for name in plan.choose(SIDES)}

        def in_turn[T](step: Callable[[str, Documents], T]) -> dict[str, T]:
            """Runs a step on each side in turn.

            The sides alternate because a load takes about a second, and the machine's speed drifts
            within a minute.
            """
            return {n: p.submit(step, n, documents).result() for n, p in processes.items()}

        in_turn(time_load)
        loads = [in_turn(time_load) for _ in range(plan.runs + 2)]
        sizes = in_turn(sizes_once_checked)
        sums = [in_turn(time_total) for _ in range(plan.runs + 2)]
    load = Report("variant-load", "Peak memory", "Written")
    for name in processes:
        if SIDES[name][0] is not TarnPlain:
            load.add(name, [times[name] for times in loads], *sizes[name])
    get = Report("variant-get")
    for name in processes:
        get.add(name, [times[name] for times in sums])
    load.faster("tarn", "duckdb", 4)
    load.faster("tarn", "spark", 4)
    get.faster("tarn", "duckdb", 20)
    get.faster("tarn", "spark", 6)
    get.within("tarn-shredded", "tarn-plain-column", 1.2)
    return load.bars + get.bars
