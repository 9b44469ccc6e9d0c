"""A network's variables, which give way to their definitions when a dialect has too few."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from neatmp._program import MAX_SOURCE_BYTES
from neatmp.translator.expression import DoesNotFit, Expression, Variable
from neatmp.translator.inlining import MAX_GROWTH
from neatmp.translator.member import Member
from neatmp.translator.words import SUBFLOW


class Definitions:
    """Variables in the order of their declarations. One that depends on the subflow `s` is a DEF, unless inlined."""

    def __init__(self, variables: Iterable[Variable], extended: bool = False) -> None:
        self._extended = extended
        self._definitions = {each: each.definition for each in variables if each.definition}
        self.of_subflow: set[Variable] = set()
        for each, value in self._definitions.items():
            if SUBFLOW in value.reads or not self.of_subflow.isdisjoint(value.reads):
                self.of_subflow.add(each)
        self.inlined: set[Variable] = set()

    def fit(
        self,
        limit: int,
        readers: Sequence[Expression],
        pinned: Sequence[Expression],
        members: Sequence[Member] = (),
        on_push: bool = False,
    ) -> list[int]:
        """Inline variables, cheapest first, until `limit` are left. Returns how many each member gives up.

        `readers` are the variables' other uses. `pinned` are uses after the state that they came from has changed.
        """
        given_up = [0] * len(members)
        needed = len(self._definitions) + sum(member.variables(0, on_push) for member in members)
        if needed <= limit:
            return given_up
        kept = {each for expression in pinned for each in expression.reads}
        sizes = {each: len(value.text) for each, value in self._definitions.items() if each not in kept}
        reads = {each: self._definitions[each].reads for each in sizes}
        uses = Counter(each for reader in (*self._definitions.values(), *readers) for each in reader.reads)
        for left in range(needed, limit, -1):
            offers = [
                (member.inlinings[count].growth, index)
                for index, (member, count) in enumerate(zip(members, given_up, strict=True))
                if count < len(member.inlinings)
            ]
            growths = {each: size * (uses[each] - 1) for each, size in sizes.items()}
            own = min(growths, key=growths.__getitem__, default=None)
            if own and growths[own] <= MAX_GROWTH and (not offers or growths[own] < min(offers)[0]):
                self.inlined.add(own)
                inner, gain = reads.pop(own), sizes.pop(own) + len("()") - len(own.name)
                for each in inner:
                    uses[each] += uses[own] - 1
                for other in reads:
                    if count := reads[other].count(own):
                        sizes[other] += count * gain
                        reads[other] += count * inner
            elif offers:
                given_up[min(offers)[1]] += 1
            else:
                raise DoesNotFit(f"it needs {left - limit} more variables than the dialect has")
        return given_up

    def replacements(self, renamed: Mapping[Variable, str] | None = None) -> dict[Variable, str]:
        """The text that stands for each inlined variable and each DEF."""
        texts = dict(renamed or {})
        for each, definition in self._definitions.items():
            if each in self.inlined:
                texts[each] = f"({definition.written(texts, self._extended)})"
                if len(texts[each]) > MAX_SOURCE_BYTES:
                    raise DoesNotFit(f"its program would be longer than {MAX_SOURCE_BYTES:,} bytes")
            elif each in self.of_subflow:
                texts[each] = f"{each.name}({texts.get(SUBFLOW, SUBFLOW.name)})"
        return texts

    def declarations(self, texts: Mapping[Variable, str]) -> dict[Variable, str]:
        """Each one's statement, without the semicolon."""
        return {
            each: (f"DEF {texts[each]}" if each in self.of_subflow else f"VAR {each.name}")
            + f" = {value.written(texts, self._extended)}"
            for each, value in self._definitions.items()
            if each not in self.inlined
        }
