"""Work in the background, with results, errors and progress delivered on the GUI thread."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

from qtpy.QtCore import QObject, Signal

from napari_linework.execution.threads import Progress

Work = Callable[[Progress], Any]


class Runner(QObject):
    """Does one piece of work at a time. Starting another cancels it, so the newest request wins.

    napari's own workers stop only at a yield, and lose a RuntimeError without a word.
    """

    progressed = Signal(float)
    failed = Signal(object)
    _ended = Signal(object, object, object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._cancelled = threading.Event()
        self._then: Callable[[Any], None] | None = None
        self._thread: threading.Thread | None = None
        self._ended.connect(self._deliver)

    @property
    def is_busy(self) -> bool:
        return self._then is not None

    def start(self, work: Work, then: Callable[[Any], None]) -> None:
        """`work` gets a progress callback, which raises once the work is cancelled."""
        self.cancel()
        self._cancelled, self._then = threading.Event(), then
        arguments = work, self._cancelled, self._thread
        self._thread = threading.Thread(target=self._work, args=arguments, name="linework-run")
        self._thread.start()

    def cancel(self) -> None:
        """Return at once. The work stops at its next report, and its result is dropped."""
        self._cancelled.set()
        self._then = None

    def _work(
        self, work: Work, cancelled: threading.Event, previous: threading.Thread | None
    ) -> None:
        def report(done: float) -> None:
            if cancelled.is_set() or not threading.main_thread().is_alive():
                raise CancelledError
            self.progressed.emit(done)

        if previous is not None:
            previous.join()
        result = error = None
        try:
            report(0.0)
            result = work(report)
        except Exception as caught:
            error = caught
        with suppress(RuntimeError):  # the widget was closed, and Qt has deleted this object
            self._ended.emit(cancelled, result, error)

    def _deliver(self, cancelled: threading.Event, result: Any, error: Exception | None) -> None:
        if cancelled.is_set() or self._then is None:
            return
        then, self._then = self._then, None
        if error is None:
            try:
                then(result)
            except Exception as caught:
                error = caught
        if error is not None:
            self.failed.emit(error)
