"""Tests that other engines can read a warehouse that was moved and then relocated."""

import shutil

from lakes import Lake
from pyiceberg.catalog.sql import SqlCatalog


def test_spark_and_pyiceberg_read_every_version(spark_session, tmp_path):
    first, second = Lake(tmp_path / "first", {}), tmp_path / "second place"
    for version in (2, 3):
        first(f"""CREATE TABLE t{version} PARTITIONED BY (p)
            TBLPROPERTIES ('format-version' = '{version}')
            AS SELECT range AS id, range % 2 AS p FROM range(6);
            DELETE FROM t{version} WHERE id = 1; ALTER TABLE t{version} CREATE TAG before;
            DELETE FROM t{version} WHERE id IN (2, 3)""")
    first("CREATE TABLE d USING delta AS FROM t2; INSERT OVERWRITE d FROM t3")
    first("VACUUM d RETAIN 0 HOURS")
    shutil.move(first.folder, second)
    Lake(second, {})("RELOCATE WAREHOUSE")

    file = second / "warehouse" / "catalog.db"
    # The catalog's name is stored in its rows, so reusing that name needs a new Spark session.
    session = spark_session.newSession()
    for name, value in {
        "": "org.apache.iceberg.spark.SparkCatalog",
        ".type": "jdbc",
        ".uri": f"jdbc:sqlite:{file}",
        ".jdbc.schema-version": "V1",
        ".warehouse": f"file://{file.parent}",
    }.items():
        session.conf.set(f"spark.sql.catalog.lake{name}", value)
    catalog = SqlCatalog("lake", uri=f"sqlite:///{file}")
    for table in ("t2", "t3"):
        ids = catalog.load_table(f"default.{table}").scan().to_arrow()["id"]
        assert sorted(ids.to_pylist()) == [0, 4, 5]
        query = f"SELECT id FROM lake.default.{table} VERSION AS OF 'before' ORDER BY id"
        assert [row.id for row in session.sql(query).collect()] == [0, 2, 3, 4, 5]
        session.sql(f"DELETE FROM lake.default.{table} WHERE id = 4")
        assert Lake(second, {})(f"SELECT id FROM {table}") == [(0,), (5,)]
    assert session.read.format("delta").load(str(file.parent / "default" / "d")).count() == 3
