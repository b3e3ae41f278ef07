"""The apply benchmark in bounded memory: on ten times the rows, and with one very large batch."""

from bench.apply import ApplyReport
from bench.harness import Bar, Plan
from bench.sides import Floor, Tarn


class Bounded(Tarn):
    """Tarn with a memory limit of 1 GB."""

    flags = ("--memory-limit", "1GB")


class BoundedCold(Bounded):
    """The same with an empty local cache, which one batch does not fill."""

    warming_batches = 0


def run(plan: Plan) -> list[Bar]:
    report = ApplyReport("scale", plan)
    report.compare({"floor": Floor, "10m-rows": Bounded})
    report.compare({"100m-rows": Bounded}, rows=100_000_000)
    report.compare({"20m-events": BoundedCold}, batches=1, events=20_000_000)
    report.fits("100m-rows", 1.5)
    report.fits("20m-events", 1.5)
    report.within("100m-rows", "10m-rows", 1.3)
    report.within("20m-events", "floor", 4)
    return report.bars
