"""Times each batch of a continuous pipeline."""

import json
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from bench.sides import Tarn, high_water_mark


@dataclass
class Progress:
    """The time and the bytes written so far, at the start and after each batch."""

    seconds: list[float]
    written_bytes: list[float]
    peak_bytes: int = 0


def first_and_last(totals: list[float]) -> tuple[float, float]:
    """What the first and the last tenth of the batches added to one of a Progress's lists.

    The very first batch is left out, since it includes starting the process.
    """
    tenth = max((len(totals) - 1) // 10, 1)
    return totals[1 + tenth] - totals[1], totals[-1] - totals[-1 - tenth]


def _written_bytes(pid: int) -> int:
    return int(Path(f"/proc/{pid}/io").read_text().split("wchar:")[1].split()[0])


def follow(side: Tarn) -> Progress:
    """Runs the side's batches through a continuous pipeline, which maintains the table."""
    progress = Progress([time.perf_counter()], [0])
    command = [*side.pipeline_command(), "--continuous"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            for line in process.stderr or []:
                if json.loads(line).get("event") != "batch":
                    raise RuntimeError(line)
                progress.seconds.append(time.perf_counter())
                progress.written_bytes.append(_written_bytes(process.pid))
                if len(progress.seconds) > side.orders.batch_count:
                    break
            progress.peak_bytes = high_water_mark(process.pid)
            return progress
        finally:
            process.send_signal(signal.SIGINT)
            process.communicate()
