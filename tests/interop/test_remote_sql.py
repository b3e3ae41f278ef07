"""Runs the SQL tests of `make test` with their tables on S3 and in a REST catalog."""

import os
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from lakes import SEALED, on_rest, on_s3

TESTS = Path(os.environ["TARN"]).with_name("tarn_tests")
# These tests need Delta tables, or local folders that the REST server cannot reach.
NOT_FOR_REST = {"Sql_iceberg.mirror_to_delta", "Sql_iceberg.locations"}


def names(suite):
    listed = subprocess.check_output(
        [TESTS, "--gtest_list_tests", f"--gtest_filter={suite}.*"], text=True
    )
    return [f"{suite}.{name}" for name in re.findall(r"^  (\w+)", listed, re.MULTILINE)]


@pytest.mark.parametrize(
    ("place", "suite"),
    [
        pytest.param("s3", "Sql_iceberg", marks=pytest.mark.soak),
        pytest.param("s3", "Sql_delta", marks=pytest.mark.soak),
        ("rest", "Sql_iceberg"),
    ],
)
def test_the_sql_tests_pass(minio, rest, place, suite):
    def failure(name):
        done = subprocess.run(
            [TESTS, f"--gtest_filter={name}"], env=environment, capture_output=True, text=True
        )
        return done.stdout + done.stderr if done.returncode else ""

    setup = on_s3("s3://lake/sql/$UNIQUE") if place == "s3" else on_rest(f"{rest.url}/$UNIQUE")
    environment = (
        SEALED
        | minio.environment()
        | {"TARN_TEST_SETUP": setup, "TARN_TEST_LACKS": "own" if place == "s3" else "own sqlite"}
    )
    chosen = [name for name in names(suite) if place == "s3" or name not in NOT_FOR_REST]
    assert len(chosen) > 30
    with ThreadPoolExecutor(2) as pool:
        failures = "".join(pool.map(failure, chosen))
    assert not failures, failures
