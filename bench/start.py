"""The start benchmark: the time from a new process to the first row of a small table."""

import os
import subprocess
import sysconfig
from pathlib import Path

from bench.harness import Bar, Plan, Report, check, scratch, timed
from bench.sides import run_tarn

QUERY = "SELECT id FROM t WHERE id = 7"
CREATE = "CREATE TABLE t {} AS SELECT range AS id FROM range(1000)"


def run(plan: Plan) -> list[Bar]:
    duckdb = Path(sysconfig.get_path("purelib"), "duckdb_cli", "duckdb")
    duckdb.chmod(0o755)
    report = Report("start")
    with scratch() as folder:
        subprocess.run([duckdb, folder / "t.db", "-c", CREATE.format("")], check=True)
        commands: dict[str, list[str | Path]] = {"duckdb": [duckdb, "-csv", folder / "t.db"]}
        for name, using in [("tarn", "USING iceberg"), ("tarn-delta", "USING delta")]:
            run_tarn(folder / name, CREATE.format(using))
            commands[name] = [os.environ["TARN"], "--format", "csv", "-w", folder / name]

        def ask(name: str) -> None:
            check(
                name, subprocess.check_output([*commands[name], "-c", QUERY]).split(), [b"id", b"7"]
            )

        times: dict[str, list[float]] = {name: [] for name in plan.choose(commands)}
        for _ in range(10 * plan.runs):
            for name, taken in times.items():
                taken.append(timed(lambda: ask(name)))  # noqa: B023
    for name, taken in times.items():
        report.add(name, taken)
    for name in ("tarn", "tarn-delta"):
        report.within(name, "duckdb", 2)
    return report.bars
