"""The apply benchmark with partial and late events, under IGNORE NULL UPDATES."""

import duckdb

from bench.apply import ApplyReport
from bench.harness import Bar, Plan
from bench.orders import SparseOrders, literal
from bench.sides import Floor, Side, Tarn, TarnDelta


class Partial(Tarn):
    """Tarn on Iceberg, under IGNORE NULL UPDATES."""

    clauses = "IGNORE NULL UPDATES"


class PartialCold(Partial):
    """The same with an empty local cache."""

    warming_batches = 0


class PartialDelta(Partial):
    """Tarn on Delta, under IGNORE NULL UPDATES."""

    format = "delta"


class FetchingFloor(Floor):
    """The baseline plus one semi-join that fetches the matched rows, without merging them."""

    def fetch(self, batch: int) -> None:
        duckdb.execute(
            f"CREATE OR REPLACE TEMP TABLE old AS FROM {self._rows()} SEMI JOIN batch USING (id)"
        )

    def check(self, expected: list[str]) -> None:
        """Checks only that the last fetch found the last batch's old keys.

        The table is not expected to be correct.
        """
        missed, fetched = duckdb.execute(
            f"""SELECT count(*), (SELECT count(*) FROM old) FROM {literal(self.orders.batches[-1])}
                ANTI JOIN old USING (id) WHERE op <> 'i'"""
        ).fetchone()
        if missed or not fetched:
            raise RuntimeError(f"The floor fetched {fetched} rows, and missed {missed}")


SIDES: dict[str, type[Side]] = {
    "floor": FetchingFloor,
    "tarn": Partial,
    "tarn-delta": PartialDelta,
    "tarn-cold": PartialCold,
}


def run(plan: Plan) -> list[Bar]:
    report = ApplyReport("sparse", plan)
    report.compare({"whole": Tarn, "whole-delta": TarnDelta})
    report.compare(SIDES, SparseOrders)
    for name, whole in [("tarn", "whole"), ("tarn-delta", "whole-delta")]:
        report.within(name, "floor", 1.25)
        report.within(name, whole, 2)
    return report.bars
