"""What every engine offers. The engines themselves are in catalog/."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from neatmp._engines.counters import Counters
from neatmp._engines.log import Log
from neatmp._scenario.setup import Setup


@dataclass(frozen=True)
class Limits:
    """How to supervise a run. Only the first two depend on the setup."""

    cpu_seconds: float | None = None  # of the worker's own process; past this, the run has hung
    wall_seconds: float | None = None  # the same for an engine that sleeps while other processes do its work
    batches: bool = True  # whether a result's `cpu_seconds` is about all that a job takes, so that jobs can be batched
    clean_up_seconds: float = 0  # if not 0, SIGTERM must raise an exception, and SIGKILL must wait for this long
    jobs_per_worker: int | None = None  # a worker is replaced after so many, which bounds what the engine can leak


@dataclass(frozen=True)
class Lack:
    """Something that an engine needs and this machine does not have."""

    reason: str
    remedy: str = ""  # a shell command
    blocks: bool = True  # false if `prepare` makes up for it

    def __str__(self) -> str:
        return f"{self.reason}: {self.remedy}" if self.remedy else self.reason


class Engine(ABC):
    """A pure function of a setup and a ProgMP text. Making one loads no native code and starts no process."""

    realism: int  # engines are listed in ascending order of this
    has_stock_scheduler = False  # whether it takes an empty source, as Linux's own scheduler
    real_kernel = False  # whether the program runs on Linux's own TCP, so that the engine can validate a winner

    @abstractmethod
    def lack(self) -> Lack | None:
        """What keeps the engine from running on this machine right now."""

    def check(self, setup: Setup) -> None:  # noqa: B027
        """Raise InputError for what the engine cannot run on any machine."""

    def prepare(self) -> None:  # noqa: B027
        """Do the one-off work, before several workers all start on it."""

    @abstractmethod
    def limits(self, setup: Setup) -> Limits: ...

    @abstractmethod
    def simulate(self, setup: Setup, source: str, log: Log | None) -> Counters:
        """Run once. Raise the log's `overflow` or `failure` as soon as either happens."""
