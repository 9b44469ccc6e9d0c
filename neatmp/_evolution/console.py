"""Where an evolution tells its user what is happening."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol


class Bar(Protocol):
    def advance(self, steps: float = 1, status: str | None = None) -> None: ...


@dataclass(frozen=True)
class Console:
    show: Callable[[str], None]  # results
    note: Callable[[str], None]  # what the run is doing
    warn: Callable[[str], None]
    bar: Callable[[str, float, float], AbstractContextManager[Bar]]  # takes the title, all steps and those done
