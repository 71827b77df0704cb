"""An array in a file, read a window at a time."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np


class FileArray:
    """It pickles as the means to open its file, so a cluster's workers read their own pixels.

    `opener` takes no arguments and returns something that can be sliced.
    """

    def __init__(
        self, opener: Callable[[], Any], shape: tuple[int, ...], dtype: Any, has_gaps: bool = False
    ) -> None:
        self.has_gaps = has_gaps
        """Whether its windows are masked where there are no data."""
        self._opener, self.shape, self.dtype = opener, tuple(shape), np.dtype(dtype)
        self._opened: Any = None
        self._lock = threading.Lock()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return FileArray, (self._opener, self.shape, self.dtype, self.has_gaps)

    def __getitem__(self, key: Any) -> Any:
        with self._lock:
            if self._opened is None:
                self._opened = self._opener()
        return self._opened[key]

    def mapped(
        self, change: Callable[[Any], Any], shape: tuple[int, ...], dtype: Any
    ) -> "FileArray":
        """These pixels with other channels, as the last axis. `change` makes those of a window."""
        return FileArray(
            partial(_Mapped, self, change, len(shape) - 1), shape, dtype, self.has_gaps
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self[(slice(None),) * self.ndim], dtype)


@dataclass(frozen=True)
class _Mapped:
    array: FileArray
    change: Callable[[Any], Any]
    channel_axis: int

    def __getitem__(self, key: tuple[Any, ...]) -> Any:
        return self.change(self.array[key[: self.channel_axis]])[..., *key[self.channel_axis :]]
