"""The growth benchmark: the same work on a typical table and on one ten times as large.

Each job grows one dimension: columns, partitions, files, versions or tombstones.
"""

import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.harness import Bar, Plan, Report, check, megabytes, scratch
from bench.sides import run_tarn

APPLY = "AUTO CDC INTO t FROM ({}) KEYS (id) SEQUENCE BY seq APPLY AS DELETE WHEN gone;"


@dataclass(frozen=True)
class Job:
    """Two SQL scripts. Only `work` is timed, and the last value that it prints must be `answer`."""

    set_up: str
    work: str
    answer: int


def columns(count: int) -> Job:
    values = ", ".join(f"range + {i} AS c{i}" for i in range(count))
    events = f"SELECT range AS id, {{}} AS seq, false AS gone, {values} FROM range(1000)"
    work = APPLY.format(events.format(1)) + APPLY.format(events.format(2))
    return Job("", work + "SELECT count(*) FROM CHANGES(t)", 3000)


def partitioned(count: int) -> str:
    return f"""CREATE TABLE t PARTITIONED BY (p)
               AS SELECT range AS id, range % {count} AS p FROM range({10 * count});"""


def partitions(count: int) -> Job:
    return Job("", partitioned(count) + "SELECT count(DISTINCT p) FROM t", count)


def files(count: int) -> Job:
    work = f"DELETE FROM t WHERE id < {count}; VACUUM t RETAIN 0 HOURS; SELECT count(id) FROM t"
    return Job(partitioned(count), work, 9 * count)


def versions(count: int) -> Job:
    set_up = "CREATE TABLE t (id INT);" + "INSERT INTO t VALUES (1);" * count
    work = """CREATE TABLE copy AS FROM CHANGES(t); OPTIMIZE t; VACUUM t RETAIN 0 HOURS;
              SELECT sum(id) FROM (FROM t UNION ALL FROM copy)"""
    return Job(set_up, work, 2 * count)


def tombstones(count: int) -> Job:
    events = "SELECT range * {} AS id, {} AS seq, {} AS gone FROM range({})"
    late = APPLY.format(events.format(max(count // 500, 1), 1, "false", 1000))
    answer = sum(i * max(count // 500, 1) >= count for i in range(1000))
    return Job(
        APPLY.format(events.format(1, 2, "true", count)), late + "SELECT count(*) FROM t", answer
    )


USUAL: dict[Callable[[int], Job], int] = {
    columns: 100,
    partitions: 300,
    files: 300,
    versions: 100,
    tombstones: 1_000_000,
}


def measure(job: Job, table_format: str, folder: Path, runs: int) -> tuple[list[float], int]:
    use = f"SET default_table_format = '{table_format}';"
    warehouse, saved = folder / "warehouse", folder / "saved"
    warehouse.mkdir()
    run_tarn(warehouse, use + job.set_up)
    warehouse.rename(saved)
    times = []
    for _ in range(runs):
        shutil.copytree(saved, warehouse)
        start = time.perf_counter()
        output, usage = run_tarn(warehouse, use + job.work)
        times.append(time.perf_counter() - start)
        check(table_format, output.split()[-1], str(job.answer))
        shutil.rmtree(warehouse)
    return times, usage.ru_maxrss * 1024


def run(plan: Plan) -> list[Bar]:
    report = Report("growth", "Peak memory")
    for side in plan.choose(["tarn", "tarn-delta"]):
        for dimension, usual in USUAL.items():
            medians = []
            for count in (plan.scaled(usual), 10 * plan.scaled(usual)):
                table_format = "delta" if side == "tarn-delta" else "iceberg"
                with scratch() as folder:
                    times, peak = measure(dimension(count), table_format, folder, plan.runs)
                name = f"{side}, {count:,} {dimension.__name__}"
                report.add(name, times, megabytes(peak))
                medians.append(report.medians[name])
            report.at_most(
                f"{side}, ten times the {dimension.__name__}", medians[1] / medians[0], 12
            )
    return report.bars
