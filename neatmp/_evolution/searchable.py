"""What a search's candidates mean."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from neatmp._evolution.pruning import Fitness
from neatmp._neat import Params
from neatmp._program import Program
from neatmp._search import Candidate, Search, Space
from neatmp.translator import Model

Mapper = Callable[[Callable[[str], str | None], Sequence[str]], list[str | None]]  # a runner's `map`


@dataclass(frozen=True)
class Entrant:
    text: str  # the candidate, as a checkpoint holds it
    program: Program | None  # None if it does not fit its dialect's limits
    nodes: int = 0
    genes: int = 0


class Searchable(Protocol):
    """A family of programs: the networks of one model, rule sets, or one program with any constants."""

    @property
    def verb(self) -> str:
        """What a winner's comments say was done to it."""

    @property
    def space(self) -> Space: ...

    @property
    def pool(self) -> Sequence[Program]:
        """What its programs choose among. The winner is compared with each."""

    @property
    def references(self) -> Sequence[Program]:
        """What its programs are measured against, unless the problem says otherwise."""

    @property
    def seeded(self) -> Sequence[str]:
        """The texts of candidates that are finalists whatever the search finds."""

    def variations(self, text: str) -> Sequence[str]:
        """Candidates that trade one thing for another more, or less, than this one does."""

    def entrant(self, candidate: Candidate) -> Entrant: ...

    def entrants(self, candidates: Sequence[Candidate], mapper: Mapper) -> list[Entrant]:
        """As `entrant` gives them. The mapper runs a function in other processes, for the costly part."""

    def program(self, text: str) -> Program | None: ...

    def files(self, text: str, notes: Sequence[str]) -> dict[str, str]:
        """By suffix, what a user keeps of a candidate: a ".progmp" with these notes in it, and perhaps more."""


class Learnable(Searchable, Protocol):
    """A mode of `evolve`, with what a run's folder and its checkpoints record of it."""

    @property
    def mode(self) -> str: ...

    @property
    def model(self) -> Model:
        """Its inputs, its pool and its programs' header."""

    @property
    def params(self) -> Params | None:
        """NEAT's, if it has networks."""

    @property
    def start_texts(self) -> Sequence[str]: ...

    @property
    def ancestry(self) -> str:
        """The comments that say what its start was trained on."""

    @property
    def onlookers(self) -> Sequence[Program]:
        """What the tables show beside the winner and its rivals."""

    def population_file(self, search: Search) -> str | None:
        """What `start=` can begin another run from."""


@runtime_checkable
class Refinable(Protocol):
    """A family that is searched around a start that works, against the tuned library, and whose best is shortened."""

    @property
    def shortening_programs(self) -> int:
        """About how many programs are scored for `ladder` and `shortened`."""

    def starts(self) -> dict[str, Program]:
        """By name, those to choose among; none if the user has chosen."""

    def ladder(self, text: str, fitness: Fitness) -> list[str]:
        """The candidate at each size, from the smallest up to its own; none if size is not traded for score."""

    def shortened(self, text: str, fitness: Fitness) -> str:
        """Without the parts that earn nothing."""

    def discount(self, text: str) -> float:
        """The factor on its fitness by which its size counts against it."""
