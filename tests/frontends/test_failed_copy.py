"""A COPY that fails while a write is under way ends, and leaves no file. See src/engine/duck/workarounds/replaced_functions.cc.

The loader finds the repair by another way in the program than in the Python module.
"""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

COPY = """COPY (SELECT if(range < 250000, md5(range::STRING), error('late')) FROM range(400000))
          TO '{}.parquet'"""
WAYS = {
    "program": [os.environ["TARN"], "-w", "warehouse", "-c"],
    "module": [
        sys.executable,
        "-c",
        "import sys, tarn; tarn.connect('warehouse').sql(sys.argv[1])",
    ],
}


@pytest.mark.parametrize("way", WAYS)
def test_a_copy_that_fails_late_ends(tmp_path, way):
    def copy(name):
        command = [*WAYS[way], COPY.format(name)]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)

    # The race needs more threads than cores.
    with ThreadPoolExecutor(2 * os.cpu_count()) as pool:
        for ran in pool.map(copy, range(30)):
            assert ran.returncode == 1
            assert "late" in ran.stderr
    assert not list(tmp_path.glob("*.parquet"))
