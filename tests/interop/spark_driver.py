"""A Spark job such as a user would write, which test_cluster.py runs on its warehouse."""

import datetime as dt
import sqlite3  # noqa: F401 (it must load the C++ runtime before pyarrow loads an older one)
from decimal import Decimal

import pytest
import tarn
import tarn.spark
from pyspark.sql import SparkSession

spark = SparkSession.builder.config("spark.sql.session.timeZone", "UTC").getOrCreate()
tarn.spark.register(spark)
db = tarn.connect()


def check(frame, query):
    assert sorted(map(tuple, frame.collect()), key=repr) == sorted(db.sql(query), key=repr) != []


latest = spark.read.format("tarn").option("tasks", 3).load("latest")
assert latest.rdd.getNumPartitions() == 3
check(latest.select("id", "part", "v"), "SELECT id, part, v FROM latest")
feed = "SELECT id, v, _change_type, _change_ordinal FROM CHANGES(latest) WHERE part = 1"
check(spark.read.format("tarn").load(query=feed, tasks=2), feed)

db.sql("""CREATE TABLE kinds AS SELECT 1.50::DECIMAL(5, 2) AS d, DATE '2026-01-02' AS day,
    TIMESTAMP '2026-01-02 03:04:05' AS plain, TIMESTAMPTZ '2026-01-02 03:04:05+01' AS zoned,
    TIME '01:02:03' AS time, [{'a': 1}] AS list, MAP {'k': 'v'} AS map, {'n': 1}::VARIANT AS doc""")
[row] = spark.read.format("tarn").load("kinds").collect()
assert row.asDict(recursive=True) == {
    "d": Decimal("1.50"),
    "day": dt.date(2026, 1, 2),
    "plain": dt.datetime(2026, 1, 2, 3, 4, 5),
    "zoned": dt.datetime(2026, 1, 2, 2, 4, 5),
    "time": "01:02:03.000000",
    "list": [{"a": 1}],
    "map": {"k": "v"},
    "doc": '{"n":1}',
}
with pytest.raises(Exception, match="To be split into tasks"):
    spark.read.format("tarn").load(query="SELECT count(*) FROM latest")

before = sorted(db.sql("SELECT id, part, v FROM latest"))
db.use(tarn.spark.Executors(spark))
db.sql("OPTIMIZE latest")
assert sorted(db.sql("SELECT id, part, v FROM latest")) == before
assert db.sql("SELECT count(DISTINCT _file) FROM latest").fetchall() == [(3,)]
spark.stop()
