"""Tests ancient dates and timestamps, which Spark can store in either of two calendars."""

import json
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pyspark
import pytest

FIRST_SECOND_OF_1900 = -2_208_988_800
ROWS = """SELECT /*+ COALESCE(1) */ id, date(text) AS d, timestamp(text) AS t,
            array(struct(date(text) AS d)) AS l, CAST(text AS TIMESTAMP_NTZ) AS ntz
          FROM VALUES (1, '0001-01-01 00:00:00'), (2, '1500-06-15 12:00:00'),
            (3, '1582-10-04 23:59:59'), (4, '1850-01-01 00:00:00'), (5, '2020-01-01 00:00:00')
            AS v(id, text)"""
IN_SPARK = "id, string(d), unix_micros(t), string(l[0].d), string(ntz)"
IN_TARN = "id, d::STRING, epoch_us(t), l[1].d::STRING, ntz::STRING"


@pytest.fixture
def settings(spark_session):
    """Sets Spark's settings until the test ends."""
    before = {}

    def change(values):
        for key, value in values.items():
            before.setdefault(key, spark_session.conf.get(key))
            spark_session.conf.set(key, value)

    yield change
    for key, value in before.items():
        spark_session.conf.set(key, value)


def rebase_modes(direction, mode):
    kinds = ("datetime", "int96")
    return {f"spark.sql.parquet.{kind}RebaseModeIn{direction}": mode for kind in kinds}


@pytest.mark.parametrize("stored", ["INT96", "TIMESTAMP_MICROS", "TIMESTAMP_MILLIS"])
def test_both_read_a_legacy_table_and_its_rewrite(tarn, delta_spark, settings, tmp_path, stored):
    table = f"delta.`{tmp_path}`"
    settings(rebase_modes("Write", "LEGACY"))
    settings({"spark.sql.session.timeZone": "America/Los_Angeles"})
    settings({"spark.sql.parquet.outputTimestampType": stored})
    delta_spark(
        f"""CREATE TABLE {table} USING delta
            TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true') AS {ROWS}"""
    )
    delta_spark(f"UPDATE {table} SET id = 0 WHERE id = 1")
    rows = delta_spark(f"SELECT {IN_SPARK} FROM {table}")
    assert tarn(f"SELECT {IN_TARN} FROM {table}") == rows
    assert tarn(f"SELECT id FROM {table} WHERE d = '1500-06-15'") == [(2,)]
    assert tarn(f"SELECT {IN_TARN} FROM CHANGES('{tmp_path}', 1) WHERE id = 0") == rows[:1]

    # Spark 3 reads in this mode by default.
    settings(rebase_modes("Read", "EXCEPTION"))
    tarn(f"UPDATE {table} SET id = id")
    assert delta_spark(f"SELECT {IN_SPARK} FROM {table}") == rows


def test_every_zone_is_rebased_as_sparks_own_tables_say_or_refused(tarn, tmp_path):
    jar = next((Path(pyspark.__file__).parent / "jars").glob("spark-sql-api_*.jar"))
    with zipfile.ZipFile(jar) as archive:
        zones = json.loads(archive.read("julian-gregorian-rebase-micros.json"))
    source = Path(__file__).parents[2] / "src/engine/duck/io/rebase.cc"
    revised = source.read_text().split('kRevisedZones = R"(')[1].split(')"')[0].split()

    for number, zone in enumerate(zones):
        steps = list(zip(zone["switches"], zone["diffs"], strict=True))
        seconds = [switch + step for switch, _ in steps for step in (-1, 0, 86_400)][2:]
        seconds.append(FIRST_SECOND_OF_1900 - 1)
        rebased = [s + [diff for switch, diff in steps if switch <= s][-1] for s in seconds]
        keys = {"org.apache.spark.version": "2.4.8", "org.apache.spark.timeZone": zone["tz"]}
        stored = pa.array([s * 1000 for s in seconds], pa.timestamp("ms", "UTC"))
        rows = pa.table({"zone": [zone["tz"]] * len(seconds), "t": stored, "rebased": rebased})
        kind = "revised" if zone["tz"] in revised else "same"
        pq.write_table(rows.replace_schema_metadata(keys), tmp_path / f"{kind}{number}.parquet")

    files = f"'{tmp_path}/same*.parquet'"
    assert tarn(f"SELECT DISTINCT zone FROM {files} WHERE epoch(t) <> rebased") == []
    assert tarn(f"SELECT count(DISTINCT zone) > 500 FROM {files}") == [(True,)]
    with pytest.raises(RuntimeError, match="cannot be rebased exactly"):
        tarn(f"FROM '{tmp_path}/revised*.parquet'")
