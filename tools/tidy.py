"""Runs clang-tidy on every file of a build, on all cores."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path


def complaints(build: Path, file: str) -> str:
    run = subprocess.run(
        ["clang-tidy", "--quiet", "-p", str(build), file], capture_output=True, text=True
    )
    return (run.stdout or run.stderr or f"clang-tidy failed on {file}\n") if run.returncode else ""


def main() -> int:
    build = Path(sys.argv[1])
    commands = json.loads((build / "compile_commands.json").read_text())
    files = sys.argv[2:] or sorted({c["file"] for c in commands if c["file"].endswith(".cc")})
    failed = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for text in pool.map(partial(complaints, build), files):
            print(text, end="", flush=True)
            failed += bool(text)
    print(f"clang-tidy found faults in {failed} of {len(files)} files")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
