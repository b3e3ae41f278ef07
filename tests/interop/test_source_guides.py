"""Follows the guide of each source as it is printed, against a real server."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from replicas import ENVIRONMENT, wait_until

from peers import debezium
from peers.kafka import Connect
from peers.mysql import MARIADB, MYSQL, Mysql
from peers.postgres import SUPERUSER

GUIDES = Path(__file__).parents[2] / "docs/guides"
ORDERS = "CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1), (2), (3)"


def follow(guide, address, folder, steps):
    """`address` replaces an example's. `steps` has a function for each kind of block but shell."""
    text = (GUIDES / f"replicating-{guide}.md").read_text().replace(*address)
    script = ""
    for kind, name, block in re.findall(r"```(\w+) ?(.*?)\n(.*?)```", text, re.DOTALL):
        if name:
            (folder / name).write_text(block)
        elif kind == "sh":
            script += block
        else:
            steps[kind](block)
    path = f"{Path(os.environ['TARN']).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["sh", "-ec", script],
        cwd=folder,
        env=ENVIRONMENT | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert re.search(r"orders +│ current +│ +3 │", done.stdout)
    return done


def assert_is_verified(done):
    assert re.search(r"orders +│ +3 │ +0 │", done.stdout)
    assert "shop: up to date" in re.sub(" +", " ", done.stderr)


def parse_settings(block):
    return dict(re.findall(r"(\S+?) ?= ?(.*)", block))


def test_postgresql(own_server, tmp_path):
    del own_server.settings["wal_level"]
    own_server.sql("CREATE ROLE app")
    own_server.sql("CREATE DATABASE shop")
    own_server.sql(f"{ORDERS}; ALTER TABLE orders OWNER TO app", "shop")
    access = "host all tarn all trust\nhost shop replicator all scram-sha-256\n"
    (own_server.folder / "pg_hba.conf").write_text(access)

    def run(block):
        psql = own_server.command("psql", "-vON_ERROR_STOP=1", database="shop")
        subprocess.run(psql, input=block, text=True, check=True)
        own_server.restart()

    address = "@db.example.com", f"@127.0.0.1:{own_server.port}"
    assert_is_verified(follow("postgresql", address, tmp_path, {"pgsql": run}))
    assert own_server.sql("SELECT count(*) FROM pg_replication_slots") == "0\n"


@pytest.mark.parametrize("product", [MYSQL, MARIADB])
def test_mysql(product, tmp_path):
    names = ("log-bin", "binlog-format", "binlog-row-metadata", "gtid-mode")
    defaults = dict.fromkeys([*names, "enforce-gtid-consistency"])
    with Mysql(product, tmp_path / "data", defaults) as server:
        # A new MariaDB has a nameless local user, which would take the place of the guide's.
        server.sql("DELETE FROM mysql.user WHERE user = ''; FLUSH PRIVILEGES")
        server.sql(f"CREATE DATABASE shop; USE shop; {ORDERS}")

        def run(block):
            if not (server.is_mariadb and "PERSIST" in block):
                server.sql(block)

        def configure(block):
            if server.is_mariadb:
                server.settings |= parse_settings(block)
                server.restart()

        address = "@db.example.com", f"@127.0.0.1:{server.port}"
        assert_is_verified(follow("mysql", address, tmp_path, {"mysql": run, "ini": configure}))


def test_kafka(own_server, kafka, tmp_path):
    own_server.sql(ORDERS)
    shutil.copy(kafka.certificate, tmp_path / "ca.pem")

    def connect(block):
        settings = debezium.postgres_settings(own_server.port, SUPERUSER, "postgres", "shop")
        with Connect(kafka, tmp_path / "connect", settings | parse_settings(block)):
            wait_until(lambda: "shop.public.orders" in kafka.admin.list_topics().topics)
            own_server.sql("UPDATE orders SET id = 4 WHERE id = 3")
            wait_until(lambda: "shop.transaction" in kafka.admin.list_topics().topics)
            wait_until(lambda: len(kafka.offsets("shop.transaction")) >= 2)
            wait_until(lambda: len(kafka.offsets("shop.public.orders")) == 6)

    address = "kafka.example.com:9093", f"127.0.0.1:{kafka.ports['SASL_SSL']}"
    assert "Warning" not in follow("from-kafka", address, tmp_path, {"properties": connect}).stderr
