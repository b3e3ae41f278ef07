"""The trickle benchmark: many small commits by a continuous pipeline that maintains its table."""

import json
import os
import shutil
import signal
import statistics
import subprocess
import time

from bench.harness import Bar, Plan, Report, generated, in_new_process, megabytes, timed
from bench.orders import Orders, literal
from bench.sides import Tarn, TarnDelta, high_water_mark

SIDES = {"tarn": Tarn, "tarn-delta": TarnDelta}


def follow(side: Tarn) -> tuple[list[float], int]:
    """Runs the pipeline. Returns the start time and each batch's end time, and the peak memory."""
    file = side.folder / "pipeline.sql"
    file.write_text(
        f"""CREATE FLOW f AS AUTO CDC INTO orders
            FROM STREAM({literal(side.orders.folder / "batch-*")}) WITH ('max_files' = 1)
            KEYS (id) APPLY AS DELETE WHEN op = 'd' SEQUENCE BY seq COLUMNS * EXCEPT (op)"""
    )
    command = [os.environ["TARN"], "-w", str(side.folder), "--log-format", "json"]
    command += ["pipeline", "run", str(file), "--continuous"]
    times = [time.perf_counter()]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            for line in process.stderr or []:
                if json.loads(line).get("event") != "batch":
                    raise RuntimeError(line)
                times.append(time.perf_counter())
                if len(times) > side.orders.batch_count:
                    break
            return times, high_water_mark(process.pid)
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()


def scan(side: Tarn, expected: list[str]) -> float:
    return statistics.median(timed(lambda: side.check(expected)) for _ in range(3))


def measure(name: str, orders: Orders, expected: list[str]) -> list[float]:
    side = SIDES[name](orders, orders.folder.parent / name)
    side.load()
    times, peak_bytes = follow(side)
    tenth = orders.batch_count // 10
    first, last = times[tenth] - times[0], times[-1] - times[-1 - tenth]
    kept = scan(side, expected)
    side.run("OPTIMIZE orders; REORG TABLE orders APPLY (PURGE)")
    compacted = scan(side, expected)
    shutil.rmtree(side.folder)
    whole = times[-1] - times[0]
    return [whole, first, last, last / first, kept, compacted, kept / compacted, peak_bytes]


def run(plan: Plan) -> list[Bar]:
    report = Report("trickle", "First tenth", "Last tenth", "Scan", "Compacted", "Peak memory")
    # Here the size scales the number of commits too.
    with generated(plan, batches=max(plan.scaled(1_000), 10), events=1_000) as orders:
        expected = in_new_process(orders.expected)
        for name in plan.choose(SIDES):
            runs = [measure(name, orders, expected) for _ in range(plan.runs)]
            _, first, last, growth, kept, compacted, wear, peak = map(
                statistics.median, zip(*runs, strict=True)
            )
            cells = [f"{seconds:.2f} s" for seconds in (first, last, kept, compacted)]
            report.add(name, [run[0] for run in runs], *cells, megabytes(peak))
            report.at_most(f"{name}, last tenth over first", growth, 1.5)
            report.at_most(f"{name}, scan over compacted", wear, 1.3)
    return report.bars
