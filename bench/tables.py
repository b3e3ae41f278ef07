"""The tables benchmark: one folder of Debezium events for many tables, in a backlog and at rest."""

import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.harness import Bar, Plan, Report, check, megabytes, scratch, timed
from bench.sides import high_water_mark

FORMATS = {"tarn": "iceberg", "tarn-delta": "delta"}
EVENT_FILES = 20
IDLE_SECONDS = (
    120  # Long enough to include the full listings that a large folder gets now and then.
)


def event(number: int, tables: int) -> str:
    """Each table gets every `tables`th event: an insert, and then an update of the same row."""
    table, turn = number % tables, number // tables
    row = {"id": turn // 2, "amount": number, "note": f"order {number}"}
    source = {"connector": "postgresql", "db": "shop", "schema": "public", "table": f"t{table}"}
    change = {"op": "cu"[turn % 2], "before": None, "after": row, "ts_ms": number}
    return json.dumps(change | {"source": source | {"lsn": number + 1}}) + "\n"


class Project:
    """A pipeline with one AUTO CDC flow for each table, and its input."""

    def __init__(self, folder: Path, table_format: str, tables: int, events: int) -> None:
        self.folder = folder
        self.tables = tables
        self.events = events
        (folder / "events").mkdir(parents=True)
        for file in range(EVENT_FILES):
            numbers = range(file * events // EVENT_FILES, (file + 1) * events // EVENT_FILES)
            self.land(f"events/{file:02}.jsonl", "".join(event(n, tables) for n in numbers))
        flows = (
            f"""CREATE FLOW t{table} AS AUTO CDC INTO t{table} FROM STREAM('events')
                WITH ('format' = 'debezium', 'table' = 't{table}') KEYS (id);"""
            for table in range(tables)
        )
        setting = f"SET default_table_format = '{table_format}';"
        (folder / "pipeline.sql").write_text("\n".join([setting, *flows]))

    def land(self, name: str, text: str) -> None:
        (self.folder / "landing").write_text(text)
        (self.folder / "landing").rename(self.folder / name)

    def command(self, *words: str) -> list[str]:
        return [os.environ["TARN"], "-w", str(self.folder / "warehouse"), *words]

    def run_command(self, *words: str) -> list[str]:
        script = str(self.folder / "pipeline.sql")
        return self.command("--log-format", "json", "pipeline", "run", script, *words)

    def run(self) -> None:
        subprocess.run(self.run_command(), check=True, capture_output=True)

    def total(self, part: str) -> int:
        """Adds up the number that the query `part` gives for each table, which it names as {}."""
        parts = " UNION ALL ".join(part.format(f"t{table}") for table in range(self.tables))
        command = self.command("--format", "csv", "-c", f"SELECT sum(n) FROM ({parts}) AS parts(n)")
        return int(subprocess.check_output(command, text=True).split()[-1])

    def check(self) -> None:
        last = {(n % self.tables, n // self.tables // 2): n for n in range(self.events)}
        check("the pipeline", self.total("SELECT sum(amount) FROM {}"), sum(last.values()))

    def versions(self) -> int:
        return self.total("SELECT count(*) FROM {}.snapshots")

    def files(self) -> set[Path]:
        return {path for path in (self.folder / "warehouse").rglob("*") if path.is_file()}

    def state_bytes(self, table: str) -> int:
        """The size of the table's newest flow state, with the files that it names."""
        [folder] = self.folder.glob(f"warehouse/default/{table}/_tarn")
        states = {path: json.loads(path.read_text()) for path in folder.glob("state-*.json")}
        newest = max(states, key=lambda path: states[path]["commit"])
        named = [folder / name for name in states[newest]["pipeline-files"]]
        return sum(path.stat().st_size for path in [newest, *named])

    @contextmanager
    def running(self) -> Iterator[subprocess.Popen[str]]:
        command = self.run_command("--continuous")
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.send_signal(signal.SIGINT)
                process.communicate()


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def backlog(folder: Path, table_format: str, tables: int, events: int) -> float:
    """Times a first run, which also creates the tables."""
    project = Project(folder, table_format, tables, events)
    os.sync()
    seconds = timed(project.run)
    project.check()
    return seconds


def one_event(project: Project) -> tuple[float, int, int]:
    """Returns the time that a run takes for one more event, and its new commits and files."""
    versions, files = project.versions(), project.files()
    project.land(f"events/more-{project.events}.jsonl", event(project.events, project.tables))
    project.events += 1
    seconds = timed(project.run)
    project.check()
    return seconds, project.versions() - versions, len(project.files() - files)


def add_clicks(project: Project, count: int) -> None:
    """Adds a flow that has read a folder of `count` files."""
    (project.folder / "clicks").mkdir()
    for number in range(count):
        (project.folder / f"clicks/{number:06}.jsonl").write_text(f'{{"n": {number}}}\n')
    with (project.folder / "pipeline.sql").open("a") as script:
        script.write("CREATE STREAMING TABLE clicks AS FROM STREAM('clicks');")
    project.run()


def idle(project: Project, seconds: float) -> tuple[float, int]:
    """Returns the share of a core that a run with nothing to do takes, and its peak memory."""
    with project.running() as process:
        # This event's batch shows that the run has started.
        project.land("events/last.jsonl", event(project.events, project.tables))
        project.events += 1
        check("the run", json.loads(next(iter(process.stderr or [])))["event"], "batch")
        time.sleep(seconds / 20)
        before = cpu_seconds(process.pid)
        time.sleep(seconds)
        return (cpu_seconds(process.pid) - before) / seconds, high_water_mark(process.pid)


def forget(project: Project, count: int) -> tuple[int, int]:
    """Returns the size of the flow's state before its files are removed, and one batch after."""
    before = project.state_bytes("clicks")
    for path in (project.folder / "clicks").iterdir():
        path.unlink()
    project.land("clicks/next.jsonl", '{"n": -1}\n')
    project.run()
    query = project.command("--format", "csv", "-c", "SELECT count(*) FROM clicks")
    check("clicks", int(subprocess.check_output(query, text=True).split()[-1]), count + 1)
    return before, project.state_bytes("clicks")


def run(plan: Plan) -> list[Bar]:
    tables, events, files = max(plan.scaled(200), 2), plan.scaled(20_000), plan.scaled(100_000)
    report = Report("tables", "Also")
    for name in plan.choose(FORMATS):
        with scratch() as folder:
            times: dict[int, list[float]] = {1: [], tables: []}
            for number in range(plan.runs):
                for count, runs in times.items():
                    runs.append(backlog(folder / f"{count}-{number}", FORMATS[name], count, events))
            report.add(f"{name}, one table", times[1], "")
            report.add(f"{name}, {tables} tables", times[tables], "")
            report.within(f"{name}, {tables} tables", f"{name}, one table", 10)

            project = Project(folder / "project", FORMATS[name], tables, events)
            project.run()
            seconds, commits, made = zip(
                *(one_event(project) for _ in range(plan.runs)), strict=True
            )
            report.add(
                f"{name}, one event", list(seconds), f"{max(commits)} commit, {max(made)} files"
            )
            report.at_most(f"{name}, commits for one event", max(commits), 1, "")

            add_clicks(project, files)
            share, peak_bytes = idle(project, max(IDLE_SECONDS * plan.size, 5))
            before, after = forget(project, files)
            print(f"| {name}, idle | | | {share:.2%} of a core, {megabytes(peak_bytes)} |")
            print(
                f"| {name}, state | | | {before:,} bytes, and {after:,} once the files are gone |"
            )
            report.at_most(f"{name}, idle", max(100 * share, 0.01), 2, "%")
    return report.bars
