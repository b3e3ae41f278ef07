"""Logging in to MySQL and MariaDB: passwords, plugins and TLS."""

import pytest
from mysql_replicas import PASSWORD, MysqlReplica

from peers.certificates import make_certificate
from peers.mysql import MARIADB, MYSQL, Mysql


def check(shop, query="", uri=None):
    shop.declare(uri=f"{uri or shop.uri}?{query}")
    done = shop.call("pipeline", "check", "shop.sql")
    assert PASSWORD not in done.stdout + done.stderr
    return done.stdout + done.stderr if done.returncode else None


@pytest.mark.parametrize("plugin", ["caching_sha2_password", "sha256_password"])
def test_a_password_is_proved_with_and_without_tls(mysql_servers, tmp_path, plugin):
    with MysqlReplica(mysql_servers(MYSQL), tmp_path) as shop:
        shop.source(f"ALTER USER replicator@localhost IDENTIFIED WITH {plugin} BY '{PASSWORD}'")
        for way in (
            "ssl-mode=disabled",
            "ssl-mode=required",
            f"socket={shop.server.folder}/socket",
        ):
            # This empties the cache, so that the first login needs the whole exchange.
            shop.source("FLUSH PRIVILEGES")
            assert check(shop, way) is None
            shop.environment["MYSQL_PWD"] = "wrong"
            assert "Access denied" in check(shop, way)
            shop.environment["MYSQL_PWD"] = PASSWORD


def test_the_password_comes_from_the_usual_file_or_from_an_option(my_shop):
    del my_shop.environment["MYSQL_PWD"]
    assert "Access denied" in check(my_shop)
    (my_shop.folder / ".my.cnf").write_text(
        f'[mysqld]\npassword=no\n[client]\r\npassword = "{PASSWORD}" # mine\r\n'
    )
    assert check(my_shop) is None
    (my_shop.folder / ".my.cnf").unlink()
    (my_shop.folder / "secret").write_text(PASSWORD + "\n")
    my_shop.declare(f"WITH ('password' = 'file:{my_shop.folder}/secret')")
    my_shop.change("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)", "t")
    assert my_shop.differences() == {"t": 0}


def test_grants_may_come_through_a_role(my_shop):
    default_for = "FOR" if my_shop.server.is_mariadb else "TO"
    my_shop.source(
        f"""CREATE ROLE reader; GRANT SELECT ON shop.* TO reader;
            GRANT reader TO replicator@localhost;
            REVOKE ALL ON shop.* FROM replicator@localhost;
            SET DEFAULT ROLE reader {default_for} replicator@localhost"""
    )
    try:
        my_shop.change("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)", "t")
    finally:
        my_shop.source("DROP ROLE reader")


@pytest.mark.parametrize("product", [MYSQL, MARIADB])
def test_certificates_are_verified_on_both_sides(product, tmp_path):
    ours, key = make_certificate(tmp_path, "server", "IP:127.0.0.1")
    other, _ = make_certificate(tmp_path, "other", "IP:127.0.0.1")
    settings = {"ssl-ca": ours, "ssl-cert": ours, "ssl-key": key}
    with (
        Mysql(product, tmp_path / "data", settings) as server,
        MysqlReplica(server, tmp_path) as shop,
    ):
        by_name = shop.uri.replace("127.0.0.1", "localhost")
        assert check(shop, f"ssl-mode=VERIFY_IDENTITY&ssl-ca={ours}") is None
        assert check(shop, f"ssl-ca={ours}", by_name) is None
        assert "mismatch" in check(shop, f"ssl-mode=VERIFY_IDENTITY&ssl-ca={ours}", by_name)
        assert "certificate is refused" in check(shop, f"ssl-ca={other}")
        assert "No such file" in check(shop, "ssl-ca=missing.pem")
        shop.source("ALTER USER replicator@localhost REQUIRE X509")
        assert "Access denied" in check(shop)
        assert check(shop, f"ssl-cert={ours}&ssl-key={key}") is None
        shop.change("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)", "t")


def test_a_wrong_address_is_named(mariadb_shop):
    assert "does not offer TLS" in check(mariadb_shop, "ssl-mode=required")
    assert "ssl-mode" in check(mariadb_shop, "sslmode=require")
    assert "must name a user and a database" in check(mariadb_shop, uri="mysql://127.0.0.1/shop")
    assert "port" in check(mariadb_shop, uri="mysql://u@127.0.0.1:99999/shop")
    assert check(mariadb_shop, f"socket={mariadb_shop.server.folder}/socket") is None
