"""From the text of a ProgMP expression to its tree. A difference stops at 0; all else means what it does in ProgMP."""

from collections.abc import Mapping

from neatmp import _progmp
from neatmp._errors import InputError
from neatmp._progmp import CompileError, Node
from neatmp.translator import words
from neatmp.translator.arithmetic import MAX_EXCESS, MAX_SIGNED, excess, maximum, minimum, monus
from neatmp.translator.expression import MAX_UNSIGNED, DoesNotFit, Expression, Variable, binary, literal
from neatmp.translator.inlining import user_slot, walk

_MAX_NODES = 200
_MAX_WRITTEN = 20_000  # characters
_TAKEN_PARAMETERS = ("best", words.ONCE.name)  # the translator writes these inside an input's lambdas
_BUILT_IN = {
    "SUBFLOWS": words.SUBFLOWS,
    "SEND_WINDOW": words.SEND_WINDOW,
    "CURRENT_TIME_MS": words.low_bits(words.CLOCK),
    **{name: words.queue(name) for name in ("Q", "QU", "RQ")},
}
_OF_TOP = {"USER": words.TAG, "AGE_MS": words.AGE_MS}
_READABLE = (
    "use the subflows' properties, a queue's COUNT, Q.TOP's USER and AGE_MS, registers, SEND_WINDOW and the clock"
)

Names = Mapping[int | None, Variable]  # by the index of their declaration


def parse(text: str) -> Expression:
    """Any expression, in which `s` is a subflow."""
    return _tree(*_syntax(text))


def parse_number(text: str) -> Expression:
    """An integer, or a test as 0 or 1. It is 0 where ProgMP would give NULL."""
    node, names = _syntax(text)
    if node.type not in ("integer", "boolean"):
        raise InputError(f"its type is '{node.type}', and a network needs a number", "write a number or a test")
    tree = _tree(node, names)
    if node.type == "boolean":
        return words.when([tree], literal(1))
    return words.when([], tree) if any(map(_may_be_null, walk(node))) else tree


def _syntax(text: str) -> tuple[Node, Names]:
    for mark, fix in (("//", "divide with /, which rounds down"), ("/*", "remove it"), (";", "write one expression")):
        if mark in text:
            raise InputError(f"it holds '{mark}'", fix)
    try:
        subflow, statement = _progmp.parse(f"SCHEDULER it; VAR s = SUBFLOWS.GET(0); VAR _ = {text};").children
    except CompileError as error:
        raise InputError(error.cause, error.fix) from None
    if sum(1 for _ in walk(statement)) > _MAX_NODES:
        raise InputError(f"it has more than {_MAX_NODES} terms and operators", "shorten it")
    return statement.children[0], {subflow.index: words.SUBFLOW}


def _may_be_null(node: Node) -> bool:
    divides = node.kind == "binary" and node.text in ("/", "%") and node.children[1].kind != "number"
    return divides or (node.kind == "member" and (node.type in ("subflow", "packet") or node.text in words.MAY_BE_NULL))


def _tree(node: Node, names: Names) -> Expression:
    match node.kind:
        case "number" if int(node.text[:12]) <= MAX_UNSIGNED:
            return literal(node.value)
        case "boolean" | "null":
            constant = {"TRUE": True, "FALSE": False}.get(node.text)
            return Expression(node.text, (), lambda _: constant)
        case "register":
            return words.register(node.text)
        case "builtin" if node.text in _BUILT_IN:
            return _BUILT_IN[node.text]
        case "variable" if node.declaration in names:
            return names[node.declaration]
        case "group":
            return _tree(node.children[0], names).enclosed()
        case "not":
            return words.negated(_tree(node.children[0], names))
        case "binary":
            tree = _operation(node.text, *(_tree(child, names) for child in node.children))
            if len(tree.form) > _MAX_WRITTEN:
                raise InputError("it has too many differences of large numbers", "subtract their sum, or divide first")
            return tree
        case "extremum":
            return (minimum if node.text == "MIN" else maximum)(*(_tree(child, names) for child in node.children))
        case "member":
            return _member(node, names)
    raise InputError(f"an input cannot use {node.text[:20]}", f"{_READABLE}, and numbers below 2^32")


def _member(node: Node, names: Names) -> Expression:
    name, (owner, *arguments) = node.text, node.children
    is_top = (owner.kind, owner.text) == ("member", "TOP")
    if name in _OF_TOP and is_top and (owner.children[0].kind, owner.children[0].text) == ("builtin", "Q"):
        return _OF_TOP[name]
    if user_slot(node):
        raise InputError(f"{name} belongs to the pool's members and the network's memory", _READABLE)
    if name in ("COUNT", "EMPTY", "IS_EMPTY"):
        return (words.count if name == "COUNT" else words.is_empty)(_tree(owner, names))
    if owner.type == "subflow" and not arguments:
        return words.attribute(_tree(owner, names), name)
    if owner.type != "subflows":
        raise InputError(f"an input cannot use {name}, since a log does not hold the packets", _READABLE)
    [argument] = arguments
    if name == "GET":
        return words.element(_tree(owner, names), _tree(argument, names))
    each = Variable(argument.text + "_" * (argument.text.rstrip("_") in _TAKEN_PARAMETERS))
    return words.over(_tree(owner, names), name, each, _tree(argument.children[0], {**names, argument.index: each}))


def _operation(symbol: str, left: Expression, right: Expression) -> Expression:
    if symbol in ("/", "%"):
        if not right.high:
            raise InputError(f"it divides by {right.text[:40]}, which is always 0", "divide by something else")
        return left // right if symbol == "/" else left % right
    if symbol == "-":
        return _difference(left, right)
    if symbol == "-|":
        return monus(left, right)
    if symbol not in ("+", "*"):
        return binary(left, symbol, right)
    try:
        return left + right if symbol == "+" else left * right
    except DoesNotFit:
        wrapping = binary(left, symbol, right, 0, MAX_UNSIGNED)
        return wrapping.meaning(lambda value: value % 2**32, wrapping)


def _difference(left: Expression, right: Expression) -> Expression:
    if left.low >= right.high:
        return left - right
    if left.low < left.high <= MAX_EXCESS and 0 < right.high <= MAX_SIGNED:  # `excess` would drop a constant's NULL
        return excess(left, right)
    shortfall = words.when([binary(right, ">", left)], binary(right, "-", left, 0, right.high))
    difference = binary(binary(left, "+", shortfall), "-", right, 0, left.high)
    return difference.meaning(lambda a, b: max(0, a - b), left, right).or_extended(monus(left, right))
