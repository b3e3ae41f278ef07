"""Tests PostgreSQL's JDBC driver against `tarn serve`. The checks are in jdbc/Checks.java."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.serving import make_certificate, serving


@pytest.fixture(scope="module")
def check(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jdbc")
    subprocess.run(
        ["javac", "-d", folder, Path(__file__).parent / "jdbc" / "Checks.java"], check=True
    )
    [driver] = Path(sys.prefix, "jars").glob("postgresql-*.jar")
    (folder / "password").write_text("secret")
    with serving(folder, "--password-file", "password", *make_certificate(folder)) as server:
        url = f"jdbc:postgresql://127.0.0.1:{server.port}/lake?user=ada&password=secret&sslmode=require"
        # Not UTC, so that a time which is shifted by the driver's offset shows.
        java = ["java", "-Duser.timezone=America/St_Johns", "-cp", f"{folder}:{driver}", "Checks"]

        def run(name, options=""):
            done = subprocess.run(
                [*java, name, url + options], capture_output=True, text=True, timeout=300
            )
            assert done.returncode == 0, done.stderr

        yield run


@pytest.mark.parametrize("options", ["", "&prepareThreshold=-1", "&preferQueryMode=simple"])
@pytest.mark.parametrize("name", ["everyType", "variant", "changes"])
def test_in_text_binary_and_simple_mode(check, name, options):
    check(name, options)


@pytest.mark.parametrize(
    "name", ["metadata", "cursors", "batches", "failedBatches", "fixedZone", "timeout", "dbeaver"]
)
def test_the_rest(check, name):
    check(name)
