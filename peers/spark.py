"""Spark with Iceberg and Delta, on a Tarn warehouse."""

import os
import sys
from pathlib import Path

from pyspark.sql import SparkSession


def start(warehouse: Path, memory: str = "2g") -> SparkSession:
    """A local session whose default catalog, `lake`, is the warehouse's catalog.db."""
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    warehouse.mkdir(parents=True, exist_ok=True)
    jars = sorted(Path(sys.prefix, "jars").glob("*.jar"))
    settings = {
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": memory,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": str(os.cpu_count()),
        "spark.sql.warehouse.dir": str(warehouse.parent / "spark-warehouse"),
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension,"
        "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": str(os.cpu_count()),
        "spark.databricks.delta.retentionDurationCheck.enabled": "false",
        "spark.sql.defaultCatalog": "lake",
        "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.lake.type": "jdbc",
        "spark.sql.catalog.lake.uri": f"jdbc:sqlite:{warehouse / 'catalog.db'}",
        "spark.sql.catalog.lake.jdbc.schema-version": "V1",
        "spark.sql.catalog.lake.warehouse": f"file://{warehouse}",
        "spark.sql.catalog.lake.cache-enabled": "false",
    }
    return SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
