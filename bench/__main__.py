"""Runs the benchmarks on Tarn and its peers, and compares the results with their targets."""

import argparse
from importlib import import_module
from pathlib import Path

from bench.harness import Bar, Plan

WORKLOADS = [
    "apply",
    "keys",
    "sparse",
    "history",
    "sustained",
    "scale",
    "partitions",
    "wide",
    "trickle",
    "tables",
    "growth",
    "changes",
    "views",
    "scan",
    "narrow",
    "plan",
    "variant",
    "csv",
    "start",
    "remote",
    "replicas",
    "mysql",
    "kafka",
]
# A JVM takes longer to start than most quick workloads do to run.
QUICK = Plan(
    size=0.03, skipped=["spark", "duckdb-iceberg", "pyiceberg-upsert", "flink", "debezium"]
)


def print_bars(bars: list[Bar]) -> None:
    print("\n| Workload | Measure | Result | Bar | |\n|---|---|---:|---:|---|")
    for bar in bars:
        goal = f"{'at least' if bar.is_least else 'at most'} {bar.bar:g}{bar.unit}"
        verdict = "met" if bar.margin >= 1 else "**missed**"
        print(f"| {bar.workload} | {bar.what} | {bar.value:.3g}{bar.unit} | {goal} | {verdict} |")


def draw(bars: list[Bar], path: Path) -> None:
    from matplotlib import rcParams
    from matplotlib.figure import Figure

    rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tarn", "font.size": 9})
    figure = Figure(figsize=(9, 1 + len(bars) / 4), layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh(
        [f"{bar.workload}: {bar.what}" for bar in bars],
        [bar.margin - 1 for bar in bars],
        left=1,
        color=["#2a7f62" if bar.margin >= 1 else "#c2502e" for bar in bars],
    )
    axes.bar_label(drawn, [f"{bar.value:.3g}{bar.unit}" for bar in bars], padding=3)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xlabel("Margin over the bar, which is at 1. The label is the result.")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.use_sticky_edges = False
    axes.margins(x=0.15, y=0.01)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("workloads", nargs="*", choices=WORKLOADS, help="all, by default")
    parser.add_argument("--quick", action="store_true", help="small data, and no JVM")
    parser.add_argument("--size", type=float, help="of the data; the bars are set for 1")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--sides", nargs="+", default=[], help="only these")
    parser.add_argument("--chart", type=Path, default=Path("build/performance.svg"))
    flags = parser.parse_args()
    base = QUICK if flags.quick else Plan()
    plan = Plan(flags.size or base.size, flags.runs, flags.sides, base.skipped)
    bars = [
        bar
        for name in flags.workloads or WORKLOADS
        for bar in import_module(f"bench.{name}").run(plan)
    ]
    if bars:
        print_bars(bars)
        draw(bars, flags.chart)
        print(
            f"\nThe chart is {flags.chart}."
            + " The bars are set for a size of 1." * (plan.size != 1)
        )


if __name__ == "__main__":
    main()
