"""The plan benchmark: a point query on 100,000 files, which only file statistics can prune."""

from collections.abc import Callable
from pathlib import Path

from bench.harness import Bar, Plan, Report, check, in_new_process, scratch, timed
from bench.sides import run_tarn

ROWS_PER_FILE = 10
COMMITS = 20
# The settings that every peer can read.
TABLES = {
    "iceberg": "USING iceberg PARTITIONED BY (part) TBLPROPERTIES ('format-version' = '2')",
    "delta": """USING delta PARTITIONED BY (part)
        TBLPROPERTIES ('delta.enableDeletionVectors' = 'false')""",
}


def generate(folder: Path, table: str, files: int) -> None:
    step = files // COMMITS * ROWS_PER_FILE
    inserts = "".join(
        f"""INSERT INTO {table} SELECT range, range // {ROWS_PER_FILE}, 'v' || range, range % 97,
            TIMESTAMP '2026-01-01' + to_seconds(range) FROM range({i * step}, {i * step + step});"""
        for i in range(COMMITS)
    )
    columns = "id BIGINT, part BIGINT, v STRING, n INT, seen TIMESTAMPTZ"
    run_tarn(folder, f"CREATE TABLE {table} ({columns}) {TABLES[table]}; {inserts}")


def tarn(folder: Path, table: str, key: int) -> list[str]:
    return run_tarn(folder, f"SELECT v FROM {table} WHERE id = {key}")[0].split()[1:]


def pyiceberg(folder: Path, table: str, key: int) -> list[str]:
    from pyiceberg.table import StaticTable

    metadata = max(folder.glob(f"default/{table}/metadata/*.metadata.json"))
    scan = StaticTable.from_metadata(str(metadata)).scan(f"id = {key}", selected_fields=("v",))
    return list(scan.to_arrow()["v"].to_pylist())


def delta_rs(folder: Path, table: str, key: int) -> list[str]:
    import pyarrow
    from deltalake import DeltaTable, QueryBuilder

    query = QueryBuilder().register("t", DeltaTable(folder / "default" / table))
    return list(pyarrow.table(query.execute(f"SELECT v FROM t WHERE id = {key}"))["v"].to_pylist())


SIDES: dict[str, tuple[Callable[[Path, str, int], list[str]], str]] = {
    "tarn": (tarn, "iceberg"),
    "pyiceberg": (pyiceberg, "iceberg"),
    "tarn-delta": (tarn, "delta"),
    "delta-rs": (delta_rs, "delta"),
}


def measure(name: str, folder: Path, key: int, runs: int) -> list[float]:
    """Each run opens the table afresh. The first only warms up."""
    look_up, table = SIDES[name]
    return [
        timed(lambda: check(name, look_up(folder, table, key), [f"v{key}"]))
        for _ in range(1 + runs)
    ][1:]


def run(plan: Plan) -> list[Bar]:
    files = plan.scaled(100_000)
    report = Report("plan")
    with scratch() as folder:
        for name in plan.choose(SIDES):
            if not (folder / "default" / SIDES[name][1]).exists():
                generate(folder, SIDES[name][1], files)
            report.add(name, in_new_process(measure, name, folder, files * 4 + 3, plan.runs))
    report.faster("tarn", "pyiceberg", 5)
    report.faster("tarn-delta", "delta-rs", 2)
    return report.bars
