"""Runs clang-tidy on every unit of a build, on all cores: tidy.py BUILD [SOURCE...].

A unit that has passed is checked again only when something that the check reads has changed.
"""

import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PASSED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tarn", "tidy")


def digest(*parts: bytes) -> bytes:
    """A hash that ignores the checkout's path, so that all checkouts share the cache."""
    return hashlib.sha256(b"\0".join(parts).replace(bytes(ROOT), b"")).digest()


@cache
def digest_of(path: str) -> bytes:
    return digest(path.encode(), Path(path).read_bytes())


def headers(commands: list[dict[str, str]]) -> dict[str, set[str]]:
    """The headers that each file includes. A file that does not compile is left out."""
    # A precompiled header would hide the headers inside it.
    plain = [
        {**entry, "command": re.sub(r"-Xclang -include-pch -Xclang \S+", "", entry["command"])}
        for entry in commands
    ]
    with tempfile.NamedTemporaryFile("w", suffix=".json") as database:
        json.dump(plain, database)
        database.flush()
        scan = subprocess.run(
            [
                "clang-scan-deps",
                "-format=experimental-full",
                "-compilation-database",
                database.name,
            ],
            stdout=subprocess.PIPE,
        )
    found: dict[str, set[str]] = {}
    for unit in json.loads(scan.stdout or "{}").get("translation-units", []):
        for command in unit["commands"]:
            found.setdefault(command["input-file"], set()).update(command["file-deps"])
    return found


def stamps(commands: list[dict[str, str]]) -> dict[str, Path]:
    """For each file, the path of the stamp that records a pass with the file's current inputs."""
    version = subprocess.run(["clang-tidy", "--version"], capture_output=True, check=True).stdout
    rules = [
        version,
        digest_of(str(ROOT / ".clang-tidy")),
        digest_of(str(Path(__file__).resolve())),
    ]
    return {
        file: PASSED
        / digest(
            *rules,
            *(entry["command"].encode() for entry in commands if entry["file"] == file),
            *map(digest_of, sorted(included)),
        ).hex()
        for file, included in headers(commands).items()
    }


def complaints(build: Path, stamp_of: dict[str, Path], file: str) -> str:
    stamp = stamp_of.get(file)
    if stamp and stamp.exists():
        return ""
    run = subprocess.run(
        ["clang-tidy", "--quiet", "-p", str(build), file], capture_output=True, text=True
    )
    if run.returncode:
        return run.stdout or run.stderr or f"clang-tidy failed on {file}\n"
    if stamp:
        stamp.touch()
    return ""


def sources_of(unit: str) -> set[str]:
    """Our source files in a unit: the unit itself, or those that a unity build includes in it."""
    if unit.endswith(".cc"):
        return {unit}
    return set(re.findall(r'^#include "(.+\.cc)"', Path(unit).read_text(), re.MULTILINE))


def main() -> int:
    build = Path(sys.argv[1])
    commands = json.loads((build / "compile_commands.json").read_text())
    wanted = {str(Path(source).resolve()) for source in sys.argv[2:]}
    sources = {entry["file"]: sources_of(entry["file"]) for entry in commands}
    files = sorted(unit for unit, own in sources.items() if (own & wanted if wanted else own))
    stamp_of = stamps([entry for entry in commands if entry["file"] in files])
    PASSED.mkdir(parents=True, exist_ok=True)
    failed = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for text in pool.map(partial(complaints, build, stamp_of), files):
            print(text, end="", flush=True)
            failed += bool(text)
    print(f"clang-tidy found problems in {failed} of {len(files)} units")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
