"""Runs statements on Spark and in Tarn's Spark dialect, and compares the two outcomes."""

import collections
import contextlib
import math
import os
import re
from dataclasses import dataclass, field
from decimal import Context, Decimal
from unittest import mock

import pyarrow as pa
import tarn
from pyspark.sql import types

# Java's own results for these differ in the last bits between platforms, or with the order of rows.
INEXACT = re.compile(
    r"\b(a?(sin|cos|tan)h?|atan2|cot|sec|csc|exp|expm1|ln|log\w*|pow|power|cbrt|hypot"
    r"|std\w*|var_\w+|variance|covar_\w+|corr)\(",
    re.IGNORECASE,
)


@dataclass
class Answer:
    types: list
    rows: list


@dataclass
class Failure:
    message: str
    is_analysis: bool = False  # Whether Spark rejected the statement without looking at any row.


def plain(value):
    """A value of Spark's or of Arrow's in a form that compares exactly."""
    if isinstance(value, dict):
        # PySpark does not keep the order of a map's entries.
        return {"map": sorted(([plain(k), plain(v)] for k, v in value.items()), key=repr)}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if isinstance(value, Decimal):
        # PySpark pads some small decimals. The scale is compared as part of the type.
        return value.normalize(Context(prec=38))
    return bytes(value) if isinstance(value, bytearray) else value


def from_arrow(scalar):
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if pa.types.is_map(kind):
        entries = ([from_arrow(entry[0]), from_arrow(entry[1])] for entry in scalar.values)
        return {"map": sorted(entries, key=repr)}
    if pa.types.is_struct(kind):
        return [from_arrow(scalar[i]) for i in range(kind.num_fields)]
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return [from_arrow(element) for element in scalar.values]
    if pa.types.is_interval(kind):
        months, days, nanos = scalar.as_py()
        return months + days * 86_400_000_000 + nanos // 1000
    return scalar.value if pa.types.is_temporal(kind) else plain(scalar.as_py())


@contextlib.contextmanager
def raw_times():
    """Has PySpark give times as counts, since Python's years end at 9999."""
    kinds = (types.DateType, types.TimestampType, types.TimestampNTZType, types.DayTimeIntervalType)
    with contextlib.ExitStack() as patches:
        patches.enter_context(mock.patch.dict(os.environ, PYSPARK_YM_INTERVAL_LEGACY="1"))
        for kind in kinds:
            patches.enter_context(mock.patch.object(kind, "fromInternal", lambda _, count: count))
        yield


def ask_spark(session, sql):
    try:
        frame = session.sql(sql)
    except Exception as error:
        return Failure(str(error)[:200], is_analysis=True)
    try:
        with raw_times():
            rows = frame.collect()
    except Exception as error:
        return Failure(str(error)[:200])
    return Answer([f.dataType.simpleString() for f in frame.schema], [plain(row) for row in rows])


def ask_tarn(db, sql):
    try:
        table = pa.table(db.sql(sql))
        names = [f"c{i}" for i in range(table.num_columns)]
        probe = ", ".join(f"typeof(first({name}))" for name in names)
        [kinds] = db.sql(f"SELECT {probe} FROM ({sql}\n) q({', '.join(names)}) WHERE false")
    except tarn.Error as error:
        if error.sqlstate.startswith("XX"):
            raise AssertionError(f"An internal error, in {sql}") from error
        return Failure(str(error)[:200])
    columns = [[from_arrow(scalar) for scalar in column] for column in table.columns]
    return Answer(list(kinds), [list(row) for row in zip(*columns, strict=True)])


def is_same(left, right, tolerance):
    if isinstance(left, float) and isinstance(right, float) and tolerance:
        return repr(left) == repr(right) or math.isclose(left, right, rel_tol=tolerance)
    if isinstance(left, list) and isinstance(right, list):
        pairs = zip(left, right, strict=False)
        return len(left) == len(right) and all(is_same(a, b, tolerance) for a, b in pairs)
    return repr(left) == repr(right)


@dataclass
class Judge:
    """Collects verdicts. A refusal is an error of Tarn's where Spark has an answer."""

    spark: object  # Gives Spark's outcome for a statement.
    db: tarn.Connection
    agreed: list = field(default_factory=list)
    both_failed: int = 0
    refusals: list = field(default_factory=list)
    differences: list = field(default_factory=list)

    def record(self, sql, expected, actual, is_ordered):
        if isinstance(actual, Failure):
            if isinstance(expected, Failure):
                self.both_failed += 1
            else:
                self.refusals.append((sql, actual.message))
            return
        if isinstance(expected, Answer) and expected.types == actual.types:
            arrange = list if is_ordered else lambda rows: sorted(rows, key=repr)
            tolerance = 1e-14 if INEXACT.search(sql) else 0
            if is_same(arrange(expected.rows), arrange(actual.rows), tolerance):
                self.agreed.append(sql)
                return
        self.differences.append(f"{sql}\n   Spark: {expected}\n   Tarn:  {actual}")

    def statement(self, sql):
        expected = self.spark(sql)
        if isinstance(expected, Answer) and any("variant" in kind for kind in expected.types):
            names = [f"c{i}" for i in range(len(expected.types))]
            texts = ", ".join(f"typeof({name}), to_json(array({name}))" for name in names)
            sql = f"SELECT {texts} FROM ({sql}\n) q({', '.join(names)})"
            expected = self.spark(sql)
        is_ordered = re.search(r"ORDER BY [^()]*(\([^()]*\)[^()]*)*$", sql) is not None
        self.record(sql, expected, ask_tarn(self.db, sql), is_ordered)

    def expression(self, expression, ids):
        """Judges an expression on some rows of `samples`: together, or else one by one."""
        sql = f"SELECT id, {expression} FROM samples WHERE id IN ({', '.join(map(str, ids))})"
        expected = self.spark(sql)
        actual = ask_tarn(self.db, sql)
        failures = [outcome for outcome in (expected, actual) if isinstance(outcome, Failure)]
        if len(ids) == 1 or not failures or any(failure.is_analysis for failure in failures):
            self.record(sql, expected, actual, is_ordered=False)
        else:
            for half in (ids[: len(ids) // 2], ids[len(ids) // 2 :]):
                self.expression(expression, half)

    def summary(self):
        reasons = collections.Counter(message[:60] for _, message in self.refusals)
        return (
            f"{len(self.agreed)} agreed, {self.both_failed} failed in both,"
            f" {len(self.refusals)} refused, {len(self.differences)} differed."
            f" The commonest refusals: {reasons.most_common(5)}"
        )
