"""Starts a server process, waits for its log to show that it is ready, and kills it."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

# Far beyond the usual few seconds, since a busy machine is not a failure.
START_SECONDS = 300
JAVA_HOME = Path(sys.prefix, "lib", "jvm")
# The optimizing compiler would take a core from the program under test.
SMALL_JVM = ("-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
# A JVM whose speed is measured has ample memory and every optimization.
TIMED_JVM = ("-Xmx4g", "-XX:+UseParallelGC")


def java_command(folder: Path, tuning: Sequence[str] = SMALL_JVM) -> list[str | Path]:
    """The command for a JVM that keeps its temporary files in `folder`."""
    return [
        JAVA_HOME / "bin" / "java",
        *tuning,
        "-Djava.net.preferIPv4Stack=true",
        f"-Djava.io.tmpdir={folder}",
    ]


class Exited(RuntimeError):
    """The process ended too soon. The message holds the end of its log."""


class Process:
    """A child process, which runs from construction until `kill` or the end of the `with` block."""

    def __init__(
        self, command: Sequence[str | Path], environment: Mapping[str, str], log: Path
    ) -> None:
        self.log = log
        # The user's own accounts and server settings must not reach a test.
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("AWS_", "MINIO_", "SPARK_"))
        }
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                command,
                env={**inherited, "AWS_EC2_METADATA_DISABLED": "true", **environment},
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def check_running(self) -> None:
        """Raises `Exited` if the process has ended."""
        if self._process.poll() is not None:
            text = self.log.read_text(errors="replace")
            raise Exited(f"{self.log.stem} exited:\n{text[-4000:]}")

    def wait_for(self, pattern: str) -> re.Match[str]:
        """Waits until the log matches `pattern`."""
        deadline = time.monotonic() + START_SECONDS
        while True:
            self.check_running()
            text = self.log.read_text(errors="replace")
            if match := re.search(pattern, text):
                return match
            if time.monotonic() > deadline:
                raise TimeoutError(f"{self.log.stem} never logged {pattern!r}:\n{text[-4000:]}")
            time.sleep(0.05)

    def wait(self) -> None:
        self._process.wait(START_SECONDS)

    def kill(self) -> None:
        """Sends SIGKILL to the process and its descendants, whatever their process groups."""
        if self._process.poll() is not None:
            return
        # Stop the processes first, so that none can start a child or report another's death.
        family: set[int] = set()
        generation = {self._process.pid}
        while generation:
            _signal(generation, signal.SIGSTOP)
            family |= generation
            generation = _children(family) - family
        _signal(family, signal.SIGKILL)
        self._process.wait()


def _signal(pids: set[int], number: signal.Signals) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def _children(parents: set[int]) -> set[int]:
    children = set()
    for pid in (entry.name for entry in Path("/proc").iterdir() if entry.name.isdigit()):
        with contextlib.suppress(OSError):
            # The command's name comes earlier in the line, and may hold spaces.
            _state, parent, *_ = Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].split()
            if int(parent) in parents:
                children.add(int(pid))
    return children
