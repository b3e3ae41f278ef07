"""The apply benchmark with other kinds of key, in large batches and in small ones."""

from bench.apply import ApplyReport
from bench.harness import Bar, Plan
from bench.orders import Orders, PairOrders, TextOrders, UuidOrders
from bench.sides import Tarn, TarnCold

KEYS = {"integer": Orders, "uuid": UuidOrders, "text": TextOrders, "pair": PairOrders}


def run(plan: Plan) -> list[Bar]:
    report = ApplyReport("keys", plan)
    for name, data in KEYS.items():
        report.compare({name: Tarn, f"{name}-cold": TarnCold}, data)
    for name, data in KEYS.items():
        report.compare({f"{name}-small": Tarn}, data, batches=100, events=100)
    for name in list(KEYS)[1:]:
        report.within(name, "integer", 1.3)
        report.within(f"{name}-small", "integer-small", 1.3)
    return report.bars
