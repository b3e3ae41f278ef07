"""Starts the `tarn` command line, a native program that is bundled in the wheel."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    program = Path(__file__).parent / "bin" / "tarn"
    # Python ignores SIGPIPE, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if "PYSPARK_PYTHON" not in os.environ:  # --spark needs a Python that has this package.
        os.environ.setdefault("PYSPARK_DRIVER_PYTHON", sys.executable)
    os.execv(program, ["tarn", *sys.argv[1:]])


if __name__ == "__main__":
    main()
