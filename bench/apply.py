"""The apply benchmark: batches of change events into a large table, a commit each."""

import os
import shutil
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from bench.harness import Bar, Plan, Report, generated, in_new_process, megabytes, timed
from bench.orders import Orders
from bench.sides import SIDES, Side


@dataclass
class Run:
    """The measurements of one run of all the batches."""

    seconds: float
    peak_bytes: int
    written_bytes: int


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def restore(saved: Path, folder: Path) -> None:
    """Resets `folder` to `saved`.

    Files are overwritten in place, since an engine may hold its catalog open.
    """
    for path in folder.rglob("*"):
        if path.is_file() and not (saved / path.relative_to(folder)).exists():
            path.unlink()
    shutil.copytree(saved, folder, dirs_exist_ok=True)
    os.sync()


def measure(
    name: str, kind: type[Side], orders: Orders, expected: list[str], runs: int
) -> list[Run]:
    folder = orders.folder.parent / name
    saved = folder.with_suffix(".loaded")
    folder.mkdir()
    results = []
    with closing(kind(orders, folder)) as side:
        side.load()
        shutil.copytree(folder, saved)
        for _ in range(side.warm_up_runs + runs):
            restore(saved, folder)
            side.reopen()
            side.reset_peak()
            seconds = timed(side.apply)
            results.append(Run(seconds, side.peak_bytes(), size_of(folder) - size_of(saved)))
            side.check(expected)
    shutil.rmtree(folder)
    shutil.rmtree(saved)
    return results[side.warm_up_runs :]


def compare(workload: str, plan: Plan, sides: dict[str, type[Side]], data: type[Orders]) -> Report:
    report = Report(workload, "Peak memory", "Written")
    with generated(plan, data) as orders:
        expected = in_new_process(orders.expected)
        for name in plan.choose(sides):
            runs = in_new_process(measure, name, sides[name], orders, expected, plan.runs)
            peak = max(run.peak_bytes for run in runs)
            sizes = map(megabytes, [peak, runs[0].written_bytes])
            report.add(name, [run.seconds for run in runs], *sizes)
            if name == "tarn" and workload == "apply":
                report.at_most("tarn, peak memory", peak / 1e9, 1, " GB")
    for name in ("tarn", "tarn-delta"):
        report.within(name, "floor", 1.25)
    return report


def run(plan: Plan) -> list[Bar]:
    report = compare("apply", plan, SIDES, Orders)
    report.faster("tarn", "spark", 10)
    report.faster("tarn", "duckdb-iceberg", 2)
    report.faster("tarn-delta", "spark-delta", 10)
    report.faster("tarn-delta", "delta-rs", 10)
    return report.bars
