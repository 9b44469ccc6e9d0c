"""From a genome and its model to a program's text."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from neatmp._neat import Genome
from neatmp._progmp import CompileError, check
from neatmp.translator import meter
from neatmp.translator.arithmetic import DoesNotFit
from neatmp.translator.definitions import Definitions
from neatmp.translator.delays import HAS_ROOM
from neatmp.translator.header import program_lines
from neatmp.translator.inputs import slot
from neatmp.translator.member import Member
from neatmp.translator.model import Model
from neatmp.translator.network import Network
from neatmp.translator.pool import EXTENDED_VARIABLES, PORTABLE_REGISTERS, PORTABLE_VARIABLES, Pool
from neatmp.translator.sensor import Input

if TYPE_CHECKING:
    from jinja2 import Environment

_LINE_WIDTH = 112
MOST_SEARCHED = 4096  # no copies while more packets are unacknowledged, which bounds the time for a run


class _Setting(NamedTuple):
    """What is the same for every genome of a model."""

    pool: Pool
    sensors: list[Input]
    portable: bool
    variables: int
    registers: list[str]
    header: list[str]
    output_names: list[str]


def translate(genome: Genome, model: Model) -> str:
    """The genome as ProgMP text. Raises DoesNotFit past a limit, and InputError if it has another model's shape."""
    setting = _setting(model)
    if (len(genome.inputs), len(genome.outputs)) != (len(setting.sensors), len(setting.output_names)):
        model.check(genome)
    network = Network(genome, setting.sensors, model.memory_limit)
    if model.mode == "meta":
        template, parts = "meta", _meta(network, setting)
    elif model.slots:
        template, parts = "slots", _slots(network, setting, model)
    else:
        template, parts = "copies" if model.copies else "single", _single(network, setting, model)
    text = _templates().get_template(f"{template}.progmp.j2").render(model=model, setting=setting, **parts)
    try:
        check(text, setting.portable)
    except CompileError as error:
        raise DoesNotFit(error.cause) from None
    return text


@lru_cache(maxsize=32)
def _setting(model: Model) -> _Setting:
    pool, portable = model.prepared_pool(), model.is_portable
    header = program_lines(model) + [f"@register {register}" for register in pool.application_registers]
    if not model.copies and all(member.respects_cwnd for member in model.pool):
        header.append("@respects_cwnd")
    registers = [register for register in pool.free_registers if not portable or register in PORTABLE_REGISTERS]
    variables = PORTABLE_VARIABLES if portable else EXTENDED_VARIABLES
    return _Setting(pool, model.sensors, portable, variables, registers, header, model.output_names)


def _meta(network: Network, setting: _Setting) -> dict[str, object]:
    outputs, members = network.output_names, setting.pool.members
    tests = {index: _wins(name, outputs[:index]) for index, name in enumerate(outputs) if name and index}
    variables = Definitions()
    stores = _define(network, setting.registers, variables) if tests else {}
    on_push = [f"SET({register}, {value});" for register, value in stores.items()]
    variables.pin(stores.values())
    chosen = [*reversed(tests), 0]
    inlined = _fit(
        variables, list(tests.values()), [members[index] for index in chosen], bool(stores), setting.variables
    )
    branches = [
        {
            "name": setting.output_names[index],
            "test": variables.resolve(tests.get(index, "")),
            "text": members[index].text(setting.pool.moved[index], count, on_push),
        }
        for index, count in zip(chosen, inlined, strict=True)
    ]
    return {"variables": variables, "branches": branches, "resends": any(m.reads_unacked for m in members)}


def _slots(network: Network, setting: _Setting, model: Model) -> dict[str, object]:
    outputs, variables = network.output_names, Definitions()
    groups = [slot(index) for index in range(model.slots)]
    for group in groups:
        variables.add(group.name, group.expression)
    stores = _define(network, setting.registers, variables)
    variables.pin([*stores.values(), *(group.name for group in groups)])
    scored = list(zip(groups, outputs, strict=False))
    tests = {
        group.name: f"!{group.name}.EMPTY AND {_wins(name, outputs[:index])}"
        for index, (group, name) in enumerate(scored)
        if name and index
    }
    waits = ""
    if model.wait and outputs[-1]:
        beats = [f"({outputs[-1]} > {name} OR {group.name}.EMPTY)" for group, name in scored[1:] if name]
        waits = " AND ".join([_wins(outputs[-1], outputs[:1]), *beats])
    _fit(variables, [waits, *tests.values()], [], False, setting.variables - 1)  # one is for reinjection
    return {
        "variables": variables,
        "branches": [
            {"slot": name, "test": variables.resolve(tests.get(name, ""))} for name in (*reversed(tests), "slot1")
        ],
        "waits": variables.resolve(waits),
        "on_push": [f"SET({register}, {value});" for register, value in stores.items()],
    }


def _single(network: Network, setting: _Setting, model: Model) -> dict[str, object]:
    """A lambda cannot declare variables, so all that depends on the subflow is written out inside it."""
    variables = Definitions()
    homes = [f"s.{name}" for name in model.user_slots[: 1 if setting.portable else None]]
    stores = _define(network, homes, variables)
    comments = {name: comment for name, comment in variables.comments.items() if re.fullmatch(r"n\d+", name)}
    for name in [*(item.name for item in setting.sensors if item.per_subflow), *comments]:
        if name in variables.values:
            variables.inline(name)
    score = variables.resolve(network.output_names[0] or "0")
    second = variables.resolve(network.output_names[-1] or "") if model.wait or model.copies else ""
    return {
        "variables": variables,
        "formulas": comments,
        "outputs": network.output_names,
        "score": score,
        "waits": re.sub(r"\bs\.", "best.", f"{second} > {score}") if second and model.wait else "",
        "copies": second,
        "resends": model.copies and bool(second),
        "has_room": HAS_ROOM.operand,
        "most_searched": MOST_SEARCHED,
        "stores": {home.removeprefix("s."): variables.resolve(value) for home, value in stores.items()},
    }


def _define(network: Network, homes: Sequence[str], variables: Definitions) -> dict[str, str]:
    """Add the network's variables, and return what a push stores where."""
    inputs, nodes, stores = network.write(homes)
    for item in inputs:
        if item.group:
            variables.add(item.group.name, item.group.expression)
        for name, value in item.shared:
            variables.add(name, value)
    variables.is_metered = any(item.metered for item in inputs)
    for item in inputs:
        variables.add(item.name, item.expression.text)
    for node in nodes:
        variables.add(node.name, node.value.text, node.comment)
    return {home: value.text for home, value in stores.items()}


def _wins(output: str, earlier: Sequence[str | None]) -> str:
    """Outputs are tried from the last to the first, so the first of equals wins."""
    return " AND ".join(f"{output} > {rival}" for rival in [name for name in earlier if name] or ["0"])


def _fit(variables: Definitions, readers: list[str], members: list[Member], on_push: bool, limit: int) -> list[int]:
    """Inline variables, cheapest first, until the rest fit. Returns how many each member gives up."""
    inlined = [0] * len(members)
    needed = len(variables.values) + sum(member.variables(0, on_push) for member in members)
    for left in range(needed, limit, -1):
        offers = [
            (member.inlinings[count].growth, index)
            for index, (member, count) in enumerate(zip(members, inlined, strict=True))
            if count < len(member.inlinings)
        ]
        own = variables.cheapest(readers)
        if own and (not offers or own[0] < min(offers)[0]):
            variables.inline(own[1])
        elif offers:
            inlined[min(offers)[1]] += 1
        else:
            raise DoesNotFit(f"it needs {left - limit} more variables than the dialect has")
    return inlined


def _wrap(text: str, margin: str = "    ") -> str:
    """Break a long line before an operator."""
    lines, start = [], 0
    while len(text) - start > _LINE_WIDTH:
        end = max(
            text.rfind(operator, start + 1, start + _LINE_WIDTH) for operator in (" + ", " - ", " AND ", " OR ", " * (")
        )
        if end < 0:
            end = text.rfind(" ", start + 1, start + _LINE_WIDTH)
        if end < 0:
            break
        lines.append(text[start:end])
        start = end + 1
    return f"\n{margin}".join([*lines, text[start:]])


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["meter"] = meter
    environment.filters["wrap"] = _wrap
    # Jinja's own `indent` also breaks lines at characters that a member's strings and comments may hold.
    environment.filters["nest"] = lambda text: re.sub(r"\n(?=.)", "\n    ", text)
    return environment
