"""ProgMP's meaning, written straight from the language's rules as a walk over the syntax tree. None is NULL."""

import contextlib
import itertools
import operator
import random
from dataclasses import dataclass, field

WORD = 2**32
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.floordiv, "%": operator.mod}
ARITHMETIC["-|"] = lambda left, right: max(left - right, 0)
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(eq=False)
class Item:
    """A subflow or a packet."""

    values: dict


@dataclass
class Connection:
    subflows: list
    queues: dict
    registers: list
    now_ms: int
    send_window: int


@dataclass
class Effects:
    actions: list = field(default_factory=list)
    prints: list = field(default_factory=list)
    penalized: list = field(default_factory=list)
    changed_state: bool = False
    wrapped: bool = False
    wakes_ms: list = field(default_factory=list)


class _ReturnError(Exception):
    pass


def _field(node):
    return node.text if node.declaration is None else f"USER{node.value}"


def mersenne_twister(seed):
    """A generator in the state of C++'s std::mt19937(seed)."""
    state = itertools.accumulate(range(1, 624), lambda x, i: (1812433253 * (x ^ x >> 30) + i) % WORD, initial=seed)
    generator = random.Random()
    generator.setstate((3, (*state, 624), None))
    return generator


class Evaluator:
    def __init__(self, tree, connection, seed):
        self.tree, self.connection, self.random = tree, connection, mersenne_twister(seed)
        self.names = {}
        self.queue_of = {}

    def run(self):
        self.effects = Effects()
        with contextlib.suppress(_ReturnError):
            self.execute(self.tree)
        return self.effects

    def execute(self, node):
        children = node.children
        match node.kind:
            case "program" | "block":
                for statement in children:
                    self.execute(statement)
            case "return":
                raise _ReturnError
            case "var":
                value = self.value(children[0])
                self.names[node.index] = list(value) if node.type in ("subflows", "packets") else value
                if node.type == "packets":
                    self.queue_of[node.index] = self.queue(children[0])
            case "foreach":
                for element in list(self.value(children[0])):
                    self.names[node.index] = element
                    self.execute(children[1])
            case "if":
                while len(children) > 1 and not self.value(children[0]):
                    children = children[2:]
                if children:
                    self.execute(children[:2][-1])
            case "print":
                self.print(children[1])
            case "set":
                self.assign(self.connection.registers, node.value - 1, children[0])
            case "set_user":
                if subflow := self.value(children[0]):
                    self.assign(subflow.values, _field(node), children[1])
            case "push":
                if (subflow := self.value(children[0])) and (packet := self.value(children[1])):
                    self.effects.actions.append((subflow.values["ID"], packet.values["SEQ"], node.line))
            case "penalize":
                if subflow := self.value(children[0]):
                    self.effects.penalized.append(subflow.values["ID"])
            case "def":
                self.names[node.index] = children[0]
            case "wake":
                if (delay := self.value(children[0])) is not None:
                    self.effects.wakes_ms.append(max(delay % WORD, 1))
            case "drop":
                if packet := self.value(children[0]):
                    self.effects.actions.append((None, packet.values["SEQ"], node.line))

    def assign(self, store, key, node):
        self.effects.changed_state = True
        if (value := self.value(node)) is not None:
            store[key] = value % WORD

    def print(self, node):
        value = self.value(node)
        if node.type in ("subflow", "packet"):
            value = value.values["ID" if node.type == "subflow" else "SEQ"] if value else 0
        if value is not None:
            self.effects.prints.append(str(value % WORD))

    def queue(self, node):
        while node.children:
            node = node.children[0]
        return self.queue_of[node.declaration] if node.kind == "variable" else node.text

    def value(self, node):
        children = node.children
        match node.kind:
            case "number" | "boolean":
                return node.value
            case "null":
                return None
            case "register":
                return self.connection.registers[node.value - 1]
            case "variable":
                return self.names[node.declaration]
            case "builtin":
                return self.builtin(node.text)
            case "group":
                return self.value(children[0])
            case "not":
                return None if (operand := self.value(children[0])) is None else not operand
            case "binary":
                return self.binary(node.text, *children)
            case "extremum":
                operands = list(itertools.takewhile(lambda value: value is not None, map(self.value, children)))
                choose = min if node.text == "MIN" else max
                return choose(value % WORD for value in operands) if len(operands) == len(children) else None
            case "call":
                return (subflow := self.value(children[0])) and self.apply(self.names[node.declaration], subflow)
        if children[0].type in ("subflows", "packets"):
            return self.list_member(node.text, *children)
        return self.property(_field(node), *children)

    def builtin(self, name):
        if name == "RANDOM":
            return self.random.getrandbits(32)
        connection = self.connection
        others = {"SUBFLOWS": connection.subflows, "CURRENT_TIME_MS": connection.now_ms}
        return {**connection.queues, **others, "SEND_WINDOW": connection.send_window}[name]

    def binary(self, sign, left_node, right_node):
        left = self.value(left_node)
        if sign == "AND":
            return bool(left and self.value(right_node))
        if sign == "OR":
            return bool(left or self.value(right_node))
        if sign in ("==", "!="):
            return (left == self.value(right_node)) == (sign == "==")
        if left is None or (right := self.value(right_node)) is None:
            return None
        if sign in ORDERS:
            return ORDERS[sign](left, right)
        if sign in "/%" and right % WORD == 0:
            return None
        exact = ARITHMETIC[sign](left % WORD, right % WORD)
        self.effects.wrapped |= exact != exact % WORD
        return exact % WORD

    def property(self, name, owner_node, argument_node=None):
        if not (owner := self.value(owner_node)):
            return None
        if argument_node and not (argument := self.value(argument_node)):
            return None
        match name:
            case "RTT_MS":
                return owner.values["RTT"] // 8000
            case "SIGNAL":
                return owner.values[name] or None
            case "SENT_ON" | "ACKED_ON":
                return argument.values["ID"] in owner.values[name]
            case "ACKED":
                return bool(owner.values["ACKED_ON"])
            case "SENT_ON_ALL":
                return all(subflow.values["ID"] in owner.values["SENT_ON"] for subflow in self.connection.subflows)
        return owner.values[name]

    def apply(self, function, element):
        self.names[function.index] = element
        return self.value(function.children[0])

    def list_member(self, name, list_node, argument=None):
        if name == "GET":
            index = self.value(argument)
            return None if index is None else next(itertools.islice(self.value(list_node), index, None), None)
        elements = iter(self.value(list_node))
        match name:
            case "FILTER":
                return (element for element in elements if self.apply(argument, element))
            case "EMPTY":
                return next(elements, None) is None
            case "COUNT":
                return len(list(elements))
            case "TOP":
                return next(elements, None)
            case "LAST":
                return [None, *elements][-1]
            case "POP":
                return self.pop(next(elements, None), self.queue(list_node))
        keyed = [(key, element) for element in elements if (key := self.apply(argument, element)) is not None]
        if name == "SUM":
            return sum(key for key, _ in keyed)
        if name == "MAX":
            return max(keyed, key=operator.itemgetter(0), default=(0, None))[1]
        return min((pair for pair in keyed if pair[0] < WORD - 1), key=operator.itemgetter(0), default=(0, None))[1]

    def pop(self, packet, name):
        queues = self.connection.queues
        self.effects.changed_state |= packet is not None
        if packet in queues[name]:
            queues[name].remove(packet)
            if name == "Q":
                queues["QU"].append(packet)
        return packet
