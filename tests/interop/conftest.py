"""The servers, the Spark session and the warehouse that the interop tests share."""

import json
import os
import sqlite3  # noqa: F401 (it must load the C++ runtime before pyarrow loads an older one)
import subprocess
from contextlib import ExitStack
from decimal import Decimal
from functools import cache

import pytest
from kafka_replicas import TopicReplica
from mysql_replicas import MysqlReplica
from replicas import Replica

from peers import spark as spark_peer
from peers.kafka import Kafka, Registry
from peers.minio import Minio
from peers.mysql import MARIADB, MYSQL, Mysql
from peers.postgres import Postgres
from peers.rest import Rest

# On tables of a few rows, Spark spends most of its time on compiling. Benchmarks use its defaults.
QUICK_ON_SMALL_TABLES = {
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    " -XX:ReservedCodeCacheSize=256m",
    "spark.sql.codegen.wholeStage": "false",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps each file's tests in one process, and in the same one all the files that use Spark."""
    with_spark = {item.path for item in items if "spark_session" in item.fixturenames}
    for item in items:
        group = "spark" if item.path in with_spark else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture(scope="session")
def minio():
    with Minio() as server:
        yield server


@pytest.fixture(scope="session")
def rest(minio):
    with Rest(minio) as server:
        yield server


@pytest.fixture(scope="session")
def source_server(tmp_path_factory):
    settings = {"max_prepared_transactions": 4, "wal_writer_delay": "10ms"}
    with Postgres(tmp_path_factory.mktemp("source") / "data", settings) as server:
        yield server


@pytest.fixture
def own_server(tmp_path):
    """A PostgreSQL server for a test that stops it, or changes its settings."""
    with Postgres(tmp_path / "data", {"wal_writer_delay": "10ms"}) as server:
        yield server


@pytest.fixture(params=["iceberg", "delta"])
def shop(request, source_server, tmp_path):
    """An empty source database and its replica, in each table format."""
    with Replica(source_server, tmp_path, request.param) as replica:
        yield replica


@pytest.fixture
def one_shop(source_server, tmp_path):
    """As `shop`, for a test that has nothing to do with the format."""
    with Replica(source_server, tmp_path) as replica:
        yield replica


@pytest.fixture
def own_shop(own_server, tmp_path):
    with Replica(own_server, tmp_path) as replica:
        yield replica


@pytest.fixture(scope="session")
def mysql_servers(tmp_path_factory):
    """Gives the shared server of a product, which it starts at the first call."""
    with ExitStack() as servers:
        yield cache(
            lambda product: servers.enter_context(
                Mysql(product, tmp_path_factory.mktemp(product) / "data")
            )
        )


@pytest.fixture(params=[(MYSQL, "iceberg"), (MARIADB, "delta")], ids="-".join)
def my_shop(request, mysql_servers, tmp_path):
    """An empty database and its replica, on MySQL and on MariaDB."""
    product, table_format = request.param
    with MysqlReplica(mysql_servers(product), tmp_path, table_format) as replica:
        yield replica


@pytest.fixture(params=["iceberg", "delta"])
def mysql_shop(request, mysql_servers, tmp_path):
    with MysqlReplica(mysql_servers(MYSQL), tmp_path, request.param) as replica:
        yield replica


@pytest.fixture
def mariadb_shop(mysql_servers, tmp_path):
    with MysqlReplica(mysql_servers(MARIADB), tmp_path) as replica:
        yield replica


@pytest.fixture(params=[MYSQL, MARIADB])
def own_my_shop(request, tmp_path):
    """As `my_shop`, for a test that stops the server, or changes its settings."""
    with (
        Mysql(request.param, tmp_path / "data") as server,
        MysqlReplica(server, tmp_path) as replica,
    ):
        yield replica


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    with Kafka(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture
def registry():
    with Registry() as server:
        yield server


@pytest.fixture(params=["iceberg", "delta"])
def topics(request, kafka, tmp_path):
    """Topics with a prefix of their own, and their replica, in each table format."""
    with TopicReplica(kafka, tmp_path, request.param) as replica:
        yield replica


@pytest.fixture
def one_topics(kafka, tmp_path):
    with TopicReplica(kafka, tmp_path) as replica:
        yield replica


@pytest.fixture(scope="session")
def warehouse(tmp_path_factory):
    return tmp_path_factory.mktemp("lake") / "ware house"


@pytest.fixture(scope="session")
def tarn(warehouse):
    """Runs SQL, and gives its rows as sorted tuples."""

    def run(sql):
        command = [os.environ["TARN"], "-w", warehouse, "--format", "jsonl", "-c", sql]
        done = subprocess.run(
            command, capture_output=True, text=True, env={**os.environ, "TZ": "UTC"}
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        rows = [json.loads(line, parse_float=Decimal) for line in done.stdout.splitlines()]
        return sorted((tuple(row.values()) for row in rows), key=repr)

    run("CREATE NAMESPACE made_by_tarn COMMENT 'hello'")
    return run


@pytest.fixture(scope="session")
def spark_session(warehouse, tarn, minio, rest):
    settings = spark_peer.s3_settings(minio, f"{rest.url}/shared") | QUICK_ON_SMALL_TABLES
    session = spark_peer.start(warehouse, extra=settings)
    yield session
    session.stop()


def runner(session, namespace):
    def run(sql):
        session.sql(f"USE {namespace}")
        return sorted((tuple(row) for row in session.sql(sql).collect()), key=repr)

    return run


@pytest.fixture(scope="session")
def spark(spark_session):
    return runner(spark_session, "lake.default")


@pytest.fixture(scope="session")
def delta_spark(spark_session):
    """Spark knows delta.`path` only in its own catalog."""
    return runner(spark_session, "spark_catalog.default")


@pytest.fixture(scope="session")
def apply(tarn):
    """Applies (id, v, lsn) events. A null v is a delete."""
    return lambda table, source: tarn(
        f"""AUTO CDC INTO {table} FROM ({source}) e(id, v, lsn) KEYS (id)
            APPLY AS DELETE WHEN v IS NULL SEQUENCE BY lsn COLUMNS id, v"""
    )
