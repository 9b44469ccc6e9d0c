"""Sharing one connection's registers and per-subflow slots among a pool's members. Done once per pool."""

from dataclasses import dataclass
from functools import lru_cache

from neatmp._errors import InputError
from neatmp._program import Program
from neatmp.translator.member import Member
from neatmp.translator.sensor import is_portable

PORTABLE_VARIABLES = 24
EXTENDED_VARIABLES = 1024
PORTABLE_REGISTERS = tuple(f"R{number}" for number in range(6, 0, -1))  # applications start from R1
REGISTERS = PORTABLE_REGISTERS + tuple(f"R{number}" for number in range(7, 33))
USER_SLOTS = ("USER", *(f"USER{number}" for number in range(1, 9)))


@dataclass(frozen=True)
class Pool:
    members: tuple[Member, ...]
    moved: tuple[dict[str, str], ...]  # each member's private registers and slots, and where they now live
    application_registers: tuple[str, ...]
    free_registers: tuple[str, ...]
    extended: bool
    fewest_variables: int


@lru_cache(maxsize=32)
def prepare_pool(
    programs: tuple[Program, ...],
    input_registers: frozenset[str],
    user_slots: tuple[str, ...],
    network_names: frozenset[str],
) -> Pool:
    members = tuple(Member(program, network_names) for program in programs)
    shared = input_registers.union(*(member.application_registers for member in members))
    registers = [register for register in REGISTERS if register not in shared]
    slots = list(user_slots)
    for member in members:  # the compiler gives named state the highest places
        high = [register for register in reversed(registers) if register not in PORTABLE_REGISTERS]
        taken = _take(member.state, high, "registers", member).values()
        registers = [register for register in registers if register not in taken]
        taken = _take(member.subflow_state, slots[::-1], "USER slots", member).values()
        slots = [slot for slot in slots if slot not in taken]
    moved = tuple(
        _take(member.private_registers, registers, "registers", member)
        | _take(member.user_slots, slots, "USER slots", member)
        for member in members
    )
    homes = {home for places in moved for home in places.values()}
    return Pool(
        members,
        moved,
        tuple(sorted(shared, key=lambda name: int(name[1:]))),
        tuple(registers),
        extended=not (homes <= {*PORTABLE_REGISTERS, "USER"} and all(is_portable(each.source) for each in programs)),
        fewest_variables=sum(member.variables(len(member.inlinings), on_push=False) for member in members),
    )


def _take(wanted: list[str], free: list[str], what: str, member: Member) -> dict[str, str]:
    if len(wanted) > len(free):
        raise InputError(
            f"the pool has run out of {what}: {member.program.label} needs {len(wanted)}, and {len(free)} are left",
            f"leave out a member that keeps state in {what}",
        )
    return {name: free.pop(0) for name in wanted}
