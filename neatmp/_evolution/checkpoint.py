"""Everything that a run needs to go on, and its checkpoint format: JSON with a version and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from neatmp._errors import InputError

FORMAT_VERSION = 2


class Damaged(Exception):
    """A checkpoint was cut short or altered."""


class Champion(BaseModel):
    """A generation's best candidate, and how it did on the yardstick."""

    genome: str  # or a program's constants, or rules
    code_digest: str
    generation: int
    fitness: float
    qualifies: bool


class Generation(BaseModel):
    """What a listener gets after each generation, and a row of history.csv. The reference has a fitness of 1.

    Attributes:
        generation: Its number, from 1.
        best_fitness: The best on the generation's own seeds, which is partly luck.
        mean_fitness: The mean on those seeds.
        champion_fitness: That of the generation's best, scored again on seeds that never change.
        best_so_far: The best champion's of all generations.
        species: NEAT's species; 1 for any other optimiser.
        simulations: Those run for the generation and its champions.
        packets: Those that these simulations carried, which measures their cost on any machine.
    """

    generation: int
    best_fitness: float
    mean_fitness: float
    champion_fitness: float
    best_so_far: float
    species: int
    mean_nodes: float
    mean_genes: float
    champion_nodes: int
    champion_genes: int
    simulations: int
    packets: int = 0


class Finalist(BaseModel):
    genome: str
    fitness: float  # in the engine that picks the winner
    misses: list[str]


class FrontPoint(BaseModel):
    genome: str
    score: float  # over the reference's
    fields: dict[str, float]  # means: the required ones, and the objective's
    qualifies: bool


class Selection(BaseModel):
    """The choice of a winner, after so many generations and with so many final seeds."""

    generations: int
    final_seeds: int
    finalists: list[Finalist]  # of the last attempt, best first
    seeds: dict[str, tuple[int, int]]  # each stage's first and last
    front: list[FrontPoint] = []
    sizes: list[FrontPoint] = []  # of a rule set; their fields begin with the rules and the inputs that these read

    @property
    def winner(self) -> Finalist | None:
        return next((finalist for finalist in self.finalists if not finalist.misses), None)


class Settled(BaseModel):
    """What was settled by simulation before the first generation. None leaves a setting to its default."""

    start: str | None = None
    rival: str | None = None
    seeds: int | None = None
    batch: int | None = None
    final_seeds: int | None = None
    test_engine: str | None = None
    budget_s: float | None = None  # the default one may have been stretched


class Checkpoint(BaseModel):
    neatmp: str  # the version that started the run
    library: int = 1  # the version of the library whose names the settings use
    settings: dict[str, Any] = {}
    fingerprint: dict[str, Any] = {}  # by config key: whatever a resumed run may not change
    contents: dict[str, str] = {}  # the digest of each trace, scenario and scheduler, so that a change can be named
    copies: dict[str, str | list[str]] = {}  # by config key: its value in terms of the run's own copies of the files
    references: list[int]  # for each scenario, an index into the reference candidates
    best_member: int  # an index into the rivals
    optimiser: str = ""  # its state, before the next generation
    history: list[Generation] = []
    champions: list[Champion] = []  # best first
    measured: dict[str, tuple[float, bool]] = {}  # by code digest, every champion's fitness and whether it qualifies
    elite: list[str] = []  # the last generation's best candidates
    selection: Selection | None = None
    decided: Settled = Settled()
    spent_s: float = 0  # of its budget, up to the last generation
    exhausted_s: float = 0  # the budget that ended the generations


def dump_checkpoint(checkpoint: Checkpoint) -> str:
    content = checkpoint.model_dump()
    return json.dumps({"version": FORMAT_VERSION, "sha256": _checksum(content), "state": content}, indent=1) + "\n"


def parse_checkpoint(text: str, file: Path) -> Checkpoint:
    try:
        document = json.loads(text)
        if document["version"] > FORMAT_VERSION:
            raise InputError(f"the checkpoint's format is newer than version {FORMAT_VERSION}", "upgrade neatmp", file)
        if document["sha256"] != _checksum(document["state"]):
            raise Damaged("its checksum is wrong")
        return Checkpoint.model_validate(document["state"] if document["version"] > 1 else _from_1(document["state"]))
    except InputError:
        raise
    except json.JSONDecodeError:
        raise Damaged("it is cut short, or is not JSON") from None
    except (KeyError, TypeError, ValueError, RecursionError, ValidationError):
        raise Damaged("it is not a neatmp checkpoint") from None


def _from_1(state: dict[str, Any]) -> dict[str, Any]:
    """Version 1 held a population for either search, and its default for the final seeds was another."""
    optimiser = state["population"] if state["fingerprint"]["search"] == "neat" else str(len(state["history"]))
    pinned = {"final_seeds": {"value": state["selection"]["final_seeds"], "base": "."}} if state["selection"] else {}
    return state | {"optimiser": optimiser, "settings": pinned | state["settings"]}


def _checksum(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
