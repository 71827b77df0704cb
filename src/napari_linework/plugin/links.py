"""Connections to events, kept so that they can all be undone."""

from collections.abc import Callable
from typing import Any


class Links:
    def __init__(self) -> None:
        self._made: list[tuple[Any, Callable[..., Any]]] = []

    def __len__(self) -> int:
        return len(self._made)

    def add(self, event: Any, callback: Callable[..., Any]) -> None:
        event.connect(callback)
        self._made.append((event, callback))

    def clear(self) -> None:
        while self._made:
            event, callback = self._made.pop()
            event.disconnect(callback)
