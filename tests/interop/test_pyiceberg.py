"""Tests that PyIceberg can read and extend Tarn's Iceberg tables."""

from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.expressions import EqualTo
from pyiceberg.expressions.visitors import manifest_evaluator


def load(warehouse, name):
    catalog = SqlCatalog("lake", uri=f"sqlite:///{warehouse / 'catalog.db'}")
    return catalog.load_table(f"default.{name}")


def test_pyiceberg_opens_the_warehouse_and_applies_our_deletion_vectors(warehouse, apply):
    apply("for_python", "VALUES (1, 'a', 1), (2, 'b', 1), (3, 'c', 1)")
    apply("for_python", "VALUES (1, 'x', 2), (2, NULL, 2)")
    table = load(warehouse, "for_python")
    rows = table.scan(selected_fields=("id", "v")).to_arrow().sort_by("id").to_pylist()
    assert rows == [{"id": 1, "v": "x"}, {"id": 3, "v": "c"}]
    assert table.schema().identifier_field_names() == {"id"}


def test_pyiceberg_skips_only_the_manifests_that_lack_a_uuid(warehouse, tarn):
    # This avoids PyIceberg's scan, which matches no UUID partition, whoever wrote the table.
    low, middle, high = (f"{head}9c3e09-677c-4bbd-a479-3f349cb785e7" for head in ("07", "17", "f7"))
    tarn("CREATE TABLE uuids (u UUID) PARTITIONED BY (u)")
    tarn(f"INSERT INTO uuids VALUES ('{low}'), ('{high}'); INSERT INTO uuids VALUES ('{middle}')")
    table = load(warehouse, "uuids")
    manifests = table.current_snapshot().manifests(table.io)
    for u in (low, high):
        opens = manifest_evaluator(table.spec(), table.schema(), EqualTo("u", u))
        assert [manifest.added_files_count for manifest in manifests if opens(manifest)] == [2]


def test_pyiceberg_reads_and_extends_a_version_2_table_of_ours(warehouse, tarn):
    tarn(
        """CREATE TABLE second (id BIGINT NOT NULL, city STRING, l ARRAY<STRUCT<x: INT>>)
             PARTITIONED BY (city) TBLPROPERTIES ('format-version' = '2');
           INSERT INTO second (id, city) VALUES (1, NULL), (2, '5% off'), (3, 'a:b'), (4, 'a:b');
           UPDATE second SET l = [{x: 1}] WHERE id = 3;
           ALTER TABLE second RENAME COLUMN city TO town"""
    )
    table = load(warehouse, "second")
    for condition, ids in {
        "town IS NULL": [1],
        "town = '5% off'": [2],
        "town = 'a:b'": [3, 4],
    }.items():
        assert sorted(table.scan(row_filter=condition).to_arrow()["id"].to_pylist()) == ids
    updated = table.scan(row_filter="id = 3").to_arrow()
    assert updated["l"].to_pylist() == [[{"x": 1}]]
    table.append(updated)
    assert tarn("SELECT count(*) FROM second WHERE town = 'a:b' AND l[1].x = 1") == [(2,)]
