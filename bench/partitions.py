"""The partitions benchmark: small batches whose rows are scattered over a thousand days."""

from functools import partial

from bench.apply import ApplyReport
from bench.harness import Bar, Plan, Report, generated, in_new_process, timed
from bench.orders import Orders, literal
from bench.sides import Tarn, TarnPipeline

DAYS = 1_000
BATCHES = 40


class DatedOrders(Orders):
    """Each order has the day on which it was made, so older keys are in older partitions."""

    def keyed(self, query: str) -> str:
        day = f"DATE '2023-01-01' + least(id * {DAYS} // {self.rows}, {DAYS - 1})::INT"
        return f"SELECT *, {day} AS day FROM ({query})"


class Partitioned(TarnPipeline):
    """A pipeline into an Iceberg table with a partition for each day."""

    def load(self) -> None:
        self.run(
            f"""CREATE TABLE orders (PRIMARY KEY (id)) USING {self.format} PARTITIONED BY (day)
                AS FROM {literal(self.orders.base)} LIMIT 0"""
        )
        super().load()


class PartitionedDelta(Partitioned):
    """The same on Delta."""

    format = "delta"


class PlainDelta(TarnPipeline):
    """A pipeline into a Delta table without partitions."""

    format = "delta"


SIDES: dict[str, type[Tarn]] = {
    "plain": TarnPipeline,
    "tarn": Partitioned,
    "plain-delta": PlainDelta,
    "tarn-delta": PartitionedDelta,
}


def scans(plan: Plan) -> Report:
    """Times a scan of every column, on the table that the batches leave."""
    report = Report("partitions-scan")
    with generated(plan, DatedOrders, batches=BATCHES, events=1_000) as orders:
        expected = in_new_process(orders.expected)
        for name in plan.choose(SIDES):
            side = SIDES[name](orders, orders.folder.parent / name)
            side.load()
            side.apply()
            report.add(name, [timed(partial(side.check, expected)) for _ in range(plan.runs)])
    return report


def run(plan: Plan) -> list[Bar]:
    batches = ApplyReport("partitions", plan)
    batches.compare(SIDES, DatedOrders, batches=BATCHES, events=1_000)
    scanned = scans(plan)
    for name, plain in [("tarn", "plain"), ("tarn-delta", "plain-delta")]:
        batches.within(name, plain, 8)
        scanned.within(name, plain, 2)
    return batches.bars + scanned.bars
