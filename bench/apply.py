"""The apply benchmark: batches of change events into a large table, a commit each."""

import argparse
import multiprocessing
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench.orders import Orders
from bench.sides import SIDES


@dataclass
class Run:
    seconds: float
    peak_bytes: int
    written_bytes: int


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def restore(saved: Path, folder: Path) -> None:
    """Files are copied over in place, since an engine may hold its catalog open."""
    for path in folder.rglob("*"):
        if path.is_file() and not (saved / path.relative_to(folder)).exists():
            path.unlink()
    shutil.copytree(saved, folder, dirs_exist_ok=True)
    os.sync()


def measure(name: str, orders: Orders, expected: list[str], runs: int) -> list[Run]:
    folder = orders.folder.parent / name
    saved = folder.with_suffix(".loaded")
    folder.mkdir()
    side = SIDES[name](orders, folder)
    side.load()
    shutil.copytree(folder, saved)

    results = []
    for _ in range(side.warm_up_runs + runs):
        restore(saved, folder)
        side.reset_peak()
        start = time.perf_counter()
        side.apply()
        seconds = time.perf_counter() - start
        results.append(Run(seconds, side.peak_bytes(), size_of(folder) - size_of(saved)))
        if (actual := [str(value) for value in side.checksum()]) != expected:
            raise RuntimeError(f"{name} gave {actual}, but the answer is {expected}")
    return results[side.warm_up_runs :]


def in_new_process[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """So that no side's memory counts against another."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args, **kwargs).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--batches", type=int, default=10)
    parser.add_argument("--events", type=int, default=100_000, help="in each batch")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--sides", nargs="+", choices=SIDES, default=list(SIDES))
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="tarn-bench-") as scratch:
        orders = Orders(Path(scratch, "data"), arguments.rows, arguments.batches, arguments.events)
        in_new_process(orders.generate)
        expected = in_new_process(orders.expected)
        print("| Side | Median | Range | Against the first | Peak memory | Written |")
        print("|---|---:|---:|---:|---:|---:|")
        first = None
        for name in arguments.sides:
            runs = in_new_process(measure, name, orders, expected, arguments.runs)
            times = [run.seconds for run in runs]
            median = statistics.median(times)
            first = first or median
            print(
                f"| {name} | {median:.2f} s | {min(times):.2f} to {max(times):.2f} s "
                f"| {median / first:.2f}x | {max(run.peak_bytes for run in runs) / 1e6:.0f} MB "
                f"| {runs[0].written_bytes / 1e6:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
