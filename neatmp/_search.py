"""Ask and tell: an optimiser proposes candidates, and is told their scores."""

import hashlib
import importlib
import json
import math
import pkgutil
import reprlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Protocol, cast

import numpy as np

from neatmp import _optimisers
from neatmp._errors import InputError, Warnings
from neatmp._files import suggest
from neatmp._genome import with_weights
from neatmp._neat import Genome, Params, Population
from neatmp._usercode import UserCode

MAX_POPULATION = 20_000
_MAX_WEIGHT = 8  # as in NEAT
_SMALL_WEIGHT = 0.1
_WEIGHT_SPAN = 2 * math.asinh(_MAX_WEIGHT / _SMALL_WEIGHT)
_FAR = 5  # such a candidate is probably in a constant's own units
OPTIMISERS = tuple(module.name for module in pkgutil.iter_modules(_optimisers.__path__))

Candidate = Genome | Sequence[float] | str


@dataclass(frozen=True)
class Space:
    """What an optimiser searches. A candidate is a list of numbers from 0 to 1, one for each weight or constant.

    Attributes:
        start: The candidate to start from. Every candidate is as long as this one.
        population: How many candidates the user asked for in each generation.
        seed: The seed for all of the optimiser's random numbers.
    """

    start: Sequence[float]
    population: int
    seed: int

    def sample(self, generation: int) -> Sequence[Candidate]:
        """Random candidates, as many as `population`, which depend only on the seed and on this number."""
        random = np.random.default_rng([self.seed, generation])
        return list(random.random((self.population, len(self.start))).tolist())


@dataclass(frozen=True)
class GenomeSpace(Space):
    """Here a genome is a candidate too, and numbers are the weights of the first start genome."""

    genomes: Sequence[Genome]
    params: Params

    def spawn(self, generation: int) -> Population:
        """The start genomes with random weights. At first, those that have been evolved already also keep their own."""
        if generation:
            return Population(self.genomes, self.params, derived_seed(self.seed, generation))
        evolved = any(gene.weight for genome in self.genomes for gene in genome.genes)
        return Population(self.genomes, self.params, self.seed, keep_start=evolved)

    def sample(self, generation: int) -> Sequence[Candidate]:
        return self.spawn(generation).genomes


@dataclass(frozen=True)
class NearSpace(GenomeSpace):
    """The surroundings of a network that is good already. A step scales a large weight, and shifts a small one."""

    step: float = 0.04  # of each number's range, at first: a factor of about 1.5

    def around(self, genome: Genome) -> "NearSpace":
        weights = np.clip([gene.weight for gene in genome.genes], -_MAX_WEIGHT, _MAX_WEIGHT)
        shares = [min(max(0.5 + math.asinh(weight / _SMALL_WEIGHT) / _WEIGHT_SPAN, 0), 1) for weight in weights]
        return replace(self, start=shares, genomes=[genome])

    def genome(self, shares: Sequence[float]) -> Genome:
        """Its weights are whole hundredths, which a program can show as they are."""
        weights = (round(_SMALL_WEIGHT * math.sinh((share - 0.5) * _WEIGHT_SPAN), 2) for share in shares)
        return with_weights(self.genomes[0], weights)

    def sample(self, generation: int) -> Sequence[Candidate]:
        random = np.random.default_rng([self.seed, generation])
        return list(random.normal(self.start, self.step, (self.population, len(self.start))).clip(0, 1).tolist())


@dataclass(frozen=True)
class TextSpace(Space):
    """Here a candidate is a text, which only the optimisers that know its language can propose."""

    optimisers: ClassVar[tuple[str, ...]]


class Optimiser(Protocol):
    """What `search=` builds from a `Space`. Any class with these two methods will do.

    To resume a run, neatmp builds it anew and tells it the same scores again, so it must draw its random numbers from
    the space's seed. One with the methods `save_state() -> str` and `load_state(text)` is restored by those instead.
    """

    def ask(self) -> Any:
        """The next generation: a list or array of candidates. Numbers outside 0 to 1 are clipped."""

    def tell(self, scores: list[float]) -> None:
        """Take the scores of the last `ask`, in its order. Higher is better, and the reference scores 1."""


SearchLike = str | Callable[[Space], Optimiser]


class Search:
    """An optimiser whose proposals are checked, and whose state a checkpoint can hold."""

    def __init__(self, search: SearchLike, space: Space, warnings: Warnings, base: Path = Path()) -> None:
        self._space, self._warnings = space, warnings
        self._code: UserCode | None = None
        self._asked: list[Candidate] = []
        self._told: list[tuple[str, list[float]]] = []  # each generation's digest and scores
        if isinstance(space, TextSpace) and search not in space.optimisers:
            raise InputError(
                "`search=`: that optimiser cannot search this mode", f"use {' or '.join(space.optimisers)}"
            )
        if isinstance(search, str) and search in OPTIMISERS:
            self.name = self.digest = search
            self._optimiser = importlib.import_module(f"{_optimisers.__name__}.{search}").OPTIMISER(space)
        elif isinstance(search, str) and ":" not in search.strip(":"):
            fix = suggest(search, OPTIMISERS, f"use {', '.join(OPTIMISERS)} or FILE.py:CLASS")
            raise InputError(f"`search=`: there is no optimiser '{search}'", fix)
        else:
            self._code = UserCode.load(search, base) if isinstance(search, str) else UserCode.of(search)
            self.name, self.digest = self._code.name, self._code.digest
            self._code.taking("space")
            with self._running("starting the optimiser"):
                self._optimiser = self._code.function(space)
        self._has_state = hasattr(self._optimiser, "load_state")
        if lacking := [
            name
            for name in ("ask", "tell", *["save_state"] * self._has_state)
            if not callable(getattr(self._optimiser, name, None))
        ]:
            raise self._error(f"has no method '{lacking[0]}'", "see help(neatmp.Optimiser)")

    @property
    def species(self) -> int:
        return 1 if self._code else int(getattr(self._optimiser, "species", 1))

    @property
    def incumbents(self) -> int:
        """How many of the first candidates are the optimiser's best so far, against which it measures the others."""
        return 0 if self._code else int(getattr(self._optimiser, "incumbents", 0))

    @property
    def needs_winner(self) -> bool:
        """One that moves to the middle of its better candidates has little use for knowing which is the very best."""
        return self.incumbents > 0 or self.favourite is None

    @property
    def favourite(self) -> Candidate | None:
        """The middle of its candidates, or its leader. Where scores are noisy, it is better than the luckiest one."""
        is_known = self._code is None and isinstance(self._space, NearSpace | TextSpace)
        return getattr(self._optimiser, "favourite", None) if is_known else None

    def population(self, text_of: Callable[[Candidate], str]) -> str:
        """NEAT's next generation with its species, or any other optimiser's last, led by its favourite."""
        if self._code is None and hasattr(self._optimiser, "to_text"):
            return str(self._optimiser.to_text())
        middle = [] if (favourite := self.favourite) is None else [favourite]
        return "".join(map(text_of, [*middle, *self._asked]))

    def ask(self) -> list[Candidate]:
        with self._running("asking for candidates"):
            proposed = self._optimiser.ask()
            proposed = proposed.tolist() if isinstance(proposed, np.ndarray) else proposed
            proposed = list(islice(proposed, MAX_POPULATION + 1)) if isinstance(proposed, Iterable) else proposed
        if not isinstance(proposed, list) or not 0 < len(proposed) <= MAX_POPULATION:
            what = f"{len(proposed):,} candidates" if isinstance(proposed, list) else reprlib.repr(proposed)
            raise self._error(f"proposed {what}", f"return a list of 1 to {MAX_POPULATION:,} candidates from ask()")
        self._asked = list(map(self._checked, proposed))
        return self._asked

    def tell(self, scores: list[float]) -> None:
        if not self._has_state:
            self._told.append((self._digest(), list(scores)))
        with self._running("telling the scores"):
            self._optimiser.tell(scores)

    def save(self) -> str:
        with self._running("saving the optimiser's state"):
            return str(self._optimiser.save_state()) if self._has_state else json.dumps(self._told)

    def restore(self, state: str) -> bool:
        """Whether the optimiser is exactly where it was."""
        if self._has_state:
            with self._running("restoring the optimiser's state"):
                self._optimiser.load_state(state)
            return True
        exact = True
        for digest, scores in json.loads(state):
            if len(self.ask()) != len(scores):
                raise self._error("proposes other candidates than before", "draw its random numbers from space.seed")
            exact &= self._digest() == digest
            self.tell(scores)
        return exact

    def _checked(self, candidate: Any) -> Candidate:
        if isinstance(candidate, str if isinstance(self._space, TextSpace) else Genome):
            return cast(Candidate, candidate)
        wanted = len(self._space.start)
        try:
            numbers = np.array(candidate, dtype=float)
        except (TypeError, ValueError):
            numbers = np.empty(0)
        if numbers.shape != (wanted,) or not np.isfinite(numbers).all():
            fix = f"return a list of candidates, each a list of {wanted} finite numbers like space.start"
            raise self._error(f"proposed the candidate {reprlib.repr(candidate)}", fix)
        if abs(numbers - 0.5).max() > _FAR:
            self._warnings.add(f"the optimiser '{self.name}' proposes numbers far outside 0 to 1, which are clipped")
        return list(numbers.clip(0, 1).tolist())

    def _digest(self) -> str:
        plain = [each.to_text() if isinstance(each, Genome) else each for each in self._asked]
        return hashlib.sha256(json.dumps(plain).encode()).hexdigest()[:16]

    def _running(self, doing: str) -> AbstractContextManager[None]:
        return self._code.running(doing) if self._code else nullcontext()

    def _error(self, fault: str, fix: str) -> InputError:
        return (self._code.error if self._code else InputError)(f"the optimiser '{self.name}' {fault}", fix)


def derived_seed(*parts: int) -> int:
    """64 bits that depend on the parts alone, on any platform and Python version."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8], "big")
