"""Tests what the Spark dialect reads, and that the manual lists its functions."""

import collections
import re
from pathlib import Path

import pytest
import tarn

GUIDE = Path(__file__).parents[2] / "docs/guides/migrating-from-spark.md"


def test_the_manual_lists_the_functions_of_the_table(tmp_path):
    topics = collections.defaultdict(list)
    with tarn.connect(tmp_path) as db:
        for name, topic in db.sql("SHOW SPARK FUNCTIONS"):
            topics[topic].append(f"`{name}`")
    rows = [f"| {topic} | {', '.join(names)} |" for topic, names in sorted(topics.items())]
    table = "\n".join(["| Topic | Functions |", "|---|---|", *rows])
    assert f"\n{table}\n\n" in GUIDE.read_text(), f"The guide should have:\n{table}"


@pytest.fixture(scope="module", params=["iceberg", "delta"])
def monthly(request, tmp_path_factory):
    """A table with one file for each of four months, which each have one row."""
    with tarn.connect(tmp_path_factory.mktemp("monthly"), dialect="spark") as db:
        db.sql("SET TimeZone = 'Europe/Paris'")
        db.sql(f"CREATE TABLE t (day DATE, ts TIMESTAMP, code STRING) USING {request.param}")
        for day in ["2023-11-15", "2024-01-15", "2024-02-15", "2025-03-15"]:
            db.sql("INSERT INTO t SELECT date(d), timestamp(d), d FROM (SELECT ? AS d)", [day])
        yield db


@pytest.mark.parametrize(
    ("condition", "count"),
    [
        ("day >= date_sub('2024-02-20', 7)", 2),
        ("day = to_date('15/01/2024', 'dd/MM/yyyy')", 1),
        ("year(day) = 2024", 2),
        ("2024 < year(ts)", 1),
        ("to_date(ts) = '2024-01-15'", 1),
        ("date_trunc('MONTH', ts) <= '2024-01-01'", 2),
        ("trunc(day, 'MM') = '2024-02-01'", 1),
        ("day < timestamp('2024-01-01') + INTERVAL 1 DAY", 1),
        ("unix_timestamp(ts) > 1735689600", 1),
        ("add_months(day, 1) BETWEEN '2024-02-01' AND '2024-02-29'", 1),
        ("code LIKE '2024%'", 2),
        ("startswith(code, '2023')", 1),
        ("substring(code, 1, 4) = '2025'", 1),
    ],
)
def test_a_filter_reads_only_the_files_that_match(monthly, condition, count):
    query = f"SELECT code FROM t WHERE {condition}"
    assert len(monthly.sql(query).fetchall()) == count
    plan = str(monthly.sql(f"EXPLAIN ANALYZE {query}").fetchall())
    assert re.search(r"Files Read: (\d+)", plan)[1] == str(count)
