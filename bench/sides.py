"""The engines that apply the orders' batches, each with its best settings."""

import csv
import json
import os
import resource
import shutil
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.request import Request, urlopen

import duckdb

from bench.harness import check
from bench.orders import CHECKSUM, COLUMNS, Orders, literal, write_parquet
from peers.duckdb_iceberg import DuckDbIceberg

CACHE = "_tarn_cache"


class Side(ABC):
    """An engine under test.

    It keeps all its files in `folder`, which is reset before each run to the state that `load`
    left.
    """

    warm_up_runs = 0

    def __init__(self, orders: Orders, folder: Path) -> None:
        self.orders = orders
        self.folder = folder

    @abstractmethod
    def load(self) -> None: ...

    @abstractmethod
    def apply(self) -> None:
        """Applies every batch, a commit each. Only this is timed."""

    @abstractmethod
    def checksum(self) -> list[Any]: ...

    def check(self, expected: list[str]) -> None:
        check(type(self).__name__, [str(value) for value in self.checksum()], expected)

    def warm(self, saved: Path) -> None:  # noqa: B027
        """May add a cache to `saved`, the copy of `folder` from which every run starts."""

    def reopen(self) -> None:  # noqa: B027
        """Called after the folder has been reset."""

    def close(self) -> None:  # noqa: B027
        """Stops any server."""

    def peak_bytes(self) -> int:
        """The peak memory since the last call of reset_peak."""
        return high_water_mark(self.pid())

    def reset_peak(self) -> None:
        Path(f"/proc/{self.pid()}/clear_refs").write_text("5")

    def pid(self) -> int:
        return os.getpid()


def high_water_mark(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def run_tarn(
    warehouse: Path, sql: str, flags: Sequence[str] = ()
) -> tuple[str, resource.struct_rusage]:
    return run_measured(
        [os.environ["TARN"], *flags, "-w", str(warehouse), "--format", "csv", "-c", sql]
    )


def run_measured(command: list[str]) -> tuple[str, resource.struct_rusage]:
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    output = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(output)
    return output, usage


class Tarn(Side):
    """Tarn on Iceberg.

    AUTO CDC loads the table, so every row has a version map. The time includes starting the
    process.
    """

    peak = 0
    clauses = ""
    stored_as = ""
    format = "iceberg"
    flags: Sequence[str] = ()
    # So many batches are applied, and then undone, to leave the local cache as in a table's
    # steady state.
    warming_batches = 4

    def run(self, sql: str) -> tuple[str, resource.struct_rusage]:
        return run_tarn(self.folder, sql, self.flags)

    def load(self) -> None:
        self.run(
            f"""SET default_table_format = '{self.format}';
                AUTO CDC INTO orders FROM {literal(self.orders.base)} KEYS ({self.orders.keys})
                SEQUENCE BY seq {self.stored_as}"""
        )

    def warm(self, saved: Path) -> None:
        if self.warming_batches > 0:
            self.run(";".join(map(self.statement, self.orders.batches[: self.warming_batches])))
            shutil.copytree(self.folder / CACHE, saved / CACHE, dirs_exist_ok=True)

    def auto_cdc(self, source: str) -> str:
        return f"""AUTO CDC INTO orders FROM {source} KEYS ({self.orders.keys}) {self.clauses}
            APPLY AS DELETE WHEN op = 'd' SEQUENCE BY seq COLUMNS * EXCEPT (op) {self.stored_as}"""

    def statement(self, batch: Path) -> str:
        return self.auto_cdc(literal(batch))

    def apply(self) -> None:
        statements = map(self.statement, self.orders.batches)
        self.peak = self.run(";".join(statements))[1].ru_maxrss * 1024

    def pipeline_command(self) -> list[str]:
        """The command that runs a pipeline of the batches, with one commit for each."""
        stream = f"STREAM({literal(self.orders.folder / 'batch-*')}) WITH ('max_files' = 1)"
        file = self.folder / "pipeline.sql"
        file.write_text(f"CREATE FLOW f AS {self.auto_cdc(stream)}")
        flags = [*self.flags, "-w", str(self.folder), "--log-format", "json"]
        return [os.environ["TARN"], *flags, "pipeline", "run", str(file)]

    def checksum(self) -> list[Any]:
        output, _ = self.run(f"SELECT {self.orders.checksum} FROM orders")
        return list(csv.reader(output.splitlines()))[-1]

    def peak_bytes(self) -> int:
        return self.peak


class TarnCold(Tarn):
    """Tarn with an empty local cache, as on a new machine."""

    warming_batches = 0


class TarnPipeline(Tarn):
    """Tarn running the batches as a pipeline, which maintains the table."""

    def apply(self) -> None:
        self.peak = run_measured(self.pipeline_command())[1].ru_maxrss * 1024


class TarnDelta(Tarn):
    """Tarn on Delta."""

    format = "delta"


class TarnRestarting(Tarn):
    """Tarn with a new process for each batch, as under cron."""

    def apply(self) -> None:
        runs = [self.run(self.statement(batch)) for batch in self.orders.batches]
        self.peak = max(usage.ru_maxrss for _, usage in runs) * 1024


def _collapsed(batch: Path) -> str:
    source = literal(batch)
    newest = f"SELECT id, max(seq) AS seq FROM {source} GROUP BY id"
    return f"FROM {source} SEMI JOIN ({newest}) USING (id, seq)"


def _checksum(source: str, *parameters: object) -> list[Any]:
    # A separate database, so that the check's memory does not count against the next run.
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        return list(connection.execute(f"SELECT {CHECKSUM} FROM {source}", parameters).fetchone())


class Floor(Side):
    """The baseline: plain DuckDB SQL, with no table format, commit, tombstones or syncing."""

    def _rows(self) -> str:
        return f"read_parquet({literal(self.folder / 'rows-*.parquet')})"

    def fetch(self, batch: int) -> None:
        """Reads the matched rows' old values. Only partial events need them."""

    def load(self) -> None:
        write_parquet(f"FROM {literal(self.orders.base)}", self.folder / "rows-base.parquet")

    def apply(self) -> None:
        for i, batch in enumerate(self.orders.batches):
            duckdb.execute(f"CREATE OR REPLACE TEMP TABLE batch AS {_collapsed(batch)}")
            self.fetch(i)
            write_parquet(
                f"""SELECT t.filename AS file, t.file_row_number AS position
                    FROM {self._rows()} t JOIN batch b ON t.id = b.id AND t.seq < b.seq""",
                self.folder / f"positions-{i}.parquet",
            )
            write_parquet(
                "SELECT * EXCLUDE (op) FROM batch WHERE op <> 'd' ORDER BY id",
                self.folder / f"rows-{i}.parquet",
            )

    def checksum(self) -> list[Any]:
        return _checksum(
            f"""{self._rows()} t ANTI JOIN {literal(self.folder / "positions-*.parquet")} p
                ON t.filename = p.file AND t.file_row_number = p.position"""
        )


class Spark(Side):
    """MERGE into Iceberg version 3 with deletion vectors, in a warm JVM."""

    warm_up_runs = 1
    table = "default.orders"
    clauses = """USING iceberg
        TBLPROPERTIES ('format-version' = '3', 'write.merge.mode' = 'merge-on-read')"""

    def __init__(self, orders: Orders, folder: Path) -> None:
        from peers import spark

        super().__init__(orders, folder)
        self.spark = spark.start(folder, memory="4g")

    def load(self) -> None:
        self.spark.sql("CREATE NAMESPACE IF NOT EXISTS default")
        self.spark.read.parquet(str(self.orders.base)).createOrReplaceTempView("base")
        self.spark.sql(f"CREATE TABLE {self.table} {self.clauses} AS SELECT * FROM base")

    def apply(self) -> None:
        columns = ", ".join(COLUMNS)
        for batch in self.orders.batches:
            self.spark.read.parquet(str(batch)).createOrReplaceTempView("batch")
            self.spark.sql(
                f"""MERGE INTO {self.table} t
                    USING (SELECT * FROM (
                        SELECT *, row_number() OVER (PARTITION BY id ORDER BY seq DESC) AS n
                        FROM batch) WHERE n = 1) s
                    ON t.id = s.id
                    WHEN MATCHED AND s.seq > t.seq AND s.op = 'd' THEN DELETE
                    WHEN MATCHED AND s.seq > t.seq THEN UPDATE SET *
                    WHEN NOT MATCHED AND s.op <> 'd' THEN INSERT ({columns}) VALUES ({columns})"""
            )

    def checksum(self) -> list[Any]:
        return list(self.spark.sql(f"SELECT {CHECKSUM} FROM {self.table}").first())

    def pid(self) -> int:
        return int(self.spark.sparkContext._jvm.ProcessHandle.current().pid())


class SparkDelta(Spark):
    """MERGE into Delta with deletion vectors."""

    clauses = "USING delta TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"

    def __init__(self, orders: Orders, folder: Path) -> None:
        super().__init__(orders, folder)
        self.spark.sql("USE spark_catalog.default")
        self.table = f"delta.`{folder / 'orders'}`"

    def apply(self) -> None:
        # The log has been reset since Spark last read it.
        self.spark._jvm.org.apache.spark.sql.delta.DeltaLog.clearCache()
        super().apply()


class DeltaRs(Side):
    """delta-rs's MERGE, which cannot write deletion vectors and so rewrites whole files."""

    def load(self) -> None:
        from deltalake import write_deltalake

        write_deltalake(self.folder, duckdb.sql(f"FROM {literal(self.orders.base)}"))

    def apply(self) -> None:
        from deltalake import DeltaTable

        values = {column: f"s.{column}" for column in COLUMNS}
        for batch in self.orders.batches:
            source = duckdb.sql(_collapsed(batch)).to_arrow_table()
            merge = DeltaTable(self.folder).merge(
                source, "t.id = s.id", source_alias="s", target_alias="t", streamed_exec=False
            )
            merge.when_matched_delete("s.seq > t.seq AND s.op = 'd'")
            merge.when_matched_update(values, "s.seq > t.seq")
            merge.when_not_matched_insert(values, "s.op <> 'd'")
            merge.execute()

    def checksum(self) -> list[Any]:
        from deltalake import DeltaTable

        return _checksum("read_parquet(?)", DeltaTable(self.folder).file_uris())


class PyIceberg(Side):
    """PyIceberg's upsert and delete, which both rewrite the files that they touch."""

    def table(self) -> Any:
        return self.catalog().load_table("default.orders")

    def catalog(self) -> Any:
        from pyiceberg.catalog.sql import SqlCatalog

        uri = f"sqlite:///{self.folder}/catalog.db"
        return SqlCatalog("lake", uri=uri, warehouse=f"file://{self.folder}")

    def load(self) -> None:
        rows = duckdb.sql(f"FROM {literal(self.orders.base)}").to_arrow_table()
        self.catalog().create_namespace("default")
        self.catalog().create_table("default.orders", rows.schema).append(rows)

    def apply(self) -> None:
        from pyiceberg.expressions import In

        for batch in self.orders.batches:
            events = duckdb.sql(_collapsed(batch))
            deleted = [key for (key,) in events.filter("op = 'd'").select("id").fetchall()]
            upserts = events.filter("op <> 'd'").select(*COLUMNS).to_arrow_table()
            with self.table().transaction() as commit:
                commit.upsert(upserts, join_cols=["id"])
                commit.delete(In("id", deleted))

    def checksum(self) -> list[Any]:
        files = [
            task.file.file_path.removeprefix("file://") for task in self.table().scan().plan_files()
        ]
        return _checksum("read_parquet(?)", files)


class DuckDbMerge(Side):
    """DuckDB's Iceberg extension, with deletion vectors.

    It writes only through REST, and one MERGE cannot both update and delete.
    """

    warm_up_runs = 1

    def __init__(self, orders: Orders, folder: Path) -> None:
        from peers.rest import Rest

        super().__init__(orders, folder)
        self.server = Rest(folder).__enter__()
        self.url = self.server.new_catalog()
        self.peer = DuckDbIceberg()

    def ask(self, method: str, path: str, body: object = None) -> Any:
        data = json.dumps(body).encode() if body else None
        url = f"{self.url}/v1/namespaces/sales/{path}"
        with urlopen(
            Request(url, data, {"Content-Type": "application/json"}, method=method)
        ) as reply:
            return json.loads(reply.read() or "null")

    def load(self) -> None:
        self.peer.run(
            f"""ATTACH '' AS lake (TYPE iceberg, ENDPOINT '{self.url}', AUTHORIZATION_TYPE 'none');
                CREATE SCHEMA lake.sales;
                CREATE TABLE lake.sales.orders WITH ('format-version' = '3')
                AS FROM {literal(self.orders.base)} LIMIT 0;
                INSERT INTO lake.sales.orders FROM {literal(self.orders.base)}"""
        )
        self.loaded = self.ask("GET", "tables/orders")["metadata-location"]

    def reopen(self) -> None:
        self.ask("DELETE", "tables/orders")
        self.ask("POST", "register", {"name": "orders", "metadata-location": self.loaded})

    def apply(self) -> None:
        updates = ", ".join(f"{column} = s.{column}" for column in COLUMNS)
        values = ", ".join(f"s.{column}" for column in COLUMNS)
        for batch in self.orders.batches:
            self.peer.run(
                f"""CREATE OR REPLACE TEMP TABLE s AS {_collapsed(batch)};
                    BEGIN;
                    DELETE FROM lake.sales.orders t USING s
                    WHERE t.id = s.id AND s.seq > t.seq AND s.op = 'd';
                    MERGE INTO lake.sales.orders t USING (FROM s WHERE op <> 'd') s ON t.id = s.id
                    WHEN MATCHED AND s.seq > t.seq THEN UPDATE SET {updates}
                    WHEN NOT MATCHED THEN INSERT VALUES ({values});
                    COMMIT"""
            )

    def checksum(self) -> list[Any]:
        return self.peer.run(f"SELECT {CHECKSUM} FROM lake.sales.orders")[0]

    def pid(self) -> int:
        return self.peer.process.pid

    def close(self) -> None:
        self.server.__exit__()


SIDES: dict[str, type[Side]] = {
    "tarn": Tarn,
    "tarn-delta": TarnDelta,
    "tarn-restarting": TarnRestarting,
    "tarn-cold": TarnCold,
    "floor": Floor,
    "spark": Spark,
    "spark-delta": SparkDelta,
    "delta-rs": DeltaRs,
    "duckdb-iceberg": DuckDbMerge,
    "pyiceberg-upsert": PyIceberg,
}
