from pyiceberg.catalog.sql import SqlCatalog


def test_pyiceberg_opens_the_warehouse_and_applies_our_deletion_vectors(warehouse, apply):
    apply("for_python", "VALUES (1, 'a', 1), (2, 'b', 1), (3, 'c', 1)")
    apply("for_python", "VALUES (1, 'x', 2), (2, NULL, 2)")
    catalog = SqlCatalog("lake", uri=f"sqlite:///{warehouse / 'catalog.db'}")
    table = catalog.load_table("default.for_python")
    rows = table.scan(selected_fields=("id", "v")).to_arrow().sort_by("id").to_pylist()
    assert rows == [{"id": 1, "v": "x"}, {"id": 3, "v": "c"}]
    assert table.schema().identifier_field_names() == {"id"}
