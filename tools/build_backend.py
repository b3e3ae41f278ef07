"""What pip calls to build Tarn from source.

The compiler and the libraries come from conda-forge, so the work is the Makefile's.
"""

import os
import shutil
import subprocess
from pathlib import Path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip's isolation variables are meant for this interpreter, and would break the build's Python.
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYTHON", "PIP_BUILD_TRACKER", "_PYPROJECT_HOOKS"))
    }
    subprocess.run(["make", "package"], check=True, env=environment)
    wheel = max(Path("build/packages").glob("*.whl"), key=os.path.getmtime)
    shutil.copy(wheel, wheel_directory)
    return wheel.name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise RuntimeError("Tarn has no source distribution. Install it from a clone or a git URL.")
