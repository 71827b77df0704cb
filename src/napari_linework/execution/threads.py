"""Run kernels side by side, and tell the caller how far they are."""

import itertools
import math
import operator
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[float], object]


def available_cores() -> int:
    """The number of cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool a process: a forked child inherits the parent's pool but not its threads."""
    return ThreadPoolExecutor(available_cores(), thread_name_prefix="linework")


def rising(progress: Progress | None) -> Progress | None:
    """A callback that never steps back, though the levels of a pyramid interleave their stages."""
    if progress is None:
        return None
    most = 0.0

    def report(done: float) -> None:
        nonlocal most
        most = max(most, done)
        progress(most)

    return report


@dataclass(frozen=True)
class Team:
    """The threads of one run, and the share of its progress bar that a stage fills."""

    workers: int = 1
    progress: Progress | None = None
    start: float = 0.0
    stop: float = 1.0

    def share(self, start: float, stop: float) -> "Team":
        """The same team, reporting within a part of this one's share."""
        if self.progress is None:
            return self
        span = self.stop - self.start
        return Team(
            self.workers, self.progress, self.start + start * span, self.start + stop * span
        )

    def report(self, done: float) -> None:
        """Call the progress callback, which cancels the run by raising."""
        if self.progress is not None:
            self.progress(self.start + done * (self.stop - self.start))

    def run(self, tasks: Sequence[Callable[[], Any]]) -> list[Any]:
        """The results of tasks. They start in order, so one may wait for those before it."""
        return self.map(operator.call, tasks)

    def map(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Apply `work` to each item, in order. The calling thread works too, and alone reports."""
        results: list[Any] = [None] * len(items)
        tickets = itertools.count()
        failed = False

        def drain(reporting: bool) -> None:
            nonlocal failed
            try:
                while not failed and (index := next(tickets)) < len(items):
                    results[index] = work(items[index])
                    if reporting:
                        self.report((index + 1) / len(items))
            except BaseException:
                failed = True
                raise

        extra = range(min(self.workers, len(items)) - 1)
        helpers = [_pool(os.getpid()).submit(drain, False) for _ in extra]
        try:
            drain(True)
        finally:
            errors = [future.exception() for future in helpers if not future.cancel()]
        for error in filter(None, errors):
            raise error
        return results


class Once(Generic[Result]):
    """A result that several tasks need. The first to ask works it out, and the others wait."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._work, self._lock = work, threading.Lock()
        self._result: Result | None = None

    def __call__(self) -> Result:
        with self._lock:
            if self._result is None:
                self._result = self._work()
            return self._result


class Gate:
    """Holds threads back until it is opened, once. An `Event` takes far longer to make."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lock.acquire()

    def open(self) -> None:
        self._lock.release()

    def wait(self) -> None:
        with self._lock:
            pass


_scratch = threading.local()
_MOST_SCRATCH = 8 << 20
_CACHE_LINE = 64  # a vector that straddles two takes twice as long to load


def scratch(name: str, shape: tuple[int, ...], dtype: type) -> NDArray[Any]:
    """An array of 4-byte items that is this thread's until it next asks for this name.

    Fresh memory costs a page fault every 4 kB, which is a fifth of the time on a small image.
    """
    size = 4 * math.prod(shape)
    if size > _MOST_SCRATCH:
        return np.empty(shape, dtype)
    store = vars(_scratch)
    if name not in store or len(store[name]) < size:
        memory = np.empty(size + _CACHE_LINE, np.uint8)
        store[name] = memory[-memory.ctypes.data % _CACHE_LINE :]
    return np.ndarray(shape, dtype, store[name])
