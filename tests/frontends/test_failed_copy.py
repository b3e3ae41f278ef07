"""Tests that a COPY that fails during a write terminates and leaves no file.

The workaround is in src/engine/duck/workarounds/replaced_functions.cc. The loader finds it
differently in the program and in the Python module, so both are tested.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

COPY = """COPY (SELECT if(range < 250000, md5(range::STRING), error('late')) FROM range(400000))
          TO '{}.parquet'"""
FRONTENDS = {
    "program": [os.environ["TARN"], "-w", "warehouse", "-c"],
    "module": [
        sys.executable,
        "-c",
        "import sys, tarn; tarn.connect('warehouse').sql(sys.argv[1])",
    ],
}


@pytest.mark.parametrize("frontend", FRONTENDS)
def test_a_copy_that_fails_late_ends(tmp_path, frontend):
    def copy(name):
        command = [*FRONTENDS[frontend], COPY.format(name)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    # The race needs more threads than cores.
    with ThreadPoolExecutor(2 * os.cpu_count()) as pool:
        for ran in pool.map(copy, range(30)):
            assert ran.returncode == 1
            assert "late" in ran.stderr
    assert not list(tmp_path.glob("*.parquet"))
