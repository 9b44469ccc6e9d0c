"""Which of a program's variables can be replaced by their initialisers without changing what it does."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from neatmp._progmp import Node

MAX_GROWTH = 4000  # characters that inlining one variable may add to a program

_QUEUES = "queues"
_RANDOM = "RANDOM"


class Inlining(NamedTuple):
    declaration: int
    growth: int


class _Place(NamedTuple):
    """A point in the text, with the blocks and loops around it."""

    offset: int
    around: tuple[Node, ...]


def walk(root: Node) -> Iterator[Node]:
    """Every node, in the order of the text."""
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.children)


def user_slot(node: Node) -> str | None:
    """The per-subflow slot that the node reads or sets. A packet's USER is its tag, and no slot."""
    is_slot = node.text.startswith("USER") or node.declaration is not None
    reads = node.kind == "member" and is_slot and node.children[0].type == "subflow"
    return node.text if reads or node.kind == "set_user" else None


def is_pop(node: Node) -> bool:
    return node.kind == "member" and node.text == "POP"


def is_random(root: Node) -> bool:
    """Whether it may be, as a DEF may."""
    return any(node.kind == "call" or (node.kind, node.text) == ("builtin", _RANDOM) for node in walk(root))


def plan_inlining(program: Node) -> list[Inlining]:
    """The variables that can go, starting with those that add the least text. Any first few may be taken."""
    if any(node.kind == "def" for node in walk(program)):  # it reads state at each use; and its dialect has room
        return []
    variables = {node.index: node for node in walk(program) if node.kind == "var"}
    uses, changes = _uses_and_changes(program)
    depends: dict[int, set[str]] = {}
    size: dict[int, int] = {}
    plan = []
    for index, variable in variables.items():
        value = variable.children[0]
        earlier = [node.declaration for node in walk(value) if node.declaration in depends]
        depends[index] = _state_read(value).union(*(depends[other] for other in earlier if other is not None))
        size[index] = value.end - value.start + sum(size[other] for other in earlier if other is not None)
        growth = size[index] * (len(uses[index]) - 1)
        later = [change for state in depends[index] for change in changes[state] if change.offset > variable.end]
        disturbed = any(_can_precede(change, use, variable) for change in later for use in uses[index])
        is_plain = _RANDOM not in depends[index] and variable.type not in ("packets", "string", "null")
        if uses[index] and is_plain and not disturbed and growth <= MAX_GROWTH:
            plan.append(Inlining(index, growth))
        else:
            size[index] = 0
    return sorted(plan, key=lambda step: step.growth)


def _state_read(value: Node) -> set[str]:
    state = set()
    for node in walk(value):
        if node.kind == "register" or user_slot(node) or (node.kind == "builtin" and node.text == _RANDOM):
            state.add(node.text)
        elif node.type == "packets" or node.text == "SEND_WINDOW":
            state.add(_QUEUES)
    return state


def _uses_and_changes(program: Node) -> tuple[dict[int, list[_Place]], dict[str, list[_Place]]]:
    uses: dict[int, list[_Place]] = defaultdict(list)
    changes: dict[str, list[_Place]] = defaultdict(list)
    pending: list[tuple[Node, tuple[Node, ...]]] = [(program, ())]
    while pending:
        node, around = pending.pop()
        if node.kind == "variable" and node.declaration is not None:
            uses[node.declaration].append(_Place(node.start, around))
        elif node.kind in ("set", "set_user") or is_pop(node):
            changes[_QUEUES if is_pop(node) else node.text].append(_Place(node.end, around))
        inner = (*around, node) if node.kind in ("if", "block", "foreach") else around
        pending += [(child, inner) for child in node.children]
    return uses, changes


def _can_precede(change: _Place, use: _Place, variable: Node) -> bool:
    """Whether a run can make the change after the variable's declaration and then reach the use."""

    def holds_use(node: Node) -> bool:
        return node.start <= use.offset < node.end

    if any(node.kind == "foreach" and node.start >= variable.end and holds_use(node) for node in change.around):
        return True
    if change.offset > use.offset:
        return False
    for outer, block in zip(change.around, change.around[1:], strict=False):
        if outer.kind == "if" and not holds_use(block) and (holds_use(outer) or block.children[-1].kind == "return"):
            return False
    return True
