"""A pool member's text, rewritten to live inside a meta scheduler. Its layout and comments stay."""

import re
import textwrap
from collections.abc import Mapping

from neatmp._progmp import Node, parse
from neatmp._program import Program
from neatmp.translator.circuit import MEMORY_PREFIX
from neatmp.translator.inlining import is_pop, is_random, plan_inlining, user_slot, walk
from neatmp.translator.inputs import INPUTS

_ON_PUSH = "\0"
_REMOVED = "\1"
_NETWORK_NAME = re.compile(rf"n\d+|(target|source)_\d+|{MEMORY_PREFIX}\w*")


class Member:
    def __init__(self, program: Program, network_names: frozenset[str] = frozenset()) -> None:
        self.program = program
        self._tree = parse(program.source)
        nodes = list(walk(self._tree))
        numbered = [node for node in nodes if node.declaration is None]
        registers = {node.text for node in numbered if node.kind in ("register", "set")}
        self.application_registers = registers & program.application_registers
        self.private_registers = sorted(registers - self.application_registers, key=lambda name: -int(name[1:]))
        self.user_slots = sorted(set(filter(None, map(user_slot, numbered))))
        self.reads_unacked = any(node.kind == "builtin" and node.text == "QU" for node in nodes)
        self.inlinings = plan_inlining(self._tree)
        self._variables = sum({"var": 1, "name": 1, "def": 1, "foreach": 2}.get(node.kind, 0) for node in nodes)
        self._random_operands = sum(is_random(part) for node in nodes if node.kind == "push" for part in node.children)
        self._names = _distinct_names(nodes, network_names)
        self.state, self.subflow_state = (
            [
                self._names[name.index]
                for node in nodes
                if (node.kind, node.text) == ("state", word)
                for name in node.children
            ]
            for word in ("STATE", "SUBFLOW_STATE")
        )
        self._texts: dict[tuple[object, ...], str] = {}

    def variables(self, inlined: int, on_push: bool) -> int:
        return self._variables - inlined + self._random_operands * on_push

    def text(self, moved: Mapping[str, str], inlined: int, on_push: list[str]) -> str:
        """The statements, with registers and slots `moved`, the first few variables inlined, and `on_push` added."""
        key = (inlined, bool(on_push), *moved.items())
        if key not in self._texts:
            gone = {step.declaration for step in self.inlinings[:inlined]}
            self._texts[key] = _Writer(self.program.source, self._names, moved, gone, bool(on_push)).body(self._tree)
        return self._texts[key].replace(_ON_PUSH, " ".join(on_push))


def _distinct_names(nodes: list[Node], network_names: frozenset[str]) -> dict[int, str]:
    """New names where needed, so that text moved into a scope, the network's included, keeps its meaning."""
    parameters = {node.text for node in nodes if node.kind == "lambda"}
    taken = parameters | set(INPUTS) | network_names
    written = {node.text for node in nodes}
    names = {}
    for node in nodes:
        if node.kind not in ("var", "foreach", "name", "def"):
            continue
        name, copy = node.text, 1
        while name in taken or _NETWORK_NAME.fullmatch(name) or (copy > 1 and name in written):
            copy += 1
            name = f"{node.text[:56].replace(MEMORY_PREFIX, 'former_', 1)}_v{copy}"
        taken.add(name)
        names[node.index] = name
    return names


class _Writer:
    def __init__(
        self, source: str, names: Mapping[int, str], moved: Mapping[str, str], gone: set[int], on_push: bool
    ) -> None:
        self._source, self._names, self._moved, self._gone, self._on_push = source, names, moved, gone, on_push
        self._values: dict[int, str] = {}

    def body(self, program: Node) -> str:
        statements = program.children
        if not statements:
            return "RETURN;"
        text = self._splice(statements[0].start, statements[-1].end, [self._edit(node) for node in statements])
        text = re.sub(rf"(?m)^[ \t]*{_REMOVED}[ \t]*\n", "", text).replace(_REMOVED, "")
        return textwrap.dedent(self._margin(statements[0]) + text).strip()

    def _edit(self, node: Node) -> tuple[int, int, str]:
        return node.start, node.end, self._write(node)

    def _write(self, node: Node) -> str:
        if node.kind == "variable" and node.declaration in self._values:
            return self._values[node.declaration]
        if node.index in self._gone:
            value = node.children[0]
            self._values[node.index] = (
                f"({self._write(value)})" if value.kind in ("binary", "not") else self._write(value)
            )
            return _REMOVED
        if node.kind == "push" and self._on_push:
            return self._guarded_push(node)
        # A long sum or chain of properties is deep on its left, so that side is followed without recursion.
        edits, link = [], node
        while link.kind in ("binary", "member") and link.children[0].kind in ("binary", "member"):
            edits += [*self._renamed(link), *map(self._edit, link.children[1:])]
            link = link.children[0]
        edits += [*self._renamed(link), *map(self._edit, link.children)]
        return self._splice(node.start, node.end, sorted(edits))

    def _renamed(self, node: Node) -> list[tuple[int, int, str]]:
        if node.declaration is None and (node.kind in ("register", "set") or user_slot(node)):
            name = "SET_" * self._source.startswith("SET_", node.text_start) + self._moved.get(node.text, node.text)
        elif node.index in self._names:
            name = self._names[node.index]
        elif node.declaration is not None and node.declaration in self._names:
            name = self._names[node.declaration]
        else:
            return []
        return [(node.text_start, node.text_end, name)]

    def _guarded_push(self, push: Node) -> str:
        """A PUSH with a NULL operand does nothing, and must not advance the network's memory."""
        subflow, packet = push.children
        source = packet.children[0] if is_pop(packet) else packet
        lines, operands = [], []
        for role, operand in (("target", subflow), ("source", source)):
            text = self._write(operand)
            if is_random(operand):
                lines.append(f"VAR {role}_{push.index} = {text};")
                text = f"{role}_{push.index}"
            operands.append(text)
        target, sent = operands
        exists, sent = (f"!{sent}.EMPTY", f"{sent}.POP()") if is_pop(packet) else (f"{sent} != NULL", sent)
        lines += [f"IF ({exists} AND {target} != NULL) {{", f"    {_ON_PUSH}", f"    {target}.PUSH({sent});", "}"]
        return f"\n{self._margin(push)}".join(lines)

    def _margin(self, node: Node) -> str:
        line = self._source[self._source.rfind("\n", 0, node.start) + 1 : node.start]
        return line[: len(line) - len(line.lstrip())]

    def _splice(self, start: int, end: int, edits: list[tuple[int, int, str]]) -> str:
        pieces = []
        for edit_start, edit_end, text in edits:
            pieces += [self._source[start:edit_start], text]
            start = edit_end
        return "".join(pieces) + self._source[start:end]
