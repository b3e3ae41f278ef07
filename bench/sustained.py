"""The sustained benchmark: ten million events through a pipeline that maintains its table."""

from bench.apply import ApplyReport
from bench.harness import Bar, Plan
from bench.orders import UuidOrders
from bench.sides import DeltaRs, Floor, Side, Spark, SparkDelta, TarnPipeline

BATCHES = 100
# The peers apply this part of the batches, and their times are scaled. That favours them, since
# their tables grow less.
PEERS_BATCHES = 20


class Pipeline(TarnPipeline):
    """Tarn on Iceberg. The run is long enough to fill the local cache itself."""

    warming_batches = 0


class PipelineDelta(Pipeline):
    """The same on Delta."""

    format = "delta"


class CompactingSpark(Spark):
    """Spark on Iceberg, which compacts the table once, after its batches."""

    def apply(self) -> None:
        super().apply()
        self.spark.sql(f"CALL system.rewrite_data_files('{self.table}')").collect()


class CompactingSparkDelta(SparkDelta):
    """The same on Delta."""

    def apply(self) -> None:
        super().apply()
        self.spark.sql(f"OPTIMIZE {self.table}").collect()


# delta-rs rewrites the table's files in every batch, so it has nothing to compact.
PEERS: dict[str, type[Side]] = {
    "spark": CompactingSpark,
    "spark-delta": CompactingSparkDelta,
    "delta-rs": DeltaRs,
}


def run(plan: Plan) -> list[Bar]:
    report = ApplyReport("sustained", plan)
    report.compare({"tarn": Pipeline, "tarn-delta": PipelineDelta}, batches=BATCHES)
    report.compare({"tarn-uuid": Pipeline}, UuidOrders, batches=BATCHES)
    report.compare({"floor": Floor}, batches=10, times=BATCHES // 10)
    report.compare(PEERS, batches=PEERS_BATCHES, times=BATCHES // PEERS_BATCHES)
    for name in ("tarn", "tarn-delta", "tarn-uuid"):
        report.within(name, "floor", 0.6)
    report.faster("tarn", "spark", 20)
    report.faster("tarn-delta", "spark-delta", 20)
    report.faster("tarn-delta", "delta-rs", 10)
    return report.bars
