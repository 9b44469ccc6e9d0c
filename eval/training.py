"""What a learned program was trained on, as its header records it, and whether a test overlaps that."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from neatmp._scenario.series import Series
from neatmp._scenario.setup import Trace
from neatmp._scenario.traces import trace_digest

if TYPE_CHECKING:
    from neatmp._scenario import Scenario

Spans = tuple[tuple[int, int], ...]  # ascending and apart; each from its start up to, but without, its end

_NS_PER_MS = 1_000_000
_SPANS_PER_LINE = 5
_TRACES_WIDTH = 92
_MOST_TRACE_LINES = 8  # beyond which they grow longer, so that they do not bury the program
_NAMES_PER_WARNING = 4
_SEEDS_LINE = re.compile(r"training seeds:([-\d, \t]+)")
_TRACE_LINE = re.compile(r"training traces?\b(.*)")  # a line of version 1 has one trace, and "ms:" after its name
_TRACE = re.compile(r"\b([0-9a-f]{12})\b(?:, ms:)?([-\d, \t]+)")
_SPAN = re.compile(r"(\d{1,20})(?:-(\d{1,20}))?")


@dataclass(frozen=True)
class Training:
    seeds: Spans
    stretches_ms: Mapping[str, Spans]  # by the start of the trace's digest, which survives renaming its file

    @classmethod
    def of(cls, scenarios: Iterable[Scenario], seeds: Iterable[int]) -> Training:
        """What running these scenarios with these seeds sees."""
        seeds = list(seeds)
        stretches_ms: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        for scenario in scenarios:
            traces = [trace for link in scenario.template.links for trace in link.traces.values()]
            if not traces:
                continue
            windows_ns = {(setup.trace_start_ns, setup.duration_ns) for setup in map(scenario.draw, seeds)}
            for trace in traces:
                stretches_ms[trace_digest(trace)[:12]] += [
                    span for window_ns in windows_ns for span in _played_ms(trace, *window_ns)
                ]
        return cls(
            _merge((seed, seed + 1) for seed in seeds), {name: _merge(spans) for name, spans in stretches_ms.items()}
        )

    @classmethod
    def read(cls, source: str) -> Training:
        """The record in a program's comments; an empty one for a program that wasn't learned."""
        seeds = [(first, last + 1) for text in _SEEDS_LINE.findall(source) for first, last in _parse(text)]
        stretches_ms: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        for name, text in _TRACE.findall(";".join(_TRACE_LINE.findall(source))):
            stretches_ms[name] += _parse(text)
        return cls(_merge(seeds), {name: _merge(spans) for name, spans in stretches_ms.items()})

    def lines(self) -> list[str]:
        """The record, as lines for a program's header comment."""
        lines = _lines("training seeds", [(first, end - 1) for first, end in self.seeds])
        rows: list[str] = []
        for name, spans in sorted(self.stretches_ms.items()):
            for entry in (text.replace(":", "") for text in _lines(name, spans)):
                if rows and len(rows[-1]) + len(entry) < _TRACES_WIDTH:
                    rows[-1] += f"; {entry}"
                else:
                    rows.append(entry)
        together = max(1, math.ceil(len(rows) / _MOST_TRACE_LINES))
        rows = ["; ".join(rows[start : start + together]) for start in range(0, len(rows), together)]
        return lines + [f"training traces, ms: {row}" for row in rows]

    def overlaps(self, label: str, scenarios: Sequence[Scenario], seeds: Sequence[int]) -> list[str]:
        """Warnings for a test of the program `label` on what it has seen already."""
        warnings = []
        if seen := _shared(self.seeds, _merge((seed, seed + 1) for seed in seeds)):
            warnings.append(
                f"{label} was trained on {seen} of these {len(seeds)} seeds, and the overlap may flatter it; "
                "choose other seeds"
            )
        names_by_overlap: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
        for scenario in scenarios if self.stretches_ms else ():
            played_ms = Training.of([scenario], seeds).stretches_ms
            seen_ms, total_ms = max(
                (
                    (_shared(self.stretches_ms.get(name, ()), spans), _shared(spans, spans))
                    for name, spans in played_ms.items()
                ),
                default=(0, 0),
            )
            if seen_ms:
                names_by_overlap[seen_ms, total_ms].append(scenario.name)
        for (seen_ms, total_ms), names in names_by_overlap.items():
            warnings.append(
                f"{label} was trained on {seen_ms / 1000:g} s of the {total_ms / 1000:g} s of trace that "
                f"{_each_of(names)} plays, and the overlap may flatter it; test on another recording or trace_start"
            )
        return warnings


def is_tuned(source: str) -> bool:
    return bool(re.search(r"^// tuned for \d+ generations", source, re.MULTILINE))


def is_learned(source: str) -> bool:
    return "@neatmp " in source


def _each_of(names: Iterable[str]) -> str:
    *others, last = distinct = list(dict.fromkeys(names))
    if len(distinct) > _NAMES_PER_WARNING:
        others, last = distinct[: _NAMES_PER_WARNING - 1], f"{len(distinct) - _NAMES_PER_WARNING + 1} more scenarios"
    return f"each of {', '.join(others)} and {last}" if others else last


def _played_ms(trace: Trace | Series, start_ns: int, duration_ns: int) -> list[tuple[int, int]]:
    """The stretch that one run plays, in two parts if the trace loops."""
    start_ns %= trace.period_ns
    end_ns = start_ns + min(duration_ns, trace.period_ns)
    parts_ns = [(start_ns, min(end_ns, trace.period_ns)), (0, end_ns - trace.period_ns)]
    return [(start // _NS_PER_MS, end // _NS_PER_MS) for start, end in parts_ns]


def _merge(spans: Iterable[tuple[int, int]]) -> Spans:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return tuple(merged)


def _shared(ours: Spans, theirs: Spans) -> int:
    def length(spans: Spans) -> int:
        return sum(end - start for start, end in spans)

    return length(ours) + length(theirs) - length(_merge(ours + theirs))


def _parse(text: str) -> list[tuple[int, int]]:
    return [(int(first), int(last or first)) for first, last in _SPAN.findall(text)]


def _lines(heading: str, spans: Sequence[tuple[int, int]]) -> list[str]:
    words = [f"{first}-{last}" if last > first else str(first) for first, last in spans]
    return [
        f"{heading}: {', '.join(words[index : index + _SPANS_PER_LINE])}"
        for index in range(0, len(words), _SPANS_PER_LINE)
    ]
