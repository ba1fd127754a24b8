"""Running tasks on threads, with progress and prompt cancellation.

Callers cut work into tasks of a few hundredths of a second, without regard to the number of
threads, and combine the results in order: so no result depends on the thread count.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads the BLAS that compiled loops call, so that it is limited too)
from threadpoolctl import ThreadpoolController

Task = TypeVar("Task")
Result = TypeVar("Result")

TASK_NANOSECONDS = 2e7
_WAKE_SECONDS = 0.1


@dataclass(frozen=True)
class _Job:
    threads: int = 1
    show_from: float | None = None  # the time from which bars are drawn
    stopped: threading.Event = field(default_factory=threading.Event)
    check_interrupt: Callable[[], object] = lambda: None


_job: ContextVar[_Job] = ContextVar("job", default=_Job())  # noqa: B039


class _SerialBlas:
    """Holds BLAS to one thread while any of our calls runs; the setting is process-wide."""

    def __init__(self) -> None:
        self._controller = ThreadpoolController().select(user_api="blas")
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limit = self._controller.limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.restore_original_limits()


_serial_blas = _SerialBlas()


@contextmanager
def working(
    threads: int,
    progress_delay: float | None = None,
    check_interrupt: Callable[[], object] = lambda: None,
) -> Iterator[None]:
    """Let the enclosed work use `threads` threads, and draw bars after `progress_delay` seconds.

    `check_interrupt` is called between tasks, and stops the work by raising.
    """
    show_from = None if progress_delay is None else time.monotonic() + progress_delay
    token = _job.set(_Job(threads, show_from, check_interrupt=check_interrupt))
    try:
        with _serial_blas:
            yield
    finally:
        _job.reset(token)


def thread_count() -> int:
    """Return how many threads the current work may use."""
    return _job.get().threads


def tracked(results: Iterable[Result], count: int, label: str | None) -> Iterable[Result]:
    """Show progress through `results`, if the current work shows any."""
    show_from = _job.get().show_from
    if show_from is None or label is None:
        return results
    from tqdm.auto import tqdm

    delay = max(0.0, show_from - time.monotonic())
    return tqdm(results, desc=label, total=count, delay=delay, leave=False, unit="step")


def _result(future: Future[Result]) -> Result:
    """Wait in short steps: under Polars' signal handler, Ctrl-C does not end an untimed wait."""
    check_interrupt = _job.get().check_interrupt
    while not future.done():
        with suppress(TimeoutError):
            future.exception(_WAKE_SECONDS)
        check_interrupt()
    return future.result()


def in_order(
    executor: Executor, function: Callable[[Task], Result], tasks: Iterable[Task], in_flight: int
) -> Iterator[Result]:
    """Map over an executor, with a bounded number of tasks submitted at a time."""
    pending: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            pending.append(executor.submit(function, task))
            if len(pending) >= in_flight:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
    finally:
        for future in pending:
            future.cancel()


def _serially(function: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    job = _job.get()
    for task in tasks:
        if job.stopped.is_set():
            raise CancelledError
        job.check_interrupt()
        yield function(task)


def _on_threads(function: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[Result]:
    job = _job.get()
    inner = _Job()
    # A pool per call: a global one would hang after a fork.
    with ThreadPoolExecutor(job.threads, initializer=_job.set, initargs=(inner,)) as pool:
        try:
            yield from in_order(pool, function, tasks, 4 * job.threads)
        finally:
            inner.stopped.set()


def spread(
    function: Callable[[Task], Result],
    tasks: Sequence[Task],
    label: str | None = None,
    *,
    threaded: bool = True,
) -> Iterator[Result]:
    """Yield `function(task)` for each task in order. A task's own `spread` calls run serially."""
    run = _on_threads if threaded and len(tasks) > 1 and thread_count() > 1 else _serially
    yield from tracked(run(function, tasks), len(tasks), label)


def run_all(
    function: Callable[[Task], object], tasks: Sequence[Task], label: str | None = None
) -> None:
    """Run tasks that write their own results."""
    deque(spread(function, tasks, label), maxlen=0)
