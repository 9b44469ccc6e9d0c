"""A program as C: for each instruction, the interpreter's own statements with the operands filled in."""

import re

import jinja2

from neatmp._files import PACKAGE
from neatmp._kernel.sources import interface
from neatmp._progmp import Bytecode, Instruction

_PROGMP = PACKAGE / "progmp"
_HEADERS = ("progmp.h", "slots.h", "primitives.h")
_PLACEHOLDER = re.compile(r"\b[A-D]\b|at->\w+|program->slot_count|NEXT\(\)|REPEAT\(\)|progmp_print\(.*?\)")


def as_c(source: str) -> str:
    """One file, which builds as a kernel module or as a shared library."""
    program, operations = Bytecode(source), _operations()
    constants = program.constants
    code = [
        (each, _filled_in(operations[each.operation], each, position, constants, program.slot_count))
        for position, each in enumerate(program.code)
    ]
    headers = "\n".join(re.sub(r'(?m)^(#include ".*|/\* SPDX.*)\n', "", _read(name)) for name in _HEADERS)
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True)
    return environment.from_string(_read("precompiled/program.c.j2")).render(
        name=program.name, fingerprint=hex(program.fingerprint), interface=interface(), headers=headers, code=code
    )


def _read(name: str) -> str:
    return (_PROGMP / name).read_text(encoding="utf-8")


def _operations() -> dict[str, str]:
    """Each operation's statements."""
    _, *parts = re.split(r"OPERATION\((\w+)\)", re.sub(r"(?s)/\*.*?\*/", "", _read("operations.h")))
    return dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))


def _filled_in(statements: str, at: Instruction, position: int, constants: dict[int, int], slot_count: int) -> str:
    jump = f"goto at_{at.d}"
    values = {
        **{
            letter: f"{constants[slot]}ULL" if slot in constants else f"slots[{slot}]"
            for letter, slot in zip("ABCD", (at.a, at.b, at.c, at.d), strict=True)
        },
        **{f"at->{field}": str(getattr(at, field)) for field in ("d", "detail", "line")},
        "program->slot_count": str(slot_count),
        "NEXT()": f"goto at_{position + 1}",
        "REPEAT()": f"if ((steps_left -= {position + 1 - at.d}) < 0) goto out_of_steps;\n  {jump}",
        "progmp_print(env, slots, program, at)": f"print(env, slots, program, {position})",
    }
    statements = re.sub(r"JUMP_IF\((.*)\)", rf"if (\1) {jump}", re.sub(r"\s*NEXT\(\);$", "", statements))
    return _PLACEHOLDER.sub(lambda found: values[found[0]], statements)
