"""Tests Tarn and Spark taking turns on one table.

After each step, both must return the model's rows.
"""

import pytest
from histories import COLUMNS, DEFINITION, SEEDS, History, as_text, take_turns

# Spark takes from half a minute to two minutes for each history.
SOAK_ALL_BUT_FIRST = [pytest.param(s, marks=[pytest.mark.soak] if s else []) for s in SEEDS]
TRANSFORMS = [
    "name",
    "n",
    "price",
    "day",
    "bucket(3, id)",
    "bucket(2, name)",
    "bucket(2, price)",
    "bucket(2, ts)",
    "truncate(20, id)",
    "truncate(1, name)",
    "truncate(500, price)",
    "years(day)",
    "months(day)",
    "days(ts)",
    "hours(ts)",
]
DELTA_KINDS = [
    ("name", ["enableDeletionVectors", "enableChangeDataFeed", "enableRowTracking"]),
    ("day, ts", ["enableChangeDataFeed", "enableInCommitTimestamps"]),
    (None, ["enableDeletionVectors", "enableRowTracking", "enableInCommitTimestamps"]),
    (None, ["enableDeletionVectors", "enableChangeDataFeed"]),
]


class IcebergHistory(History):
    mirror_format = "delta"

    def __init__(self, table, seed):
        super().__init__(table, seed)
        self.ours = table
        # Four seeds in a row use every transform.
        self.unused = [TRANSFORMS[(4 * seed + i) % len(TRANSFORMS)] for i in range(4)]
        self.fields = [self.unused.pop()]

    def partition(self):
        field = self.unused.pop()
        alter = f"ALTER TABLE {self.table}"
        if len(self.fields) == 2:
            self.fields.append(field)
            return f"{alter} REPLACE PARTITION FIELD {self.fields.pop(0)} WITH {field}"
        self.fields.append(field)
        return f"{alter} ADD PARTITION FIELD {field}"

    def switch_mode(self):
        mode = self.random.choice(["merge-on-read", "copy-on-write"])
        command = self.random.choice(["delete", "update", "merge"])
        return f"ALTER TABLE {self.table} SET TBLPROPERTIES ('write.{command}.mode' = '{mode}')"

    def compact(self):
        procedure = self.random.choice(["rewrite_data_files", "rewrite_position_delete_files"])
        return (
            self.random.choice([f"OPTIMIZE {self.table}", f"REORG {self.table} APPLY (PURGE)"]),
            f"CALL lake.system.{procedure}('{self.table}', options => map('rewrite-all', 'true'))",
        )

    def merge_manifests(self):
        return (
            f"ALTER TABLE {self.table} SET TBLPROPERTIES "
            "('commit.manifest.min-count-to-merge' = '3')",
            f"CALL lake.system.rewrite_manifests('{self.table}')",
        )

    def expire(self):
        return (
            f"VACUUM {self.table} RETAIN 0 HOURS",
            f"CALL lake.system.expire_snapshots('{self.table}', TIMESTAMP '2200-01-01', 1)",
        )

    def steps(self):
        steps = [self.delete, self.update, self.merge] * 3 + [self.compact, self.evolve] * 2
        steps += [self.widen, self.switch_mode, self.merge_manifests, self.expire, None, None, None]
        self.random.shuffle(steps)
        yield self.insert
        for step in steps:
            yield from [step] if step else [self.partition, self.insert]


class DeltaHistory(History):
    mirror_format = "iceberg"
    names = History.names[:-1]  # as a partition value, Delta takes '' for NULL

    def __init__(self, folder, seed):
        super().__init__(f"delta.`{folder}`", seed)
        self.ours = f"'{folder}'"

    def compact(self):
        return self.random.choice(
            [f"OPTIMIZE {self.table}", f"REORG TABLE {self.table} APPLY (PURGE)"]
        )

    def expire(self):
        return f"VACUUM {self.table} RETAIN 0 HOURS"

    def steps(self):
        steps = [self.delete, self.update, self.merge] * 3 + [self.compact, self.evolve] * 2
        steps += [self.widen, self.expire, self.insert, self.insert]
        self.random.shuffle(steps)
        return [self.insert, *steps]


@pytest.mark.parametrize("seed", SOAK_ALL_BUT_FIRST)
def test_iceberg(tarn, spark, seed):
    history = IcebergHistory(f"default.history{seed}", seed)
    version = 2 + (seed + seed // 4) % 2
    (tarn if seed % 4 < 2 else spark)(
        f"""CREATE TABLE {history.table} {DEFINITION}
            USING iceberg PARTITIONED BY ({history.fields[0]})
            TBLPROPERTIES ('format-version' = '{version}', 'write.delete.mode' = 'merge-on-read',
              'write.update.mode' = 'merge-on-read', 'write.merge.mode' = 'merge-on-read')"""
    )
    lineage = ["_row_id" if version == 3 else "id"] * 2
    assert len(list(take_turns(history, tarn, spark, lineage))) > 8


@pytest.mark.parametrize("seed", SOAK_ALL_BUT_FIRST)
def test_delta(tarn, delta_spark, warehouse, seed):
    history = DeltaHistory(warehouse / "default" / f"delta{seed}", seed)
    partitions, features = DELTA_KINDS[seed % 4]
    properties = {"enableDeletionVectors": "false"} | dict.fromkeys(features, "true")
    properties |= {
        "columnMapping.mode": ["name", "id"][seed // 2 % 2],
        "enableTypeWidening": "true",
        "checkpointInterval": "3",
        "checkpointPolicy": "v2" if seed % 4 == 3 else "classic",
    }
    ours = (seed + seed // 4) % 2 == 0
    (tarn if ours else delta_spark)(
        f"""CREATE TABLE {f"delta{seed}" if ours else history.table} {DEFINITION} USING delta
            {f"PARTITIONED BY ({partitions})" if partitions else ""}
            TBLPROPERTIES ({", ".join(f"'delta.{k}' = '{v}'" for k, v in properties.items())})"""
    )
    lineage = ["_row_id", "_metadata.row_id"] if "enableRowTracking" in features else ["id"] * 2
    commits = 0
    for first, last, changes in take_turns(history, tarn, delta_spark, lineage):
        commits += 1
        if changes and "enableChangeDataFeed" in features:
            feed = f"table_changes('{history.table}', {first}, {last})"
            theirs = delta_spark(f"SELECT {COLUMNS}, _change_type FROM {feed}")
            assert as_text(changes) == as_text(theirs)
    assert commits > 8


def test_sparks_changelog_of_a_table_without_delete_files_is_ours(tarn, spark):
    history = IcebergHistory("default.rewritten", 1)
    spark(f"CREATE TABLE {history.table} {DEFINITION} TBLPROPERTIES ('format-version' = '2')")
    for step in [history.insert, history.delete, history.update, history.merge] * 3:
        spark(step())
    spark(
        f"""CALL lake.system.create_changelog_view(table => '{history.table}',
            changelog_view => 'theirs', identifier_columns => array('id'))"""
    )
    columns = f"{COLUMNS}, _change_type, _commit_snapshot_id, _change_ordinal"
    ours = tarn(
        f"SELECT {columns} FROM CHANGES({history.table}) WITH ('identifier_columns' = 'id')"
    )
    assert len(ours) > 40
    assert as_text(ours) == as_text(spark(f"SELECT {columns} FROM theirs"))
