"""Seeded random ProgMP programs that load. As a script, it fills a folder with them for the fuzzers."""

import random
import sys
from pathlib import Path

EDGES = [0, 0, 1, 1, 2, 3, 7, 8, 100, 8000, 2**30, 2**31, 2**32 - 1]
TYPES = ["integer", "integer", "integer", "boolean", "subflow", "subflows", "packet", "packets"]

# Each <type> is filled with an expression, and each <element:type> with a lambda.
LEAVES = {
    "integer": ["R1", "R2", "R9", "turn", "SEND_WINDOW", "CURRENT_TIME_MS", "RANDOM", *map(str, EDGES)],
    "boolean": ["TRUE", "FALSE", "Q.EMPTY", "(R1 > 1)"],
    "subflow": ["SUBFLOWS.GET(0)", "SUBFLOWS.GET(1)", "SUBFLOWS.MIN(s => s.RTT)", "SUBFLOWS.MAX(s => s.USER)"],
    "subflows": ["SUBFLOWS"],
    "packet": ["Q.TOP", "QU.TOP", "RQ.GET(1)"],
    "packets": ["Q", "Q", "QU", "RQ"],
}
FORMS = {
    "integer": [
        *[f"(<integer> {sign} <integer>)" for sign in ["+", "-", "-|", "*", "/", "%"]],
        "MIN(<integer>, <integer>)",
        "MAX(<integer>, <integer>, <integer>)",
        *["call"] * 3,
        "(<integer> + <integer> * <integer>)",
        "(<integer> - <integer> * 3)",
        "(<integer>\n+ <integer>\n* <integer>)",
        *[f"<subflow>.{name}" for name in ["ID", "RTT", "RTT_MS", "CWND", "USER", "USER", "USER3", "mark", "SIGNAL"]],
        *[f"<packet>.{name}" for name in ["SEQ", "LENGTH", "USER", "AGE_MS"]],
        "<subflows>.COUNT",
        "<packets>.COUNT",
        "<subflows>.SUM(<subflow:integer>)",
        "rectifier",
    ],
    "boolean": [
        *[f"(<integer> {sign} <integer>)" for sign in ["<", "<=", ">", ">=", "==", "!="]],
        *[f"(<{kind}> {sign} NULL)" for kind in ["integer", "boolean", "subflow", "packet"] for sign in ["==", "!="]],
        *[f"(<{kind}> == <{kind}>)" for kind in ["boolean", "subflow", "packet"]],
        *["(<boolean> AND <boolean>)", "(<boolean> OR <boolean>)", "(!<boolean>)"] * 3,
        *["<subflows>.EMPTY", "<packets>.EMPTY", "<subflow>.IS_BACKUP", "<packet>.PSH", "<packet>.SENT_ON_ALL"],
        *["<packet>.SENT_ON(<subflow>)", "<subflow>.HAS_WINDOW_FOR(<packet>)"],
        *["<packet>.ACKED_ON(<subflow>)", "<packet>.ACKED", "call", "call"],
    ],
    "subflow": ["<subflows>.GET(<integer> % 3)", *[f"<subflows>.{end}(<subflow:integer>)" for end in ["MIN", "MAX"]]],
    "subflows": ["<subflows>.FILTER(<subflow:boolean>)"],
    "packet": ["<packets>.TOP", "<packets>.LAST", "<packets>.GET(<integer> % 4)", "<packets>.GET(<integer>)"],
    "packets": ["<packets>.FILTER(<packet:boolean>)", "(<packets>)", "seek"],
}
EFFECTS = [
    *[f"SET({register}, <integer>);" for register in ["R1", "R2", "R9", "turn"]],
    *["SET(<subflow>.mark, <integer>);", "WAKE_AFTER(<integer>);"],
    *["<subflow>.SET_USER(<integer>);", "<subflow>.SET_USER3(<integer>);", "<subflow>.PUSH(<packet>);"],
    *["<subflow>.PUSH(<packets>.POP());", "DROP(<packets>.POP());", "DROP(<packet>);", "PENALIZE(<subflow>);"],
    *[f'PRINT("%u", <{kind}>);' for kind in ["integer", "integer", "integer", "boolean", "subflow", "packet"]],
]


class _Writer:
    """Repeats expressions and names on purpose: the optimiser's faults hide where two things look alike."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.known = []  # (type, text) of the names, and of earlier expressions, that are valid here
        self.names = 0

    def fill(self, form, depth):
        words = []
        for index, piece in enumerate(form.replace(" < ", " \0 ").replace("<=", "\0=").split("<")):
            hole, _, rest = piece.partition(">") if index else ("", "", piece)
            element, _, kind = hole.rpartition(":")
            if element:
                words.append(self.function(element, kind, depth))
            elif kind:
                words.append(self.expression(kind, depth))
            words.append(rest.replace("\0", "<"))
        return "".join(words)

    def function(self, element, kind, depth, form="{name} => {body}"):
        name, outer = self.new_name(), len(self.known)
        self.known += [(element, name)] * 3
        if element == "subflow":
            self.known += [("integer", f"{name}.RTT"), ("integer", f"{name}.USER"), ("boolean", f"{name}.IS_BACKUP")]
        else:
            self.known += [("integer", f"{name}.LENGTH"), ("boolean", f"{name}.PSH")]
        body = self.expression(kind, depth)
        del self.known[outer:]
        return form.format(name=name, body=body)

    def seek(self, depth):
        """A filter with conditions that the optimiser leaves to the host."""
        subflows = [text for kind, text in self.known if kind == "subflow"] or LEAVES["subflow"]
        conditions = ["!{name}.ACKED", f"!{{name}}.SENT_ON({self.random.choice(subflows)})", "{body}"]
        form = " AND ".join(self.random.sample(conditions, self.random.randint(1, 3)))
        packets = self.random.choice(["QU", self.expression("packets", depth)])
        return f"{packets}.FILTER({self.function('packet', 'boolean', depth, '{name} => ' + form)})"

    def definition(self):
        kind, name = self.random.choice(["integer", "boolean"]), self.new_name()
        text = f"DEF {name}{self.function('subflow', kind, 2, '({name}) = {body}')};"
        if text.count("=>") < 2:
            self.known.append((f"{kind} DEF", name))
        return text

    def new_name(self):
        self.names += 1
        return f"v{self.names}"

    def expression(self, kind, depth):
        known = [text for type_, text in self.known if type_ == kind]
        if known and self.random.random() < (0.3 if depth > 0 else 0.65):
            return self.random.choice(known[-5:] if self.random.random() < 0.7 else known)
        if depth <= 0 or self.random.random() < 0.2:
            return self.random.choice(LEAVES[kind])
        form = self.random.choice(FORMS[kind])
        if form == "rectifier":
            value, base = self.expression(kind, depth - 1), self.random.choice([0, 1, 5, 14, 10**9, 2**32 - 1])
            form = f"({base} % {value} % {base})"
        elif form == "seek":
            form = self.seek(depth - 1)
        elif form == "call":
            names = [name for type_, name in self.known if type_ == f"{kind} DEF"]
            form = self.fill(f"{self.random.choice(names)}(<subflow>)" if names else f"<{kind}>", depth - 1)
        else:
            form = self.fill(form, depth - 1)
        if len(form) < 150 and form.count("=>") < 3:
            self.known.append((kind, form))
        return form

    def block(self, depth, count):
        outer = len(self.known)
        lines = [self.statement(depth) for _ in range(count)]
        del self.known[outer:]
        return "\n".join(lines)

    def branch(self, depth, may_return):
        ending = "\nRETURN;" if may_return and self.random.random() < 0.2 else ""
        return f"{{\n{self.block(depth - 1, self.random.randint(1, 3))}{ending}\n}}"

    def statement(self, depth):
        chance, size = self.random.random(), self.random.randint(1, 3)
        if self.random.random() < 0.15:
            return self.definition()
        if chance < 0.3:
            kind, name = self.random.choice(TYPES), self.new_name()
            text = f"VAR {name} = {self.expression(kind, size)};"
            self.known += [(kind, name)] * 2
            return text
        if chance < 0.45 and depth:
            count = self.random.choice([1, 1, 2, 3])
            parts = [f"IF ({self.expression('boolean', size)}) {self.branch(depth, True)}" for _ in range(count)]
            return " ELSE ".join(parts + ([self.branch(depth, False)] if self.random.random() < 0.5 else []))
        if chance < 0.55 and depth:
            element, name = self.random.choice(["subflow", "packet"]), self.new_name()
            head, outer = f"FOREACH (VAR {name} IN {self.expression(element + 's', size - 1)})", len(self.known)
            self.known += [(element, name)] * 3
            body = self.branch(depth, False)
            del self.known[outer:]
            return f"{head} {body}"
        return self.fill(self.random.choice(EFFECTS), size)


def random_program(seed):
    statements = _Writer(seed).block(depth=2, count=3 + seed % 10)
    return f"SCHEDULER drawn;\nSTATE turn;\nSUBFLOW_STATE mark;\n{statements}\n"


if __name__ == "__main__":
    for number in range(300):
        Path(sys.argv[1], f"{number}.progmp").write_text(random_program(number))
