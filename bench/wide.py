"""The wide values benchmark: rows of 100 kB, under a memory limit that a chunk of them exceeds."""

import shutil
import time

import duckdb

from bench.harness import Bar, Plan, Report, check, in_new_process, megabytes, scratch
from bench.orders import literal
from bench.sides import run_tarn

LIMIT_MB = 256
CHECKSUM = "count(*), sum(id * seq), sum(length(body)), sum(md5_number_lower(body) % 1000)"


def documents(rows: int, seq: int) -> str:
    """Each body is 100 kB of hexadecimal digits."""
    parts = f"SELECT string_agg(md5(id || ' {seq} ' || n), '' ORDER BY n) FROM range(3125) p(n)"
    return f"SELECT id, {seq} AS seq, ({parts}) AS body FROM range({rows}) t(id)"


def generate(rows: int, batches: list[str]) -> str:
    """Writes each batch, and returns the checksum of the last, which replaces every row."""
    for seq, batch in enumerate(batches):
        duckdb.execute(f"COPY ({documents(rows, seq + 1)}) TO {batch}")
    return ",".join(map(str, duckdb.sql(f"SELECT {CHECKSUM} FROM {batches[-1]}").fetchall()[0]))


def run(plan: Plan) -> list[Bar]:
    report = Report("wide", "Peak memory")
    flags = ["--memory-limit", f"{LIMIT_MB}MB"]
    with scratch() as folder:
        batches = [literal(folder / f"{seq}.jsonl") for seq in (1, 2)]
        # A child's peak memory starts from that of its parent, which must therefore stay small.
        expected = in_new_process(generate, plan.scaled(2_500), batches)
        script = "".join(f"AUTO CDC INTO t FROM {b} KEYS (id) SEQUENCE BY seq;" for b in batches)
        for name in plan.choose(["iceberg", "delta"]):
            times = []
            peak = 0
            for _ in range(plan.runs):
                start = time.perf_counter()
                _, usage = run_tarn(
                    folder / name, f"SET default_table_format = '{name}'; {script}", flags
                )
                times.append(time.perf_counter() - start)
                peak = max(peak, usage.ru_maxrss * 1024)
                found, _ = run_tarn(folder / name, f"SELECT {CHECKSUM} FROM t", flags)
                check(name, found.splitlines()[-1], expected)
                shutil.rmtree(folder / name)
            report.add(name, times, megabytes(peak))
    # The only target is to finish, and a run that fails stops the benchmark.
    return report.bars
