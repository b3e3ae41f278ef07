"""Tests the quirks of real REST catalogs, imitated by a proxy in front of Iceberg's own server."""

import base64
import itertools
import json
import secrets
import time
from email.utils import formatdate

import pytest
from lakes import Lake, on_rest, on_s3
from test_rest import as_json, editing

from peers.proxy import Proxy, Reply


@pytest.fixture
def proxy(rest):
    with Proxy(rest.new_catalog()) as proxy:
        yield proxy


@pytest.fixture
def store(minio):
    with Proxy(minio.url) as store:
        yield store


@pytest.fixture
def lake(minio, proxy, tmp_path):
    lake = Lake(tmp_path, minio.environment())
    lake(on_rest(proxy.url))
    return lake


def stages(request):
    return b'"stage-create":true' in request.body


def creates(request):
    return b"assert-create" in request.body


def change_body(request, edit):
    document = json.loads(request.body)
    edit(document)
    request.body = json.dumps(document).encode()
    request.headers.replace_header("Content-Length", str(len(request.body)))


def configuring(settings):
    """A proxy rule that adds `settings` to the configuration of every table."""

    def add(reply):
        if "metadata" in reply:
            reply["config"] = reply.get("config", {}) | settings

    return lambda request: editing(request, add)


def number_depth_first(schema):
    ids = itertools.count(1)

    def number(struct):
        for field in struct["fields"]:
            field["id"] = next(ids)
            if isinstance(field["type"], dict):
                number(field["type"])

    number(schema)


def renumber_first_schema(commit):
    number_depth_first(next(u["schema"] for u in commit["updates"] if u["action"] == "add-schema"))


NESTED = "SELECT {'city': 'Oslo'} AS address, 'Ann' AS name, 'a@x' AS mail, '555' AS phone"


def test_files_have_the_ids_and_the_version_that_were_staged(lake, proxy):
    """Nessie numbers a new table's fields depth first, and has only format version 2."""

    def stage(reply):
        number_depth_first(reply["metadata"]["schemas"][0])
        reply["metadata"]["format-version"] = 2

    def nessie(request):
        if creates(request):
            assert b'"format-version":3' not in request.body
            change_body(request, renumber_first_schema)
        return editing(request, stage) if stages(request) else None

    proxy.rule = nessie
    lake(f"CREATE TABLE t AS {NESTED}")
    assert lake("FROM t") == [({"city": "Oslo"}, "Ann", "a@x", "555")]
    with pytest.raises(RuntimeError, match="format-version"):
        lake("CREATE TABLE v (v VARIANT)")


def test_a_table_that_the_server_makes_otherwise_is_dropped_again(lake, proxy):
    def renumber(request):
        if creates(request):
            change_body(request, renumber_first_schema)

    proxy.rule = renumber
    with pytest.raises(RuntimeError, match=r"55000.*other columns or field ids"):
        lake(f"CREATE TABLE t AS {NESTED}")
    assert lake("SHOW TABLES") == []


def test_the_staged_schema_comes_first_in_the_commit(lake, proxy):
    """Lakekeeper applies the commit to the staged table, whose schema keeps the id 0."""
    staged = []

    def lakekeeper(request):
        if stages(request):
            staged.append(json.loads(request.body)["schema"])
        if creates(request):
            first = {"action": "add-schema", "schema": staged[-1]}
            change_body(request, lambda commit: commit["updates"].insert(0, first))

    proxy.rule = lakekeeper
    for lsn in (2, 1):
        lake(f"AUTO CDC INTO t FROM (SELECT 1 AS id, {lsn} AS lsn) KEYS (id) SEQUENCE BY lsn")
    assert lake("FROM t") == [(1, 2)]


@pytest.mark.parametrize("has_credentials_route", [True, False])
def test_a_create_outlasts_its_keys(lake, minio, proxy, has_credentials_route):
    """Lakekeeper gives a table a new UUID each time it is staged, and accepts only that UUID."""
    uuids = []

    def edit(reply):
        reply.pop("endpoints", None)
        if "metadata" in reply and "metadata-location" not in reply:
            uuids.append(reply["metadata"]["table-uuid"])
            reply["config"] = {"s3.session-token-expires-at-ms": "1"} if len(uuids) == 1 else {}

    def lakekeeper(request):
        if request.path.endswith("/credentials"):
            keys = {"prefix": "s3", "config": {"s3.session-token-expires-at-ms": "9" * 13}}
            return as_json({"storage-credentials": [keys]} if has_credentials_route else {})
        if creates(request) and uuids[-1].encode() not in request.body:
            return as_json({"error": {"message": "Cannot assign a new UUID"}}, 400)
        return editing(request, edit)

    proxy.rule = lakekeeper
    with Proxy(minio.url) as slow:
        slow.rule = lambda request: time.sleep(0.6 * (request.method == "PUT"))
        lake.environment |= minio.environment(slow.url)
        lake("CREATE TABLE t AS SELECT 1 AS a")
    assert len(uuids) == (1 if has_credentials_route else 2)


def test_a_drop_says_whether_to_purge_and_deletes_only_where_it_may(lake, proxy, store):
    def deletes(server):
        return [request.path for request in server.requests if request.method == "DELETE"]

    proxy.rule = configuring({"s3.endpoint": store.url, "s3.delete-enabled": "false"})
    lake("CREATE TABLE a AS SELECT 1 AS x; CREATE TABLE b AS FROM a; CREATE TABLE c AS FROM a")
    lake("DROP TABLE a; DROP TABLE b PURGE; INSERT OVERWRITE c VALUES (2)")
    assert [path.split("?")[1] for path in deletes(proxy)] == [
        "purgeRequested=false",
        "purgeRequested=true",
    ]
    with pytest.raises(RuntimeError, match=r"42501.*s3\.delete-enabled"):
        lake("VACUUM c RETAIN 0 HOURS")
    assert deletes(store) == []
    lake(on_rest(proxy.url, ", 's3.delete-enabled' = 'true'") + "VACUUM c RETAIN 0 HOURS")
    assert deletes(store)


KEY = base64.b64encode(bytes(range(32))).decode()
PREFIX = "x-amz-server-side-encryption"


@pytest.mark.parametrize(
    ("kind", "key", "headers"),
    [
        ("s3", "", {PREFIX: "AES256"}),
        ("kms", "alias/x", {PREFIX: "aws:kms", f"{PREFIX}-aws-kms-key-id": "alias/x"}),
        (
            "custom",
            KEY,
            {
                f"{PREFIX}-customer-algorithm": "AES256",
                f"{PREFIX}-customer-key": KEY,
                f"{PREFIX}-customer-key-md5": "tP/LI3N87DFaSk0aoqYgzg==",
            },
        ),
    ],
)
def test_each_object_asks_for_the_catalogs_encryption(lake, proxy, store, kind, key, headers):
    # MinIO has no key service here, so the proxy takes the objects itself.
    stored = {"ETag": '"1"', "Last-Modified": formatdate(usegmt=True), "Content-Length": "1"}

    def take(request):
        was_put = any(put.method == "PUT" and put.path == request.path for put in store.requests)
        if was_put:
            return Reply(200, stored)
        return Reply(404) if request.method == "HEAD" else None

    store.rule = take
    proxy.rule = configuring({"s3.endpoint": store.url, "s3.sse.type": kind, "s3.sse.key": key})
    lake("CREATE TABLE t AS SELECT 1 AS a")
    sent = [
        {name.lower(): value for name, value in request.headers.items() if PREFIX in name.lower()}
        for request in store.requests
        if request.method == "PUT"
    ]
    assert sent == [headers] * 3


@pytest.mark.parametrize("is_catalogs", [True, False])
def test_a_tables_keys_do_not_serve_others_files(lake, minio, proxy, store, is_catalogs):
    folder = f"s3://lake/{secrets.token_hex(6)}"
    other = on_s3(folder).replace("CATALOG lake", "CATALOG other") if is_catalogs else ""
    table = "other.default.t" if is_catalogs else f"delta.`{folder}/t`"
    lake(f"{other} CREATE TABLE {table} AS SELECT 1 AS a")
    lake(f"CREATE TABLE t (a INT) TBLPROPERTIES ('write.data.path' = '{folder}')")
    proxy.rule = configuring({"s3.endpoint": store.url})
    assert lake(f"FROM t; INSERT INTO {table} VALUES (2); FROM {table}") == [(1,), (2,)]
    assert store.requests == []
    if is_catalogs:
        with pytest.raises(RuntimeError, match=r"25006.*another endpoint"):
            lake("INSERT INTO t VALUES (3)")
    else:
        assert lake("INSERT INTO t VALUES (3); FROM t") == [(3,)]
        assert any(folder.removeprefix("s3:/") in request.path for request in store.requests)
