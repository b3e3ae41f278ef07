"""The history benchmark: SCD type 2, on many keys, on a few busy keys, and on one."""

import statistics
import time
from shutil import rmtree

from bench.apply import ApplyReport
from bench.following import first_and_last, follow
from bench.harness import Bar, Plan, Report, check, generated, in_new_process, megabytes, scratch
from bench.orders import HistoryOrders
from bench.sides import Tarn, TarnDelta, run_tarn

LIMIT_MB = 256


class History(Tarn):
    """Tarn on Iceberg, keeping a type 2 table."""

    stored_as = "STORED AS SCD TYPE 2"


class HistoryDelta(History):
    """The same on Delta."""

    format = "delta"


class HistoryCold(History):
    """The same on Iceberg, with an empty local cache."""

    warming_batches = 0


class BusyOrders(HistoryOrders):
    """Every event is an update of one of the table's few keys."""

    def events(self, batch: int) -> str:
        key = f"(hash(seq, 'key') % {self.rows})::BIGINT"
        return f"SELECT * REPLACE ({key} AS id, 'u' AS op) FROM ({super().events(batch)})"


def many_keys(plan: Plan) -> list[Bar]:
    report = ApplyReport("history", plan)
    report.compare({"type-1": Tarn, "type-1-delta": TarnDelta})
    sides = {"tarn": History, "tarn-delta": HistoryDelta, "tarn-cold": HistoryCold}
    report.compare(sides, HistoryOrders)
    report.within("tarn", "type-1", 4)
    report.within("tarn-delta", "type-1-delta", 4)
    return report.bars


def busy_keys(plan: Plan) -> list[Bar]:
    report = Report("history-busy", "First tenth", "Last tenth")
    sides = {"tarn": History, "tarn-delta": HistoryDelta}
    with generated(plan, BusyOrders, rows=1_000, batches=120, events=10_000) as orders:
        expected = in_new_process(orders.expected)
        for name in plan.choose(sides):
            runs = []
            for _ in range(plan.runs):
                side = sides[name](orders, orders.folder.parent / name)
                side.load()
                runs.append(follow(side).seconds)
                side.check(expected)
                rmtree(side.folder)
            first, last = map(statistics.median, zip(*map(first_and_last, runs), strict=True))
            report.add(name, [run[-1] - run[0] for run in runs], f"{first:.3f} s", f"{last:.3f} s")
            report.at_most(f"{name}, last tenth over first", last / first, 1.3)
    return report.bars


def one_key(plan: Plan) -> list[Bar]:
    report = Report("history-one-key", "Peak memory")
    versions = plan.scaled(1_000_000)
    flags = ["--memory-limit", f"{LIMIT_MB}MB"]

    def statement(sequences: str) -> str:
        return f"""AUTO CDC INTO t FROM (SELECT 1 AS id, md5(seq::VARCHAR) AS note, seq
                   FROM {sequences} r(seq)) KEYS (id) SEQUENCE BY seq STORED AS SCD TYPE 2"""

    # The stored sequences are even, so an odd one lies between two versions.
    for name, first in [("newest", 2 * versions), ("late", versions // 2 * 2 + 1)]:
        with scratch() as folder:
            run_tarn(folder, statement(f"range(0, {2 * versions}, 2)"), flags)
            sent = [first + 2 * i for i in range(plan.runs)]
            times = []
            peak = 0
            for seq in sent:
                start = time.perf_counter()
                usage = run_tarn(folder, statement(f"(SELECT {seq}::BIGINT)"), flags)[1]
                times.append(time.perf_counter() - start)
                peak = max(peak, usage.ru_maxrss * 1024)
            # Each version but the first starts where another ends.
            total = versions * (versions - 1) + sum(sent)
            found, _ = run_tarn(folder, "SELECT count(*), sum(__START_AT), sum(__END_AT) FROM t")
            check(name, found.splitlines()[-1], f"{versions + len(sent)},{total},{total}")
        report.add(name, times, megabytes(peak))
        # A late event fills the limit with rows that spill, and the program itself comes on top.
        if name == "newest":
            report.at_most(f"{name}, peak memory", peak / 1e6, LIMIT_MB, " MB")
    return report.bars


def run(plan: Plan) -> list[Bar]:
    return many_keys(plan) + busy_keys(plan) + one_key(plan)
