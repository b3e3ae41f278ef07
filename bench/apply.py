"""The apply benchmark: batches of change events into a large table, a commit each."""

import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from bench.harness import Report, generated, in_new_process, parse_flags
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


def main() -> None:
    flags = parse_flags(__doc__, SIDES)
    with generated(flags) as orders:
        expected = in_new_process(orders.expected)
        report = Report("Peak memory", "Written")
        for name in flags.sides:
            runs = in_new_process(measure, name, orders, expected, flags.runs)
            sizes = [max(run.peak_bytes for run in runs), runs[0].written_bytes]
            report.add(name, [run.seconds for run in runs], *(f"{n / 1e6:.0f} MB" for n in sizes))


if __name__ == "__main__":
    main()
