"""What every benchmark shares: its options, its processes and its report.

A "side" is one engine or configuration in a comparison. A "bar" is a target for a result.
"""

import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from bench.orders import Orders


@dataclass(frozen=True)
class Plan:
    """The options of a benchmark run. `size` scales the data, and the bars assume a size of 1."""

    size: float = 1
    runs: int = 3
    sides: list[str] = field(default_factory=list)  # empty means all
    skipped: list[str] = field(default_factory=list)

    def scaled(self, count: int) -> int:
        return max(round(count * self.size), 1)

    def choose(self, sides: Iterable[str]) -> list[str]:
        return [
            side
            for side in sides
            if side in (self.sides or [side]) and not side.startswith(tuple(self.skipped))
        ]


@dataclass(frozen=True)
class Bar:
    """A measured ratio or size (`value`), and the target that it should meet (`bar`)."""

    workload: str
    what: str
    value: float
    bar: float
    is_least: bool  # whether `bar` is a minimum rather than a maximum
    unit: str = "x"

    @property
    def margin(self) -> float:
        """At least 1 if the bar is met."""
        return self.value / self.bar if self.is_least else self.bar / self.value


def new_process() -> ProcessPoolExecutor:
    """A fresh process, so that one side's memory does not count against another."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def in_new_process[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    with new_process() as pool:
        return pool.submit(function, *args, **kwargs).result()


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def check(side: str, found: object, expected: object) -> None:
    if found != expected:
        raise RuntimeError(f"{side} gave {found}, but the answer is {expected}")


def megabytes(count: float) -> str:
    return f"{count / 1e6:,.0f} MB"


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tarn-bench-") as folder:
        yield Path(folder)


@contextmanager
def generated(
    plan: Plan,
    kind: type[Orders] = Orders,
    *,
    rows: int = 10_000_000,
    batches: int = 10,
    events: int = 100_000,
) -> Iterator[Orders]:
    with scratch() as folder:
        orders = kind(folder / "data", plan.scaled(rows), batches, plan.scaled(events))
        in_new_process(orders.generate)
        yield orders


class Report:
    """Prints a Markdown table with a row for each side, and collects the bars for those sides."""

    def __init__(self, workload: str, *more_columns: str) -> None:
        self.workload = workload
        self.medians: dict[str, float] = {}
        self.bars: list[Bar] = []
        columns = [workload, "Median", "Range", *more_columns]
        print(f"\n| {' | '.join(columns)} |\n|---|{'---:|' * (len(columns) - 1)}")

    def add(self, side: str, times: list[float], *more_cells: str) -> None:
        median = self.medians[side] = statistics.median(times)
        digits = 2 if median >= 1 else 4 if median < 0.1 else 3
        spread = f"{min(times):.{digits}f} to {max(times):.{digits}f} s"
        cells = [side, f"{median:.{digits}f} s", spread, *more_cells]
        print(f"| {' | '.join(cells)} |", flush=True)

    def faster(self, side: str, peer: str, bar: float) -> None:
        if {side, peer} <= self.medians.keys():
            ratio = self.medians[peer] / self.medians[side]
            self.bars.append(Bar(self.workload, f"{side}, faster than {peer}", ratio, bar, True))

    def within(self, side: str, floor: str, bar: float) -> None:
        if {side, floor} <= self.medians.keys():
            self.at_most(
                f"{side}, time over {floor}", self.medians[side] / self.medians[floor], bar
            )

    def at_most(self, what: str, value: float, bar: float, unit: str = "x") -> None:
        self.bars.append(Bar(self.workload, what, value, bar, False, unit))
