"""What a search's candidates mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from neatmp._program import Program
from neatmp._search import Candidate, Space


@dataclass(frozen=True)
class Entrant:
    text: str  # the candidate, as a checkpoint holds it
    program: Program | None  # None if it does not fit its dialect's limits
    nodes: int = 0
    genes: int = 0


class Searchable(Protocol):
    """A family of programs: the networks of one model, or one program with any constants."""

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

    def program(self, text: str) -> Program | None: ...

    def files(self, text: str, notes: Sequence[str]) -> dict[str, str]:
        """By suffix, what a user keeps of a candidate: a ".progmp" with these notes in it, and perhaps more."""
