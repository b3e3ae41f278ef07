"""The wide values benchmark: rows of 100 kB, under a memory limit that a chunk of them exceeds."""

import shutil
import time

import duckdb

from bench.harness import Bar, Plan, Report, check, megabytes, scratch
from bench.orders import literal
from bench.sides import run_tarn

LIMIT_MB = 256
CHECKSUM = "count(*), sum(id * seq), sum(length(body)), sum(md5_number_lower(body) % 1000)"


def documents(rows: int, seq: int) -> str:
    """Each body is 100 kB of hexadecimal digits, which compress to half."""
    return f"""SELECT id, {seq} AS seq, (SELECT string_agg(md5(id || ' {seq} ' || part), '' ORDER BY part)
               FROM range(3125) parts(part)) AS body FROM range({rows}) t(id)"""


def run(plan: Plan) -> list[Bar]:
    report = Report("wide", "Peak memory")
    flags = ["--memory-limit", f"{LIMIT_MB}MB"]
    with scratch() as folder:
        batches = [literal(folder / f"{seq}.jsonl") for seq in (1, 2)]
        for seq, batch in enumerate(batches, 1):
            duckdb.execute(f"COPY ({documents(plan.scaled(2_500), seq)}) TO {batch}")
        expected = ",".join(
            map(str, duckdb.sql(f"SELECT {CHECKSUM} FROM {batches[1]}").fetchall()[0])
        )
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
