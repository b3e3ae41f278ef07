"""Tests that a stored replica of topics opens, and carries on.

To store a new fixture, set TARN_NEW_FIXTURE to a name such as kafka-replica-2.
"""

import os
import shutil
from pathlib import Path

from kafka_replicas import MOVING, UNAVAILABLE, TopicReplica

FIXTURES = Path(__file__).parents[1] / "fixtures"
NEW_FIXTURE = os.environ.get("TARN_NEW_FIXTURE", "")


def open_fixture(topics, kind):
    """Opens the stored warehouse, after storing a new one from the topics if that is asked for."""
    if NEW_FIXTURE.startswith(kind):
        own, topics.warehouse = topics.warehouse, Path("/fixture")
        topics.run()
        ignored = shutil.ignore_patterns("*.lock", "_tarn_cache")
        shutil.copytree(topics.warehouse, FIXTURES / NEW_FIXTURE, ignore=ignored)
        shutil.rmtree(topics.warehouse)
        topics.warehouse = own
    shutil.copytree(FIXTURES / f"{kind}-1", topics.warehouse)
    topics.lake("RELOCATE WAREHOUSE AS MOVE")


def test_a_stored_replica_opens_and_knows_that_a_new_cluster_has_other_topics(kafka, tmp_path):
    with TopicReplica(kafka, tmp_path, prefix="stored") as topics:
        topics.emit("c", 1, {"id": 1, "v": "a"}, transaction=(1, 1))
        topics.begin(1)
        topics.commit(1, {"users": 1})
        open_fixture(topics, "kafka-replica")
        assert topics.rows("shop.users") == [(1, "a")]
        topics.emit("c", 2, {"id": 2, "v": "b"})
        assert "is not the one that has been read so far" in topics.run(status=1)
        topics.declare("WITH ('on_gap' = 'skip')")
        assert "1 inserted" in topics.run()
        assert topics.rows("shop.users") == [(1, "a"), (2, "b")]


def test_a_stored_half_of_a_key_change_gives_its_value_to_the_other_half(kafka, tmp_path):
    with TopicReplica(kafka, tmp_path, prefix="moved") as topics:
        topics.emit("c", 1, {"id": 1, "v": "large"})
        topics.emit("d", 2, {"id": 1}, **MOVING)
        topics.emit("c", 3, {"id": 9, "v": "later"})
        open_fixture(topics, "kafka-key-change")
        assert topics.rows("shop.users") == [(9, "later")]
        topics.delete("public.users")
        topics.emit("c", 2, {"id": 2, "v": UNAVAILABLE})
        topics.declare("WITH ('on_gap' = 'skip')")
        topics.run()
        assert topics.rows("shop.users") == [(2, "large"), (9, "later")]
