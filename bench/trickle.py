"""The trickle benchmark: many small commits by a continuous pipeline that maintains its table."""

import shutil
import statistics

from bench.following import first_and_last, follow
from bench.harness import Bar, Plan, Report, generated, in_new_process, megabytes, timed
from bench.orders import Orders
from bench.sides import Tarn, TarnDelta


class ShortHistory(Tarn):
    """Tarn on Iceberg, told to keep a hundred versions however recent the older ones are."""

    def load(self) -> None:
        super().load()
        self.run(
            """ALTER TABLE orders SET TBLPROPERTIES ('pipelines.maxVersions' = '100',
                                                     'pipelines.minVersionAgeInSeconds' = '0')"""
        )


def scan(side: Tarn, expected: list[str]) -> float:
    return statistics.median(timed(lambda: side.check(expected)) for _ in range(3))


def measure(kind: type[Tarn], orders: Orders, expected: list[str]) -> list[float]:
    side = kind(orders, orders.folder.parent / "warehouse")
    side.load()
    # Building the key index would otherwise count against the first tenth.
    saved = side.folder.with_suffix(".loaded")
    shutil.copytree(side.folder, saved)
    side.warm(saved)
    shutil.rmtree(side.folder)
    saved.rename(side.folder)
    progress = follow(side)
    kept = scan(side, expected)
    side.run("OPTIMIZE orders; REORG TABLE orders APPLY (PURGE)")
    compacted = scan(side, expected)
    shutil.rmtree(side.folder)
    return [
        progress.seconds[-1] - progress.seconds[0],
        *first_and_last(progress.seconds),
        kept,
        compacted,
        *first_and_last(progress.written_bytes),
        progress.peak_bytes,
    ]


def compare(
    plan: Plan, sides: dict[str, type[Tarn]], commits: int, events: int, bars: tuple[float, float]
) -> list[Bar]:
    """`bars` limit how much the time and the bytes of a commit grow. 0 sets no limit."""
    columns = ["First tenth", "Last tenth", "Scan", "Compacted", "First written", "Last written"]
    report = Report(f"trickle-{events}", *columns, "Peak memory")
    # Here the size scales the number of commits too.
    with generated(plan, batches=max(plan.scaled(commits), 10), events=events) as orders:
        expected = in_new_process(orders.expected)
        for name in plan.choose(sides):
            runs = [measure(sides[name], orders, expected) for _ in range(plan.runs)]
            _, *figures = map(statistics.median, zip(*runs, strict=True))
            first, last, kept, compacted, first_bytes, last_bytes, _ = figures
            cells = [f"{seconds:.2f} s" for seconds in figures[:4]]
            report.add(name, [run[0] for run in runs], *cells, *map(megabytes, figures[4:]))
            report.at_most(f"{name}, time of last tenth over first", last / first, bars[0])
            if bars[1]:
                growth = last_bytes / first_bytes
                report.at_most(f"{name}, bytes of last tenth over first", growth, bars[1])
            report.at_most(f"{name}, scan over compacted", kept / compacted, 1.3)
    return report.bars


def run(plan: Plan) -> list[Bar]:
    sides = {"tarn": Tarn, "tarn-delta": TarnDelta}
    return compare(plan, sides, 1_000, 1_000, (1.5, 0)) + compare(
        plan, sides | {"tarn-short-history": ShortHistory}, 10_000, 10, (1.3, 1.3)
    )
