"""Tests that a stored replica of topics opens, and carries on.

To store a new fixture, set TARN_NEW_FIXTURE to a name such as kafka-replica-2.
"""

import os
import shutil
from pathlib import Path

from kafka_replicas import TopicReplica

FIXTURES = Path(__file__).parents[1] / "fixtures"
NEW_FIXTURE = os.environ.get("TARN_NEW_FIXTURE", "")


def test_a_stored_replica_opens_and_knows_that_a_new_cluster_has_other_topics(kafka, tmp_path):
    with TopicReplica(kafka, tmp_path, prefix="stored") as topics:
        topics.emit("c", 1, {"id": 1, "v": "a"}, transaction=(1, 1))
        topics.begin(1)
        topics.commit(1, {"users": 1})
        if NEW_FIXTURE.startswith("kafka-replica"):
            topics.warehouse = Path("/fixture")
            topics.run()
            ignored = shutil.ignore_patterns("*.lock", "_tarn_cache")
            shutil.copytree(topics.warehouse, FIXTURES / NEW_FIXTURE, ignore=ignored)
            shutil.rmtree(topics.warehouse)
            return
        shutil.copytree(FIXTURES / "kafka-replica-1", topics.warehouse)
        topics.lake("RELOCATE WAREHOUSE AS MOVE")
        assert topics.rows("shop.users") == [(1, "a")]
        topics.emit("c", 2, {"id": 2, "v": "b"})
        assert "is not the one that has been read so far" in topics.run(status=1)
        topics.declare("WITH ('on_gap' = 'skip')")
        assert "1 inserted" in topics.run()
        assert topics.rows("shop.users") == [(1, "a"), (2, "b")]
