"""The apply benchmark in bounded memory: on ten times the rows, and with one very large batch."""

from bench.apply import measure
from bench.harness import Bar, Plan, Report, generated, in_new_process, megabytes
from bench.sides import Tarn


class Bounded(Tarn):
    """Tarn with a memory limit of 1 GB."""

    flags = ("--memory-limit", "1GB")


SIZES = {
    "10m-rows": {},
    "100m-rows": {"rows": 100_000_000},
    "20m-events": {"batches": 1, "events": 20_000_000},
}


def run(plan: Plan) -> list[Bar]:
    report = Report("apply-scale", "Peak memory", "Written")
    for name in plan.choose(SIZES):
        with generated(plan, **SIZES[name]) as orders:  # type: ignore[arg-type]
            expected = in_new_process(orders.expected)
            runs = in_new_process(measure, name, Bounded, orders, expected, plan.runs)
        peak = max(run.peak_bytes for run in runs)
        report.add(
            name, [run.seconds for run in runs], megabytes(peak), megabytes(runs[0].written_bytes)
        )
        if name != "10m-rows":
            report.at_most(f"{name}, peak memory", peak / 1e9, 1.5, " GB")
    report.within("100m-rows", "10m-rows", 4)
    return report.bars
