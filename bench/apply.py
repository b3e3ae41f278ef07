"""The apply benchmark: batches of change events into a large table, a commit each."""

import os
import shutil
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from bench.harness import Bar, Plan, Report, generated, in_new_process, megabytes, timed
from bench.orders import Orders
from bench.sides import CACHE, SIDES, Side


@dataclass
class Run:
    """The measurements of one run of all the batches."""

    seconds: float
    peak_bytes: int
    written_bytes: int  # how much the table has grown
    cache_bytes: int


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def table_size(folder: Path) -> int:
    return size_of(folder) - size_of(folder / CACHE)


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
        side.warm(saved)
        for _ in range(side.warm_up_runs + runs):
            restore(saved, folder)
            side.reopen()
            side.reset_peak()
            seconds = timed(side.apply)
            written = table_size(folder) - table_size(saved)
            results.append(Run(seconds, side.peak_bytes(), written, size_of(folder / CACHE)))
            side.check(expected)
    shutil.rmtree(folder)
    shutil.rmtree(saved)
    return results[side.warm_up_runs :]


class ApplyReport(Report):
    """A report whose sides apply batches of orders."""

    def __init__(self, workload: str, plan: Plan) -> None:
        super().__init__(workload, "Peak memory", "Written", "Cache")
        self.plan = plan
        self.peaks: dict[str, float] = {}

    def compare(
        self,
        sides: Mapping[str, type[Side]],
        data: type[Orders] = Orders,
        *,
        times: int = 1,
        **sizes: int,
    ) -> None:
        """Measures `sides` on the same data. `times` scales up a run of part of the work."""
        chosen = self.plan.choose(sides)
        if not chosen:
            return
        with generated(self.plan, data, **sizes) as orders:
            expected = in_new_process(orders.expected)
            for name in chosen:
                runs = in_new_process(measure, name, sides[name], orders, expected, self.plan.runs)
                peak = self.peaks[name] = max(run.peak_bytes for run in runs)
                cells = map(megabytes, [peak, runs[0].written_bytes * times, runs[0].cache_bytes])
                self.add(name, [run.seconds * times for run in runs], *cells)

    def fits(self, side: str, gigabytes: float) -> None:
        if side in self.peaks:
            self.at_most(f"{side}, peak memory", self.peaks[side] / 1e9, gigabytes, " GB")


def run(plan: Plan) -> list[Bar]:
    report = ApplyReport("apply", plan)
    report.compare(SIDES)
    report.fits("tarn", 1)
    report.within("tarn", "floor", 0.3)
    report.within("tarn-delta", "floor", 0.3)
    report.within("tarn-restarting", "floor", 0.6)
    report.faster("tarn", "spark", 10)
    report.faster("tarn", "duckdb-iceberg", 2)
    report.faster("tarn-delta", "spark-delta", 10)
    report.faster("tarn-delta", "delta-rs", 10)
    return report.bars
