"""The types that the native module converts values to and from."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple
from uuid import UUID

from tarn.errors import from_state

__all__ = ["UUID", "Decimal", "Interval", "Json", "date", "datetime", "time", "timedelta"]

EPOCH = datetime(1970, 1, 1)
UTC_EPOCH = EPOCH.replace(tzinfo=UTC)


class Interval(NamedTuple):
    """An interval that a timedelta cannot hold, such as an interval with months."""

    months: int
    days: int
    microseconds: int


@dataclass(frozen=True)
class Json:
    """A parameter that is JSON text. A VARIANT column parses a Json, but not a plain str."""

    text: str


def to_supported_type(value: object) -> object:
    """Converts a parameter to a type that the native module supports, or raises."""
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Mapping):
        return dict(value)
    # NumPy's values, except datetime64 and timedelta64, which tolist may turn into bare numbers.
    if hasattr(value, "tolist") and getattr(getattr(value, "dtype", None), "kind", "M") not in "Mm":
        return value.tolist()
    raise from_state("42804", f"A {type(value).__name__} cannot be a parameter")
