"""Query and change Iceberg and Delta tables, and run pipelines, inside this Python process.

>>> import tarn
>>> tarn.connect("warehouse").sql("SELECT ? + 1", [1]).fetchall()
[(2,)]
"""

from tarn import _native
from tarn._values import Interval, Json
from tarn.connection import Connection, connect
from tarn.dbapi import (
    BINARY,
    DATETIME,
    NUMBER,
    ROWID,
    STRING,
    Binary,
    Cursor,
    Date,
    DateFromTicks,
    Time,
    TimeFromTicks,
    Timestamp,
    TimestampFromTicks,
    apilevel,
    paramstyle,
    threadsafety,
)
from tarn.errors import (
    DatabaseError,
    DataError,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
    Warning,
)
from tarn.pipeline import FlowPlan, FlowReport, Pipeline, ViewRefresh
from tarn.result import Column, Result
from tarn.workers import Workers

__version__ = _native.version

__all__ = [
    "BINARY",
    "DATETIME",
    "NUMBER",
    "ROWID",
    "STRING",
    "Binary",
    "Column",
    "Connection",
    "Cursor",
    "DataError",
    "DatabaseError",
    "Date",
    "DateFromTicks",
    "Error",
    "FlowPlan",
    "FlowReport",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "Interval",
    "Json",
    "NotSupportedError",
    "OperationalError",
    "Pipeline",
    "ProgrammingError",
    "Result",
    "Time",
    "TimeFromTicks",
    "Timestamp",
    "TimestampFromTicks",
    "ViewRefresh",
    "Warning",
    "Workers",
    "apilevel",
    "connect",
    "paramstyle",
    "threadsafety",
]
