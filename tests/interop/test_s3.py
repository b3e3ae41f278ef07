"""Tests tables and files on a real S3 server."""

import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest
from lakes import Lake, on_s3

from peers.proxy import Proxy, Replace, Reply


@pytest.fixture
def prefix():
    return secrets.token_hex(6)


@pytest.fixture
def proxy(minio):
    with Proxy(minio.url) as proxy:
        yield proxy


@pytest.fixture
def lake(minio, proxy, tmp_path):
    return Lake(tmp_path, minio.environment(proxy.url))


def put(minio, key, text):
    minio.client().put_object(Bucket=minio.bucket, Key=key, Body=text.encode())


def test_spark_shares_a_delta_table(lake, delta_spark, prefix):
    table = f"delta.`s3://lake/{prefix}/a b+c%20é`"
    lake(
        f"CREATE TABLE {table} PARTITIONED BY (p) AS SELECT range AS id, 'x/ +' AS p FROM range(4)"
    )
    delta_spark(f"DELETE FROM {table} WHERE id = 1")
    delta_spark(f"INSERT INTO {table} VALUES (9, 'spark')")
    lake(f"UPDATE {table} SET p = 'tarn' WHERE id = 2")
    rows = [(0, "x/ +"), (2, "tarn"), (3, "x/ +"), (9, "spark")]
    assert lake(f"FROM {table}") == delta_spark(f"SELECT * FROM {table}") == rows


def test_files_are_read_and_written(lake, minio, prefix):
    put(minio, f"{prefix}/in/day=1/a +.csv", "id,v\n1,a\n")
    put(minio, f"{prefix}/in/day=2/b.csv", "v,id\nb,2\n")
    put(minio, f"{prefix}/in/day=2/empty.csv", "")
    folder = f"s3://lake/{prefix}"
    rows = [(1, "a"), (2, "b")]
    assert lake(f"SELECT id::INT, v FROM '{folder}/in/*/*.csv'") == rows
    for name in ["out.parquet", "out.csv", "out.json"]:
        lake(f"COPY (FROM '{folder}/in') TO '{folder}/{name}'")
        assert lake(f"SELECT id::INT, v FROM 's3a://lake/{prefix}/{name}'") == rows
    assert lake(f"SELECT count(*) FROM read_parquet('{folder}/*.parquet')") == [(2,)]


def test_an_empty_object_does_not_hide_its_folder(lake, minio, proxy, prefix):
    # MinIO cannot hold an object and a folder of one name, so the proxy fakes the object.
    put(minio, f"{prefix}/a.csv", "id\n1\n")
    marker = Reply(200, {"Content-Length": "0", "ETag": '"0"'})
    proxy.rule = lambda request: marker if request.path == f"/lake/{prefix}" else None
    assert lake(f"SELECT id::INT FROM 's3://lake/{prefix}'") == [(1,)]
    assert any(request.path == f"/lake/{prefix}" for request in proxy.requests)


def test_a_pipeline_reads_each_landed_object_once(lake, minio, prefix):
    (lake.folder / "p.sql").write_text(
        f"CREATE STREAMING TABLE t AS SELECT id FROM STREAM('s3://lake/{prefix}/in/*.json')"
    )
    lake(on_s3(f"s3://lake/{prefix}/tables"))
    for number in range(3):
        put(minio, f"{prefix}/in/{9 - number}.json", f'{{"id": {number}}}')
        lake.run("pipeline", "run", "p.sql")
    assert lake("FROM t") == [(0,), (1,), (2,)]


def test_a_pipeline_knows_an_object_by_its_etag(lake, minio, prefix):
    (lake.folder / "p.sql").write_text(
        f"""CREATE STREAMING TABLE t AS
            SELECT id FROM STREAM('s3://lake/{prefix}') WITH ('on_change' = 'reread')"""
    )
    # Every rewrite has the same size, and some of the eight fall within the same second.
    for number in range(8):
        put(minio, f"{prefix}/a.json", f'{{"id": {number}}}')
        lake.run("pipeline", "run", "p.sql")
    s3 = minio.client()
    s3.copy_object(Bucket="lake", Key=f"{prefix}/done/a.json", CopySource=f"lake/{prefix}/a.json")
    s3.delete_object(Bucket="lake", Key=f"{prefix}/a.json")
    lake.run("pipeline", "run", "p.sql")
    assert lake("FROM t") == [(number,) for number in range(8)]


def test_a_listing_is_followed_to_its_last_page(lake, minio, proxy, prefix):
    s3 = minio.client()
    with ThreadPoolExecutor(4) as pool:
        keys = (f"{prefix}/{number}.csv" for number in range(1003))
        list(pool.map(lambda key: s3.put_object(Bucket="lake", Key=key, Body=b""), keys))
    assert lake(f"SELECT count(*) FROM glob('s3://lake/{prefix}/*.csv')") == [(1003,)]
    assert any("continuation-token" in request.path for request in proxy.requests)


def test_a_large_file_goes_up_in_parts_and_a_lookup_reads_little_of_it(lake, proxy, prefix):
    def lose_the_first_completion(request):
        if request.method == "POST" and "uploadId" in request.path and not lost:
            lost.append(request)
            return Replace(500)

    lost = []
    proxy.rule = lose_the_first_completion
    rows = "SELECT range AS id, md5(range::STRING) AS v FROM range(1500000)"
    lake(on_s3(f"s3://lake/{prefix}") + f"CREATE TABLE t AS {rows}")
    assert lost
    assert sum("partNumber" in request.path for request in proxy.requests) >= 3
    total = "SELECT count(*), bit_xor(hash(id, v))::STRING FROM "
    assert lake(total + "t") == lake(f"{total} ({rows})")

    proxy.requests.clear()
    assert lake("SELECT length(v) FROM t WHERE id = 700000; FROM t WHERE id < 0") == [(32,)]
    paths = [request.path for request in proxy.requests]
    assert sum(path.endswith(".parquet") for path in paths) <= 4
    metadata = [path for path in paths if "/metadata/" in path]
    assert len(metadata) == len(set(metadata)) == 3


def test_rival_writers_of_a_delta_table_lose_no_commit(lake, prefix):
    table = f"delta.`s3://lake/{prefix}`"
    lake(f"CREATE TABLE {table} (writer INT, n INT)")
    with ThreadPoolExecutor(3) as pool:
        scripts = (
            "".join(f"INSERT INTO {table} VALUES ({w}, {n});" for n in range(5)) for w in range(3)
        )
        list(pool.map(lake, scripts))
    assert lake(f"FROM {table}") == [(w, n) for w in range(3) for n in range(5)]


def test_a_store_that_ignores_conditions_gets_no_delta_commit(lake, minio, proxy, prefix):
    proxy.rule = lambda request: Replace(200) if "If-None-Match" in request.headers else None
    with pytest.raises(RuntimeError, match=r"0A000.*ignores conditional writes"):
        lake(f"CREATE TABLE delta.`s3://lake/{prefix}` AS SELECT 1 AS id")
    assert minio.objects(prefix) == {}


def test_a_writer_needs_no_right_to_delete(lake, proxy, prefix):
    proxy.rule = lambda request: Reply(403) if request.method == "DELETE" else None
    table = f"delta.`s3://lake/{prefix}`"
    assert lake(f"CREATE TABLE {table} AS SELECT 1 AS id; FROM {table}") == [(1,)]
    assert any(request.status == 403 for request in proxy.requests)


def test_a_catalog_can_have_keys_of_its_own(minio, tmp_path, prefix):
    (tmp_path / "key").write_text(minio.secret_key + "\n")
    lake = Lake(tmp_path, {"KEY_ID": minio.access_key})
    keys = ", 's3.access-key-id' = 'env:KEY_ID', 's3.secret-access-key' = 'file:key'"
    lake(on_s3(f"s3://lake/{prefix}", f", 's3.endpoint' = '{minio.url}'{keys}"))
    assert lake("CREATE TABLE t AS SELECT 7 AS id; FROM t") == [(7,)]
    (tmp_path / "key").unlink()
    assert lake("SELECT 1") == [(1,)]
    with pytest.raises(RuntimeError, match=f"{tmp_path}/key"):
        lake("FROM t")


@pytest.mark.parametrize(
    ("path", "variables", "error"),
    [
        ("s3://lake/nothing.csv", {}, r"58P01.*s3://lake/nothing.csv"),
        ("s3://no-bucket/a.csv", {}, r"58P01.*NoSuchBucket"),
        ("s3://lake/a/../b.csv", {}, r"42602.*'\.\.'"),
        ("s3://lake/a.csv", {"AWS_SECRET_ACCESS_KEY": "wrong"}, r"42501.*SignatureDoesNotMatch"),
        ("s3://lake/a.csv", {"AWS_ACCESS_KEY_ID": ""}, r"42501.*No credentials were found"),
        ("s3://lake/a.csv", {"TARN_NETWORK_TIMEOUT": "soon"}, r"22023.*TARN_NETWORK_TIMEOUT"),
    ],
)
def test_an_error_names_its_cause(lake, path, variables, error):
    lake.environment |= variables
    with pytest.raises(RuntimeError, match=error):
        lake(f"FROM '{path}'")
