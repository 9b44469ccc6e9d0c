"""From a genome and its model to a program's text."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from neatmp._neat import Genome
from neatmp._progmp import CompileError, check
from neatmp.translator import meter
from neatmp.translator.expression import DoesNotFit
from neatmp.translator.header import program_lines
from neatmp.translator.model import Model

if TYPE_CHECKING:
    from jinja2 import Environment
    from jinja2.runtime import Context

_LINE_WIDTH = 112
_OPERATOR = re.compile(r" (AND|OR|-\||[-+*/%]) ")

_header = lru_cache(maxsize=32)(program_lines)


def translate(genome: Genome, model: Model) -> str:
    """The genome as ProgMP text. Raises DoesNotFit past a limit, and InputError if it has another model's shape."""
    text = render(model.template, model, **model.parts(model.wiring(genome)))
    try:
        check(text, model.resources.is_portable)
    except CompileError as error:
        raise DoesNotFit(error.cause) from None
    return text


def render(template: str, model: Model, **parts: object) -> str:
    return _templates().get_template(f"{template}.progmp.j2").render(model=model, header=_header(model), **parts)


def source_of(model: Model, genome_text: str) -> str | None:
    """None if the genome does not fit. Unlike a genome, these arguments can be sent to another process."""
    try:
        return translate(Genome.from_text(genome_text), model)
    except DoesNotFit:
        return None


def _wrap(context: "Context", text: str, margin: str = "    ") -> str:
    """Break a long line. Portable programs keep their bytes, since checkpoints hold the digests of shipped ones."""
    find_break = _outermost_operator if context["model"].is_extended else _last_operator
    lines = []
    while len(text) > _LINE_WIDTH:
        line = text[:_LINE_WIDTH]
        end = end if (end := find_break(line)) > 0 else line.rfind(" ", 1)
        if end < 0:
            break
        lines.append(text[:end])
        text = text[end + 1 :]
    return f"\n{margin}".join([*lines, text])


def _last_operator(line: str) -> int:
    return max(line.rfind(operator, 1) for operator in (" + ", " - ", " AND ", " OR ", " * ("))


def _outermost_operator(line: str) -> int:
    """In the line's second half, the last of those that bind least tightly."""

    def looseness(operator: re.Match[str]) -> tuple[int, bool, int]:
        place = operator.start()
        return line.count(")", 0, place) - line.count("(", 0, place), operator[1] not in "*/%", place

    found = max(_OPERATOR.finditer(line, len(line) // 2), key=looseness, default=None)
    return found.start() if found else -1


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["meter"] = meter
    environment.filters["wrap"] = pass_context(_wrap)
    # Jinja's own `indent` also breaks lines at characters that a member's strings and comments may hold.
    environment.filters["nest"] = lambda text: re.sub(r"\n(?=.)", "\n    ", text)
    return environment
