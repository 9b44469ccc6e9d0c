"""The ProgMP compiler and virtual machine."""

from typing import Literal

class CompileError(ValueError):
    """A program doesn't load. Lines and columns count from 1."""

    cause: str
    fix: str
    line: int
    column: int

def check(source: str, portable: bool = False) -> None:
    """Raises CompileError unless the program loads."""

def dump(source: str, portable: bool = False, optimise: bool = True) -> str:
    """The compiled form, as text."""

def parse(source: str, portable: bool = False) -> Node:
    """The checked syntax tree. Raises CompileError as `check` does."""

class Instruction:
    """progmp/bytecode.h says what the fields mean for each operation."""

    operation: str
    detail: int
    a: int
    b: int
    c: int
    d: int
    line: int

class Bytecode:
    """A program's optimised form. Raises CompileError."""

    name: str
    fingerprint: int
    slot_count: int
    code: list[Instruction]
    constants: dict[int, int]  # by slot
    def __init__(self, source: str) -> None: ...

class Node:
    """
    A node of the syntax tree. Comments are not nodes.

    kind        text                   children
    ----------  ---------------------  ----------------------------------------------------------------
    program     the scheduler's name   statements
    block       ""                     statements
    var         the variable's name    initialiser
    set         "R1", or a STATE       value
    if          ""                     condition, block, [condition, block ...], [ELSE's block]
    foreach     the variable's name    list, block
    return      ""
    push        ""                     subflow, packet
    set_user    "USER", "USER1" ...    subflow, value (the text may also be a SUBFLOW_STATE)
    drop        ""                     packet
    penalize    ""                     subflow
    print       ""                     string, [value]
    wake        ""                     milliseconds
    state       the keyword            names
    name        a state's name         (`value` is the n of its Rn or USERn)
    def         its name               lambda
    number      the digits             (`value` holds the number)
    string      as written, quoted
    boolean     "TRUE" or "FALSE"
    null        "NULL"
    register    "R1", or a STATE       (`declaration` of named state, also in set, set_user and member, is its name)
    builtin     "Q", "SUBFLOWS" ...    (also QU, RQ, RANDOM, CURRENT_TIME_MS, SEND_WINDOW)
    variable    its name               (`declaration` is the `index` of its var, foreach or lambda)
    group       ""                     the expression in parentheses
    not         "!"                    operand
    binary      "+", "==", "AND" ...   left, right
    member      "RTT", "FILTER" ...    object, [argument]; POP has no argument but is written POP()
    extremum    "MIN" or "MAX"         operands
    call        the DEF's name         subflow (`declaration` is the `index` of the def)
    lambda      the parameter's name   body

    A sum of n terms is n - 1 levels deep on its left.
    """

    @property
    def kind(self) -> str: ...
    @property
    def text(self) -> str: ...
    @property
    def children(self) -> list[Node]: ...
    @property
    def type(
        self,
    ) -> Literal["none", "null", "integer", "boolean", "string", "subflow", "subflows", "packet", "packets"]:
        """An expression's type; for var, foreach and lambda, that of the name they declare."""
    @property
    def value(self) -> int:
        """A number's or boolean's value, or the n of Rn and USERn."""
    @property
    def index(self) -> int:
        """Unique within the tree."""
    @property
    def declaration(self) -> int | None: ...
    @property
    def line(self) -> int: ...
    @property
    def column(self) -> int: ...
    @property
    def start(self) -> int:
        """source[start:end] is the whole node, with a statement's semicolon."""
    @property
    def end(self) -> int: ...
    @property
    def text_start(self) -> int:
        """source[text_start:text_end] is the token behind `text` (for set_user, "SET_USER")."""
    @property
    def text_end(self) -> int: ...

class Subflow:
    """A mock subflow. Keys are the language's names (ID, RTT, CWND, USER, USER1 ...); all start at 0."""

    has_window: bool
    """What HAS_WINDOW_FOR answers; True at first."""

    def __init__(self, **properties: int) -> None: ...
    def __getitem__(self, name: str) -> int: ...
    def __setitem__(self, name: str, value: int) -> None: ...

class Packet:
    """A mock packet. `sent_on` lists subflow IDs; SENT_ON_ALL holds if it has those of all the machine's subflows."""

    seq: int
    length: int
    psh: bool
    user: int
    sent_time: int
    sent_on: list[int]
    age_ms: int
    acked_on: list[int]

    def __init__(
        self,
        seq: int = 0,
        length: int = 1400,
        psh: bool = False,
        user: int = 0,
        sent_time: int = 0,
        sent_on: list[int] = ...,
        age_ms: int = 0,
        acked_on: list[int] = ...,
    ) -> None: ...

class Action:
    @property
    def kind(self) -> Literal["push", "drop"]: ...
    @property
    def subflow(self) -> int | None:
        """The subflow's ID; None for a drop."""
    @property
    def seq(self) -> int: ...
    @property
    def line(self) -> int: ...

class Run:
    """What one run did."""

    @property
    def actions(self) -> list[Action]: ...
    @property
    def prints(self) -> list[str]: ...
    @property
    def penalized(self) -> list[int]:
        """The subflows' IDs."""
    @property
    def changed_state(self) -> bool: ...
    @property
    def wrapped_line(self) -> int | None:
        """The line of the first operation that left 32 bits."""
    @property
    def wake_after_ms(self) -> int | None: ...
    @property
    def step_limit(self) -> bool: ...

class Machine:
    """
    A program on a mock connection.

    Assign whole lists: `machine.q = [Packet()]`, not `machine.q.append(...)`. The subflows and packets in them are
    shared, so `subflow["RTT"] = 8` counts at once. POP moves a packet from Q to QU, or removes it from QU or RQ. PUSH
    only records an action: it changes neither `sent_on` nor any subflow.
    """

    subflows: list[Subflow]
    """SUBFLOWS, newest first."""
    q: list[Packet]
    qu: list[Packet]
    rq: list[Packet]
    registers: list[int]
    """R1 to R32. A shorter list sets the others to 0."""
    now_ms: int
    send_window: int

    def __init__(
        self, source: str, portable: bool = False, optimise: bool = True, seed: int = 0, native: bool = True
    ) -> None:
        """`seed` starts RANDOM's sequence. `native` allows an optimised program to become machine code."""
    @property
    def is_native(self) -> bool: ...
    @property
    def name(self) -> str: ...
    @property
    def properties_read(self) -> list[str]:
        """The subflow properties that a host must keep up to date for this program."""
    def run(self) -> Run:
        """Runs the program once."""
    def repeat(self, runs: int) -> None:
        """Runs it many times, each from the same queues, and discards the actions. For benchmarks."""
