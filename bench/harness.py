"""What every benchmark shares: its flags, its data and its processes."""

import argparse
import multiprocessing
import statistics
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from bench.orders import Orders


def in_new_process[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """So that no side's memory counts against another."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args, **kwargs).result()


def parse_flags(description: str | None, sides: Iterable[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--batches", type=int, default=10)
    parser.add_argument("--events", type=int, default=100_000, help="in each batch")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--sides", nargs="+", choices=list(sides), default=list(sides))
    return parser.parse_args()


@contextmanager
def generated(flags: argparse.Namespace) -> Iterator[Orders]:
    with tempfile.TemporaryDirectory(prefix="tarn-bench-") as scratch:
        orders = Orders(Path(scratch, "data"), flags.rows, flags.batches, flags.events)
        in_new_process(orders.generate)
        yield orders


class Report:
    """A Markdown table with a line for each side."""

    def __init__(self, *more_columns: str) -> None:
        self.first: float | None = None
        columns = ["Median", "Range", "Against the first", *more_columns]
        print(f"| Side | {' | '.join(columns)} |\n|---|{'---:|' * len(columns)}")

    def add(self, side: str, times: list[float], *more_cells: str) -> None:
        median = statistics.median(times)
        self.first = self.first or median
        spread = f"{min(times):.2f} to {max(times):.2f} s"
        cells = [side, f"{median:.2f} s", spread, f"{median / self.first:.2f}x", *more_cells]
        print(f"| {' | '.join(cells)} |", flush=True)
