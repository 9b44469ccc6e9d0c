"""A hand-written program, whose constants are searched."""

import json
import math
import re
from collections.abc import Mapping, Sequence

from neatmp._errors import InputError
from neatmp._evolution.searchable import Entrant, Mapper
from neatmp._neat import Genome
from neatmp._program import MAX_CONSTANT, Program, join_constants, parse_scheduler, split_constants
from neatmp._search import Candidate, Space

DEFAULT_REACH = 4  # without a range, a constant goes this many times below and above its default


class Constants:
    """Each range is searched on a logarithmic scale, of 1 + the constant so that it may begin at 0."""

    verb = "tuned"
    pool: Sequence[Program] = ()

    def __init__(
        self, program: Program, ranges: Mapping[str, Sequence[float]], population: int | None, seed: int
    ) -> None:
        if program.is_stock:
            raise InputError(f"{program.label} is part of Linux, and has no constants", "tune a ProgMP program")
        self._program, self.references = program, [program]
        own = program.defaults | dict(program.constants)
        self._ranges = _checked(ranges) or {
            register: (value // DEFAULT_REACH, min(max(value, 1) * DEFAULT_REACH, MAX_CONSTANT))
            for register, value in own.items()
        }
        if not self._ranges:
            fix = "declare each in its header, as in '@register R1 = 1000', or give `ranges=`"
            raise InputError(f"{program.label} has no constants with a default", fix, program.path)
        start = {name: min(max(own.get(name, 0), low), high) for name, (low, high) in self._ranges.items()}
        self.seeded = [json.dumps(start)]
        try:
            self.program(self.seeded[0])
        except InputError as error:
            raise InputError(f"`ranges=`: {error.cause}", error.fix, error.file) from None
        shares = [
            math.log((1 + start[name]) / (1 + low)) / math.log((1 + high) / (1 + low))
            for name, (low, high) in self._ranges.items()
        ]
        usual = max(8, 4 + int(3 * math.log(len(shares))))  # CMA-ES's own rule, but for the fewest
        self.space = Space(shares, population or usual, seed)

    def variations(self, text: str) -> Sequence[str]:
        return ()

    def entrant(self, candidate: Candidate) -> Entrant:
        if isinstance(candidate, Genome | str):
            raise InputError("the optimiser proposed a genome for a program's constants", "propose numbers")
        values = {
            name: round((1 + low) * ((1 + high) / (1 + low)) ** share) - 1
            for (name, (low, high)), share in zip(self._ranges.items(), candidate, strict=True)
        }
        text = json.dumps(values)
        return Entrant(text, self.program(text))

    def entrants(self, candidates: Sequence[Candidate], mapper: Mapper) -> list[Entrant]:
        return list(map(self.entrant, candidates))

    def program(self, text: str) -> Program:
        constants = dict(self._program.constants) | json.loads(text)
        label = join_constants(split_constants(self._program.label)[0], constants.items())
        return parse_scheduler(self._program.written, label, constants, self._program.path)

    def files(self, text: str, notes: Sequence[str]) -> dict[str, str]:
        """The notes come last, since a program's first comment is its summary."""
        return {".progmp": "\n".join([self.program(text).source.rstrip(), "", *(f"// {note}" for note in notes), ""])}


def _checked(ranges: Mapping[str, Sequence[float]]) -> dict[str, tuple[int, int]]:
    found = {}
    for name, ends in ranges.items():
        register = name.strip().upper()
        if not re.fullmatch(r"R[1-9][0-9]?", register) or register in found:
            raise InputError(f"`ranges=`: '{name}' is not a register, or comes twice", "name each once: R1, R2...")
        if len(ends) != 2 or not 0 <= ends[0] < ends[1] <= MAX_CONSTANT or any(end % 1 for end in ends):
            fix = f"give two whole numbers from 0 to {MAX_CONSTANT}, the lower first"
            raise InputError(f"`ranges=`: {name} cannot have the range {tuple(ends)}", fix)
        found[register] = int(ends[0]), int(ends[1])
    return found
