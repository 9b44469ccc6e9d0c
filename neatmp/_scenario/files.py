"""The files that a scenario names: traces, its objective, and the matches of `foreach`."""

import glob
import hashlib
import os
import re
from dataclasses import replace
from itertools import islice
from pathlib import Path

from neatmp._files import expand_home, read_text, suggest
from neatmp._objectives import OBJECTIVES
from neatmp._scenario.limits import MAX_FOREACH_MATCHES
from neatmp._scenario.logs.steps import TRACE_KEYS, Measure, Query
from neatmp._scenario.named_series import NamedSeries, without_repeats
from neatmp._scenario.schema import LinkTable
from neatmp._scenario.series import Series, read_series
from neatmp._scenario.setup import Trace
from neatmp._scenario.traces import NamedTrace, parse_trace, shipped_traces
from neatmp._toml import Document, Key, shorten

ID = "{id}"


class NamedFiles:
    """Names are relative to the scenario. Each trace is read once, and shared by all who name it."""

    def __init__(self, document: Document, folder: Path) -> None:
        self._document, self._folder = document, folder
        self._traces: dict[Query, Trace] = {}
        self._series: dict[Query, Series] = {}

    def trace(self, key: Key, link: LinkTable, match: str | None) -> NamedTrace:
        assert link.trace
        if isinstance(link.trace, NamedTrace):
            for setting in sorted(link.model_fields_set & {"trace_unit", "trace_column"}):
                raise self._document.error((*key, setting), "the trace has been read already", "set its file too")
            return link.trace
        name, query = self.query(key, link, "rate", match)
        if query not in self._traces:
            self._traces[query] = parse_trace(read_text(query.file), query)
        return NamedTrace(f"{name}:{query.column}" if query.column else name, self._traces[query])

    def query(self, key: Key, link: LinkTable, measure: Measure, match: str | None) -> tuple[str, Query]:
        """The name of the link's log of a measure, and how to read it."""
        name = getattr(link, TRACE_KEYS[measure]).replace(ID, match or ID)
        query = Query(self._find((*key, TRACE_KEYS[measure]), name, shipped_traces()), measure)
        column, unit, interval_ns = (getattr(link, query.key(each), None) for each in ("column", "unit", "interval"))
        return name, replace(query, column=column, unit=unit, interval_ns=interval_ns)

    def series(self, key: Key, link: LinkTable, measure: Measure, match: str | None) -> NamedSeries | None:
        """The link's trace of delay, loss or signal, if it has one."""
        given: str | NamedSeries | None = getattr(link, TRACE_KEYS[measure])
        if not isinstance(given, str):
            for setting in sorted(link.model_fields_set & {f"{measure}_unit", f"{measure}_column"}):
                raise self._document.error((*key, setting), "the trace has been read already", "set its file too")
            return given
        name, query = self.query(key, link, measure, match)
        if query not in self._series:
            self._series[query] = without_repeats(read_series(query))
        return NamedSeries(f"{name}:{query.column or measure}", self._series[query])

    def objective(self, text: str, match: str | None) -> tuple[str, str]:
        """The objective as it holds from any folder, and what identifies it wherever it is."""
        text = text.replace(ID, match or ID)
        if text.lower() in OBJECTIVES:
            return text.lower(), text.lower()
        name, _, function = text.rpartition(":")
        if not name.endswith(".py") or not function.isidentifier():
            fix = suggest(text, OBJECTIVES, f"write one of {', '.join(OBJECTIVES)}, or file.py:function")
            raise self._document.error(("objective",), f"'{shorten(text)}' is not an objective", fix)
        file = self._find(("objective",), name, {})
        return f"{file}:{function}", f"{hashlib.sha256(read_text(file).encode()).hexdigest()}:{function}"

    def find(self, key: Key, name: str, match: str | None) -> Path:
        return self._find(key, name.replace(ID, match or ID), {})

    def ids(self, pattern: str) -> list[str]:
        """What {id} stands for in the files that match, with numbers in their natural order."""
        if not 1 <= pattern.count(ID) <= 3:
            fix = f'write it like "logs/{ID}_wifi.csv"'
            raise self._document.error(("foreach",), f"'foreach' must have {ID} in it, up to 3 times", fix)
        first, *rest = os.path.expanduser(pattern).split(ID)  # noqa: PTH111 (Path.expanduser can raise)
        shape = re.compile(f"{re.escape(first)}(?P<id>[^/]+)" + "(?P=id)".join(map(re.escape, rest)))
        wildcard = "*".join(map(glob.escape, [first, *rest]))
        names = glob.iglob(wildcard, root_dir=self._folder)  # noqa: PTH207 (Path.glob takes no absolute pattern)
        matches = (shape.fullmatch(name) for name in names)
        found = list(islice((match["id"] for match in matches if match), MAX_FOREACH_MATCHES + 1))
        if not found:
            raise self._document.error(("foreach",), f"no file matches '{pattern}'", f"look in {self._folder}")
        if len(found) > MAX_FOREACH_MATCHES:
            cause = f"more files match than the limit of {MAX_FOREACH_MATCHES:,}"
            raise self._document.error(("foreach",), cause, "narrow the pattern")
        return sorted(found, key=lambda each: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), each), each))

    def _find(self, key: Key, name: str, shipped: dict[str, Path]) -> Path:
        file = self._folder / expand_home(name)
        if os.path.isfile(file):  # noqa: PTH113 (Path.is_file raises on a name that is too long)
            return file
        if name in shipped:
            return shipped[name]
        try:
            beside = [str(Path(name).with_name(other.name)) for other in islice(file.parent.iterdir(), 1000)]
        except (OSError, ValueError):
            beside = []
        fix = suggest(name, {*beside, *shipped} - {name}, f"give its path from {self._folder}")
        if key[-1] == "signal" and name[:1].isalpha() and not Path(name).suffix:
            fix = f'for a column of the link\'s trace, write signal_column = "{name}"'
        raise self._document.error(key, f"there is no file '{name}'", "add `foreach`" if ID in name else fix)
