"""Pipelines, as `tarn pipeline` runs them."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from tarn import _native
from tarn.errors import Error, from_state
from tarn.workers import Workers


@dataclass(frozen=True)
class ViewRefresh:
    """How a materialized view is refreshed, and why."""

    method: Literal["merge", "replace", "full"]
    reason: str


@dataclass(frozen=True)
class FlowReport:
    """What a flow did, in one batch or in a whole run."""

    flow: str
    table: str
    outcome: Literal["up to date", "done", "waiting", "failed", "skipped", "no flow"]
    batches: int
    elapsed_ms: int
    counts: dict[str, int]
    violations: dict[str, int]
    version: int | None
    warnings: list[str]
    error: Error | None
    refresh: ViewRefresh | None = None


@dataclass(frozen=True)
class FlowPlan:
    """One flow of a pipeline, as `Pipeline.check` describes it."""

    flow: str
    table: str
    kind: str
    inputs: list[str]
    is_checked: bool
    error: Error | None
    warnings: list[str]
    refresh: ViewRefresh | None = None


class Pipeline:
    """A loaded pipeline, from `Connection.pipeline` or `Connection.replicate`.

    Only `stop` may overlap another call.
    """

    def __init__(self, pipeline: _native.Pipeline) -> None:
        self._pipeline = pipeline
        self._lock = threading.Lock()

    def run(
        self,
        *,
        continuous: bool = False,
        poll_seconds: float = 5,
        refresh: Sequence[str] = (),
        full_refresh: Sequence[str] = (),
        force: bool = False,
        on_batch: Callable[[FlowReport], object] | None = None,
        check: bool = True,
        workers: Workers | None = None,
    ) -> list[FlowReport]:
        """Processes the available input or, if `continuous`, goes on until `stop` or Ctrl-C.

        With `check`, the error of the first flow that failed is raised once the others have run.
        `on_batch` is called on another thread. If `on_batch` raises, the run stops and raises the
        same exception. `workers` are as in `Connection.use`.
        """
        if poll_seconds < 0.001:
            raise from_state("22023", f"poll_seconds is at least 0.001, not {poll_seconds}")
        with self._exclusive():
            reports = self._pipeline.run(
                continuous,
                round(poll_seconds * 1000),
                refresh,
                full_refresh,
                force,
                on_batch,
                workers,
            )
        for report in reports:
            if check and report.outcome == "failed" and report.error:
                raise from_state(report.error.sqlstate, f"{report.flow}: {report.error.message}")
        return reports

    def stop(self) -> None:
        """Makes `run` return after the batches that are running. Any thread may call this."""
        self._pipeline.stop()

    def check(self) -> list[FlowPlan]:
        """Resolves every flow, and writes nothing."""
        with self._exclusive():
            return self._pipeline.check()

    def status(self) -> list[dict[str, Any]]:
        """Returns a row for each flow, with the flow's last success and its backlog."""
        with self._exclusive():
            return self._pipeline.status()

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        if not self._lock.acquire(blocking=False):
            raise from_state("55000", "This pipeline is busy. Make another to use it meanwhile.")
        try:
            yield
        finally:
            self._lock.release()
