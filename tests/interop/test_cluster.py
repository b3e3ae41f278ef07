"""Tests Tarn on a standalone Spark cluster of two workers."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from lakes import SEALED, Lake, on_s3

from peers.cluster import Cluster
from peers.proxy import Proxy

QUERIES = [
    "SELECT id, part, v, doc::STRING FROM latest",
    "FROM history",
    "SELECT id, part, v FROM mirror",
    "SELECT id, v, _change_type FROM CHANGES(mirror)",
]
PIPELINE = """
CREATE STREAMING TABLE latest (id BIGINT, part INT, v STRING, doc VARIANT) PARTITIONED BY (part);
CREATE FLOW to_latest AS AUTO CDC INTO latest FROM STREAM('in/*.json') WITH ('max_files' = 1)
KEYS (id) IGNORE NULL UPDATES APPLY AS DELETE WHEN lsn % 7 = 0
SEQUENCE BY lsn COLUMNS * EXCEPT (lsn);
CREATE STREAMING TABLE history USING delta;
CREATE FLOW to_history AS AUTO CDC INTO history FROM STREAM('in/*.json') KEYS (id)
APPLY AS DELETE WHEN lsn % 7 = 0 SEQUENCE BY lsn COLUMNS id, part STORED AS SCD TYPE 2;
CREATE STREAMING TABLE mirror (PRIMARY KEY (id)) USING delta;
CREATE FLOW to_mirror AS INSERT INTO mirror
WITH ('mode' = 'merge-on-read', 'change_type_column' = '_change_type')
SELECT *, _change_type, _change_ordinal FROM STREAM(CHANGES(latest));"""


@pytest.fixture(scope="module")
def cluster():
    # Executors get no AWS keys and no real endpoint.
    with Cluster(
        {key: SEALED[key] for key in SEALED if key.startswith(("AWS_", "PYTHONPATH"))}
    ) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def driver(cluster, tmp_path_factory):
    """The environment variables of a Spark driver for the cluster."""
    folder = tmp_path_factory.mktemp("conf")
    settings = cluster.settings() | {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1"}
    lines = (f"{key} {value}\n" for key, value in settings.items())
    (folder / "spark-defaults.conf").write_text("".join(lines))
    return {
        "SPARK_CONF_DIR": str(folder),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }


def land(lake, *numbers):
    (lake.folder / "p.sql").write_text(PIPELINE)
    (lake.folder / "in").mkdir(exist_ok=True)
    for number in numbers:
        events = (
            {
                "id": lsn * 13 % 997,
                "lsn": lsn,
                "part": lsn % 3,
                "v": f"v{lsn}" if lsn % 4 else None,
                "doc": {"n": lsn},
            }
            for lsn in range(number, 6000, 4)
        )
        (lake.folder / f"in/{number}.json").write_text("\n".join(map(json.dumps, events)))


def test_a_data_frame_has_the_rows_of_a_table_or_a_feed(driver, tmp_path):
    lake = Lake(tmp_path, driver)
    land(lake, 0, 1, 2)
    lake.run("pipeline", "run", "p.sql")
    script = Path(__file__).with_name("spark_driver.py")
    done = subprocess.run(
        [sys.executable, script], cwd=tmp_path, env=lake.environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-4000:]


def test_a_pipeline_gives_the_same_tables_though_a_worker_is_killed(
    cluster, driver, minio, tmp_path
):
    def rule(request):
        """Holds the first two tasks. A worker has one core, so the killed worker loses one."""
        if request.method != "GET" or not request.path.endswith(".events"):
            return
        reads.append(request.path)
        if kills and len(reads) <= 2:
            both_begun.wait(120)

    reads = []
    both_begun = threading.Barrier(2, action=lambda: cluster.kill_worker(0))
    here = Lake(tmp_path / "here", {})
    there = Lake(tmp_path / "there", driver | {"SECRET": minio.secret_key})
    with Proxy(minio.url) as store:
        store.rule = rule
        keys = f", 's3.access-key-id' = '{minio.access_key}', 's3.secret-access-key' = 'env:SECRET'"
        there(on_s3("s3://lake/cluster", f", 's3.endpoint' = '{store.url}'{keys}"))
        for numbers, kills in [((1, 3), False), ((0, 2), True)]:
            for lake, more in [(here, []), (there, ["--spark", cluster.url])]:
                land(lake, *numbers)
                lake.run("pipeline", "run", "p.sql", *more)
            for query in QUERIES:
                assert there(query) == here(query) != []
            assert len(set(reads)) == 8
            assert (len(reads) > 8) == kills, "only a kill makes a task run again"
            reads.clear()
    assert not [key for key in minio.objects("cluster/") if key.endswith(".events")]
    logs = [path.read_text(errors="replace") for path in cluster.folder.rglob("std*")]
    assert logs
    assert minio.secret_key not in there.printed + "".join(logs)


def test_a_python_without_spark_is_named(tmp_path):
    lake = Lake(tmp_path, {"PYSPARK_PYTHON": "false"})
    land(lake, 0)
    with pytest.raises(RuntimeError, match="Cannot use Spark through false"):
        lake.run("pipeline", "run", "p.sql", "--spark", "local")
    assert not (tmp_path / "warehouse").exists()
