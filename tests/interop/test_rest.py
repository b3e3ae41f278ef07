"""Tests against Iceberg's own REST catalog.

A proxy adds the OAuth tokens and vended keys that the server lacks.
"""

import base64
import json
import re
import secrets
import time
from urllib.parse import parse_qs

import psycopg
import pytest
from lakes import NOWHERE, Lake, on_rest

from peers.proxy import Proxy, Reply, Rewrite
from tests.support.serving import serving


@pytest.fixture
def proxy(rest):
    with Proxy(rest.new_catalog()) as proxy:
        yield proxy


@pytest.fixture
def lake(minio, tmp_path):
    return Lake(tmp_path, minio.environment())


def as_json(value, status=200):
    return Reply(status, {"Content-Type": "application/json"}, json.dumps(value).encode())


def editing(request, edit):
    """A proxy action that lets `edit` change the JSON of a successful reply."""

    def rewrite(reply):
        if reply.status != 200 or not reply.body:
            return reply
        document = json.loads(reply.body)
        edit(document)
        return as_json(document)

    del request.headers["Accept-Encoding"]
    return Rewrite(rewrite)


def check_hidden(lake, minio, *hidden):
    stored = [path.read_bytes() for path in lake.folder.rglob("*") if path.is_file()]
    everything = b"".join([lake.printed.encode(), *stored, *minio.objects("rest/").values()])
    assert hidden
    assert [secret for secret in hidden if secret.encode() in everything] == []


def test_spark_shares_tables_namespaces_and_views(lake, rest, spark):
    lake(on_rest(f"{rest.url}/shared"))
    lake("""CREATE NAMESPACE a.b COMMENT 'ours';
        CREATE TABLE a.b.t (id BIGINT, v STRING) PARTITIONED BY (bucket(2, id));
        AUTO CDC INTO a.b.t FROM (SELECT range AS id, 'tarn' AS v, 1 AS lsn FROM range(4))
        KEYS (id) SEQUENCE BY lsn COLUMNS id, v""")
    spark("DELETE FROM rest.a.b.t WHERE id = 1")
    spark("ALTER TABLE rest.a.b.t ADD COLUMN n INT")
    lake("UPDATE a.b.t SET n = 5 WHERE id = 2; OPTIMIZE a.b.t")
    rows = [(0, "tarn", None), (2, "tarn", 5), (3, "tarn", None)]
    assert lake("FROM a.b.t") == spark("SELECT id, v, n FROM rest.a.b.t") == rows
    assert ("Comment", "ours") in spark("DESCRIBE NAMESPACE rest.a.b")

    spark("CREATE TABLE rest.a.theirs AS SELECT 1 AS id")
    spark("CREATE VIEW rest.a.doubled AS SELECT id * 2 AS id FROM rest.a.theirs")
    lake("INSERT INTO a.theirs VALUES (2); CREATE VIEW a.b.ids AS SELECT id FROM a.theirs")
    assert spark("SELECT * FROM rest.a.doubled") == [(2,), (4,)]
    query = """SELECT split("a,b", ',')[1] AS second, CAST(id + 0.7 AS INT) AS n FROM a.theirs"""
    spark(f"CREATE VIEW rest.a.in_spark AS {query.replace('a.theirs', 'rest.a.theirs')}")
    lake(f"SET dialect = 'spark'; CREATE VIEW a.in_tarn AS {query}")
    assert lake("FROM a.in_tarn") == spark("SELECT * FROM rest.a.in_spark") == [("b", 1), ("b", 2)]
    assert ("a.b", "ids", False) in spark("SHOW VIEWS IN rest.a.b")
    for sign in "-+-":  # the server stores a repeated schema or view version only once
        lake(f"ALTER VIEW a.b.ids AS SELECT {sign}id AS id FROM a.theirs")
    assert lake("FROM a.b.ids") == [(-1,), (-2,)]
    assert lake("SELECT _change_type, id FROM CHANGES(a.theirs)") == [("INSERT", 1), ("INSERT", 2)]


def before_next_commit(proxy, action):
    def rule(request):
        if request.method == "POST" and "/tables/t" in request.path:
            proxy.rule = None
            action()

    proxy.rule = rule


@pytest.mark.parametrize("change", ["ADD COLUMN {}2 INT", "ADD PARTITION FIELD {}"])
def test_an_alter_that_loses_a_race_runs_again(lake, proxy, change):
    lake(on_rest(proxy.url) + "CREATE TABLE t (a INT, b INT)")
    before_next_commit(proxy, lambda: lake("ALTER TABLE t " + change.format("a")))
    lake("ALTER TABLE t " + change.format("b"))
    [(text,)] = lake("SHOW CREATE TABLE t")
    assert re.search(r"(?s)a2.*b2|PARTITIONED BY \(a, b\)", text), text


def test_a_vacuum_spares_the_files_of_a_branch_that_is_made_meanwhile(lake, proxy):
    lake(on_rest(proxy.url) + "CREATE TABLE t AS SELECT 1 AS i; INSERT OVERWRITE t VALUES (2)")
    rival = "ALTER TABLE t CREATE BRANCH b AS OF VERSION 1; INSERT INTO t.branch_b VALUES (3)"
    before_next_commit(proxy, lambda: lake(rival))
    lake("VACUUM t RETAIN 0 HOURS")
    assert lake("FROM t.branch_b") == [(1,), (3,)]


def test_a_table_never_gets_the_folder_of_another(lake, minio, proxy):
    lake(on_rest(proxy.url))
    lake("""CREATE TABLE t AS SELECT 1 AS id; ALTER TABLE t RENAME TO old;
        CREATE TABLE t AS SELECT 2 AS id; CREATE TABLE `_a b?` AS SELECT 3 AS id""")
    files = lake("SELECT _file FROM old UNION SELECT _file FROM t UNION SELECT _file FROM `_a b?`")
    folders = " ".join(sorted(file.split("/")[-3] for (file,) in files))
    assert re.fullmatch(r"t t-\w{8} t_a_b_-\w{8}", folders)
    place = f"s3://lake/{secrets.token_hex(6)}"
    lake(f"CREATE TABLE placed LOCATION '{place}' AS SELECT 4 AS id")
    with pytest.raises(RuntimeError, match=r"0A000.*another catalog commits to"):
        lake(f"CREATE TABLE follower LOCATION '{place}'")
    lake(f"DROP TABLE placed; CREATE TABLE adopted LOCATION '{place}' OPTIONS ('adopt' = true)")
    assert lake("INSERT INTO adopted VALUES (5); FROM adopted") == [(4,), (5,)]


def test_a_servers_clients_reach_its_tables_and_no_other_object(lake, minio, proxy, monkeypatch):
    lake(on_rest(proxy.url) + "CREATE TABLE t AS SELECT 1 AS id")
    minio.client().put_object(Bucket="lake", Key="private/a.csv", Body=b"id\n1\n")
    for name, value in minio.environment().items():
        monkeypatch.setenv(name, value)
    with (
        serving(lake.folder) as server,
        psycopg.connect(
            host="127.0.0.1", port=server.port, dbname="lake", autocommit=True
        ) as client,
    ):
        client.execute("CREATE TABLE u AS FROM t")
        assert client.execute("FROM u").fetchall() == [(1,)]
        for sql in [
            "FROM 's3://lake/private/a.csv'",
            "FROM read_csv('s3://lake/private/a.csv')",
            "COPY t TO 's3://lake/private/b.csv'",
            "COPY t TO 'warehouse/catalog.db' (FORMAT csv)",
            "CREATE TABLE v (id INT) LOCATION 's3://lake/private/v'",
            "CREATE NAMESPACE n LOCATION 's3://lake/private'",
        ]:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                client.execute(sql)


def test_the_configuration_and_every_page_are_heeded(lake, proxy):
    def configure(config):
        config["overrides"] |= {"prefix": "in/here", "uri": NOWHERE}
        del config["endpoints"]

    def rule(request):
        if "/v1/config" in request.path:
            assert request.path.endswith("?warehouse=a%20b")
            return editing(request, configure)
        assert request.method != "HEAD"
        assert "/v1/in/here/" in request.path
        request.path = request.path.replace("/in/here", "").replace(
            "pageToken", "pageSize=2&pageToken"
        )

    proxy.rule = rule
    lake(on_rest(proxy.url, ", 'warehouse' = 'a b'"))
    lake("".join(f"CREATE NAMESPACE n{i}; CREATE TABLE t{i} (id INT);" for i in range(5)))
    proxy.requests.clear()
    assert len(lake("SHOW TABLES")) == 5
    assert len(lake("SHOW NAMESPACES")) == 6
    assert any(request.path.endswith("pageToken=4") for request in proxy.requests)
    with pytest.raises(RuntimeError, match=r"0A000.*keeps no views"):
        lake("CREATE VIEW v AS SELECT 1 AS id")


class Gate:
    """An OAuth2 server. Each of its tokens is good for `uses` requests."""

    def __init__(self, uses=1000):
        self.secret = "s&e=c" + secrets.token_hex(8)
        self.uses = uses
        self.left = {}
        self.grants = []

    def issue(self, token=None):
        token = token or "token" + secrets.token_hex(8)
        self.left[token] = self.uses
        return token

    def __call__(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if request.path.endswith("/oauth/tokens"):
            form = {key: values[0] for key, values in parse_qs(request.body.decode()).items()}
            is_client = (form.get("client_id"), form.get("client_secret")) == ("me", self.secret)
            if not is_client and form.get("subject_token") not in self.left:
                return as_json({"error": "invalid_client", "sent": request.body.decode()}, 401)
            self.grants.append(form["grant_type"].rpartition(":")[2])
            return as_json(
                {"access_token": self.issue(), "token_type": "bearer", "expires_in": 3600}
            )
        if self.left.get(token, 0) == 0:
            return as_json({"error": {"message": f"Bad token {token}", "code": 401}}, 401)
        self.left[token] -= 1


def test_a_credential_gets_new_tokens_as_they_expire(lake, minio, proxy):
    proxy.rule = gate = Gate(uses=3)
    lake.environment["CREDENTIAL"] = f"me:{gate.secret}"
    lake(on_rest(proxy.url, ", 'credential' = 'env:CREDENTIAL'"))
    gate.grants.clear()
    assert lake("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2); FROM t") == [
        (1,),
        (2,),
    ]
    assert gate.grants.count("client_credentials") > 2

    lake.environment["CREDENTIAL"] = "me:wrong/secret"
    with pytest.raises(RuntimeError, match=r"28P01.*invalid_client"):
        lake("FROM t")
    check_hidden(lake, minio, gate.secret, "wrong/secret", "wrong%2Fsecret", *gate.left)


def test_a_token_is_read_again_when_refused_and_exchanged_when_old(
    lake, minio, proxy, tmp_path_factory
):
    def rotating(request):
        reply = gate(request)
        if reply and reply.status == 401:
            file.write_text(gate.issue())
        return reply

    gate = Gate(uses=3)
    file = tmp_path_factory.mktemp("secrets") / "token"
    file.write_text(gate.issue())
    proxy.rule = rotating
    lake(on_rest(proxy.url, f", 'token' = 'file:{file}'"))
    assert lake("CREATE TABLE t AS SELECT 1 AS id; FROM t") == [(1,)]
    assert len(gate.left) > 2
    assert gate.grants == []

    proxy.rule, gate.uses = gate, 1000
    claims = base64.urlsafe_b64encode(json.dumps({"exp": int(time.time())}).encode()).decode()
    file.write_text(gate.issue(f"head.{claims.rstrip('=')}.signature"))
    assert lake("FROM t") == [(1,)]
    assert gate.grants == ["token-exchange"]

    file.write_text("revoked-token")
    with pytest.raises(RuntimeError, match=r"28P01.*Bad token \*\*\*"):
        lake("FROM t")
    check_hidden(lake, minio, "revoked-token", *gate.left)


def test_vended_keys_are_used_for_their_table_and_renewed(minio, proxy, tmp_path):
    def vend(reply):
        if "metadata" not in reply:
            return
        location = reply["metadata"]["location"]
        keys = minio.temporary_keys(location.removeprefix("s3://lake/") + "/")
        vended.append(keys)
        names = ["s3.access-key-id", "s3.secret-access-key", "s3.session-token"]
        reply["config"] = {"s3.endpoint": store.url, names[0]: "outranked", names[1]: "outranked"}
        reply["storage-credentials"] = [
            {"prefix": location, "config": dict(zip(names, keys, strict=True))}
        ]

    def expire(request):
        token = request.headers["X-Amz-Security-Token"]
        if request.method == "PUT" and request.path.endswith(".parquet") and len(expired) < 2:
            expired.add(token)
        if token in expired:
            return Reply(
                400, body=b"<Error><Code>ExpiredToken</Code><Message>old</Message></Error>"
            )

    def catalog(request):
        assert request.headers["X-Iceberg-Access-Delegation"] == "vended-credentials"
        return editing(request, vend)

    vended, expired = [], set()
    lake = Lake(tmp_path, {})
    proxy.rule = catalog
    with Proxy(minio.url) as store:
        lake(on_rest(proxy.url))
        for table in "ab":
            store.rule, expired = expire, set()
            lake(f"CREATE TABLE {table} (id INT)")
            expired.add("none")
            lake(f"INSERT INTO {table} VALUES (1)")
            assert len(expired) == 2
        expired = {"none"}
        lake("CREATE TABLE c AS FROM a UNION ALL FROM b")
        assert len(expired) == 2
        assert lake("FROM c") == [(1,), (1,)]
        lake("DROP TABLE a PURGE")
    check_hidden(lake, minio, *(secret for keys in vended for secret in keys[1:]))


@pytest.mark.parametrize(
    ("sql", "error"),
    [
        ("CREATE TABLE t (id INT) USING delta", "0A000.*cannot hold a Delta table"),
        ("CREATE TABLE `a/../b` (id INT)", "42602.*would read as a path"),
        ("FROM `../../config`", "42P01"),
        ("CREATE CATALOG c WITH ('type' = 'rest', 'uri' = '{url}/v1/none')", "Catalog c at"),
        ("CREATE CATALOG c WITH ('type' = 'rest', 'uri' = '{minio}')", "Catalog c at"),
    ],
)
def test_an_error_names_its_cause(lake, minio, proxy, sql, error):
    lake(on_rest(proxy.url))
    with pytest.raises(RuntimeError, match=error):
        lake(sql.format(url=proxy.url, minio=minio.url))
