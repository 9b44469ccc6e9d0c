"""A network's variables, which give way to their values when a dialect has too few."""

import re
from collections import Counter
from collections.abc import Iterable

from neatmp._program import MAX_SOURCE_BYTES
from neatmp.translator.arithmetic import DoesNotFit
from neatmp.translator.inlining import MAX_GROWTH

_NAME = re.compile(r"\b[a-z]\w*")


class Definitions:
    """Variables in the order of their declarations."""

    def __init__(self) -> None:
        self.values: dict[str, str] = {}
        self.comments: dict[str, str] = {}
        self.is_metered = False  # whether any of them reads the meter
        self._pinned: set[str] = set()
        self._inlined: dict[str, str] = {}
        self._uses: Counter[str] | None = None

    def add(self, name: str, value: str, comment: str = "") -> None:
        self.values[name], self.comments[name] = value, comment

    def pin(self, texts: Iterable[str]) -> None:
        """Keep the variables in these texts, which run after the state that they were computed from has changed."""
        self._pinned.update(_NAME.findall(" ".join(texts)))

    def cheapest(self, readers: Iterable[str]) -> tuple[int, str] | None:
        """The least that the text can grow for one variable less, and that variable. `readers` are the other uses."""
        if self._uses is None:
            self._uses = Counter(_NAME.findall(" ".join([*self.values.values(), *readers])))
        uses = self._uses
        options = (
            (len(value) * (uses[name] - 1), name) for name, value in self.values.items() if name not in self._pinned
        )
        best = min(options, key=lambda option: option[0], default=None)
        return best if best and best[0] <= MAX_GROWTH else None

    def inline(self, name: str) -> None:
        value = self.values.pop(name)
        if self._uses is not None:
            self._uses.update({inner: n * (self._uses[name] - 1) for inner, n in Counter(_NAME.findall(value)).items()})
        pattern, operand = re.compile(rf"{name}\b(?<!\w{name})"), f"({value})"
        self._inlined[name] = operand
        for texts in (self.values, self._inlined):
            for other, text in texts.items():
                if name in text:
                    texts[other] = pattern.sub(operand, text)
                    if len(texts[other]) > MAX_SOURCE_BYTES:
                        raise DoesNotFit(f"its program would be longer than {MAX_SOURCE_BYTES:,} bytes")

    def resolve(self, text: str) -> str:
        """The text with the inlined variables replaced."""
        return _NAME.sub(lambda name: self._inlined.get(name[0], name[0]), text) if self._inlined else text
