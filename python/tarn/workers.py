"""Other processes that share the work of AUTO CDC, mirrors and compaction."""

from collections.abc import Sequence
from typing import Protocol


class Workers(Protocol):
    """A pool of processes that run tasks for a connection, such as `tarn.spark.Executors`."""

    @property
    def count(self) -> int:
        """How many tasks the workers can run at once."""

    def run(self, tasks: list[bytes]) -> Sequence[bytes]:
        """Passes each task to `Connection.run_task` on a worker, and returns the replies in order.

        A task may be run any number of times. Tasks can hold storage keys, so do not log them.
        """
