"""Long logs as a family of short scenarios."""

import math
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from neatmp._arguments import FilePath, checked
from neatmp._errors import InputError, log
from neatmp._files import expand_home, locate, read_text, suggest, write_atomically
from neatmp._outputs import check_output_file, check_output_folder, make_folder
from neatmp._scenario.alignment import check_clocks, covered, in_utc, shared, window_of
from neatmp._scenario.clock import DAY_NS, ELAPSED
from neatmp._scenario.files import ID, NamedFiles
from neatmp._scenario.limits import MAX_FOREACH_MATCHES
from neatmp._scenario.load import build_scenarios, load_scenarios
from neatmp._scenario.logs.steps import TRACE_KEYS, Measure
from neatmp._scenario.saving import moved_data, toml_text
from neatmp._scenario.scenario import Scenario
from neatmp._scenario.schema import ScenarioTable
from neatmp._scenario.series import Series, read_series
from neatmp._scenario.topology import link_tables, path_name
from neatmp._scenario.traces import MAHIMAHI, parse_rates
from neatmp._scenario.units import SECOND, format_time, parse_time_ns
from neatmp._toml import BadValue, Document, Key, read_toml

_OPENING = "# Cut from "
_LONGEST_LOG_NS = 366 * DAY_NS
_COLUMNS = {
    "rate": ("rate_mbps", 1e6),
    "delay": ("one_way_ms", 1e6),
    "loss": ("loss_share", 1),
    "signal": ("signal_dbm", 1),
}


class _Track(NamedTuple):
    """One measure of one link."""

    link: str
    at: Key
    measure: Measure

    def file(self, window: str) -> str:
        return f"{self.link}/{self.measure}_{window}.csv"


@dataclass(frozen=True)
class _Cutter:
    document: Document
    table: ScenarioTable
    files: NamedFiles
    scales: Mapping[str, float]
    max_gap_ns: int | None
    align: str
    zone: ZoneInfo | None

    def windows(self, tracks: list[_Track], match: str | None) -> Iterator[tuple[str, dict[_Track, Series]]]:
        """Each with its id. One in which every path is dead is left out."""
        names, logs = zip(*(self._read(track, match) for track in tracks), strict=True)
        check_clocks(dict(zip(names, logs, strict=True)))
        holds = [each.origin == MAHIMAHI or track.measure == "signal" for track, each in zip(tracks, logs, strict=True)]
        gaps_ns = [each.period_ns if held else self.max_gap_ns for each, held in zip(logs, holds, strict=True)]
        spans = shared(list(map(covered, logs, gaps_ns)))
        length_ns, number, left_out = self.table.duration, 0, 0
        routes = [path.links or [path_name(path, index)] for index, path in enumerate(self.table.path)]
        for start_ns, end_ns in spans:
            for at_ns in range(start_ns, end_ns - length_ns + 1, length_ns):
                parts = {track: window_of(each, at_ns, length_ns) for track, each in zip(tracks, logs, strict=True)}
                dead = {track.link for track in tracks if track.measure == "rate" and not parts[track].values.any()}
                if any(map(dead.isdisjoint, routes)):
                    number += 1
                    yield f"{match}_{number}" if match else str(number), parts
                else:
                    left_out += 1
        log.info(
            f"{', '.join(dict.fromkeys(names))}: {format_time(sum(end - start for start, end in spans))} in common"
            + f", in {len(spans)} stretches" * (len(spans) > 1)
            + f"; windows: {number}"
            + f", without {left_out} in which every path is dead" * bool(left_out)
        )

    def _read(self, track: _Track, match: str | None) -> tuple[str, Series]:
        _, link = link_tables(self.document, self.table)[track.link]
        name, query = self.files.query(track.at, link, track.measure, match)
        query = replace(query, longest_ns=_LONGEST_LOG_NS)
        if track.measure == "rate":
            series = parse_rates(read_text(query.file), query)
            series = replace(series, values=(series.values * self.scales.get(track.link, 1)).round())
        else:
            series = read_series(query)
        return name, replace(series, clock=ELAPSED, first_ns=0) if self.align == "start" else in_utc(series, self.zone)


@checked
def cut(
    scenario: FilePath,
    *,
    out: FilePath,
    scale: float | Mapping[str, float] = 1,
    max_gap: str | None = None,
    align: Literal["clock", "start"] = "clock",
    time_zone: str | None = None,
) -> list[Scenario]:
    """Cut the long logs that a scenario names into windows of its duration, and write a scenario file for all of them.

    Args:
        scenario: A scenario file whose links follow logs. With `foreach`, every recording is cut.
        out: The scenario file to write, such as "windows.toml". The windows go into a new folder, here "windows".
        scale: A factor for all logged rates, or factors by link, such as `{"lte": 0.1}`.
        max_gap: No window spans a longer time between two rows, such as "10s". The default is five of a log's usual
            steps, and at least 5 s.
        align: "clock" keeps together what was measured at the same time. "start" lets all logs begin together.
        time_zone: The zone of clock times that name none, such as "Europe/Berlin". It is needed only beside logs
            that do name theirs.

    Returns:
        The scenarios that `out` stands for, one for each window.
    """
    source, target = locate("scenario", str(scenario)), expand_home(str(out))
    folder = target.with_suffix("") if target.suffix == ".toml" else None
    if not folder or ID in target.name:
        raise InputError("this is no name for a scenario file", "give `out=` a name such as windows.toml", target)
    check_output_file(target, "cut", _OPENING)
    check_output_folder(folder.parent, [folder.name])
    document = read_toml(source)
    table, files = document.validate(ScenarioTable), NamedFiles(document, source.parent)
    tracks = [
        _Track(name, at, measure)
        for name, (at, link) in link_tables(document, table).items()
        for measure, key in TRACE_KEYS.items()
        if key in link.model_fields_set
    ]
    if not tracks:
        raise document.error(("path",), "no link follows a log", 'give one trace = "log.csv" in place of its rate')
    cutter = _Cutter(document, table, files, _scales(scale, tracks), _gap_ns(max_gap), align, _zone(time_zone))

    windows: dict[str, dict[_Track, Series]] = {}
    for match in files.ids(table.foreach) if table.foreach else [None]:
        for window, parts in cutter.windows(tracks, match):
            windows[window] = parts
            if len(windows) > MAX_FOREACH_MATCHES:
                cause = f"there are more windows than the limit of {MAX_FOREACH_MATCHES:,}"
                raise document.error(("duration",), cause, "lengthen the duration, or cut fewer logs at a time")
    if not windows:
        cause = f"the logs have no usable {format_time(table.duration)} in common without a gap"
        raise document.error(("duration",), cause, "shorten the duration, or raise `max_gap=`")

    data = _family(moved_data(document.data, source, target), tracks, folder.name)
    try:
        for window, parts in windows.items():
            for track, part in parts.items():
                make_folder(folder / track.link)
                write_atomically(folder / track.file(window), _log_text(part, track.measure))
        _check_family(replace(document, file=target, data=data), source)
        write_atomically(target, toml_text(data, _OPENING, source))
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return load_scenarios(target)


def _scales(scale: float | Mapping[str, float], tracks: list[_Track]) -> Mapping[str, float]:
    links = [track.link for track in tracks if track.measure == "rate"]
    scales = scale if isinstance(scale, Mapping) else dict.fromkeys(links, scale)
    for link, factor in scales.items():
        if link not in links:
            fix = suggest(link, links, f"name one of {', '.join(links)}")
            raise InputError(f"`scale=` names '{link}', which is no link with a logged rate", fix)
        if not 0 < factor < math.inf:
            raise InputError(f"`scale=` cannot be {factor:g}", "give a factor above 0, such as 0.1")
    return scales


def _gap_ns(text: str | None) -> int | None:
    try:
        return None if text is None else min(max(parse_time_ns(text), 1), _LONGEST_LOG_NS)
    except BadValue as problem:
        raise InputError(f"`max_gap=`: {problem.cause}", problem.fix) from None


def _zone(name: str | None) -> ZoneInfo | None:
    try:
        return None if name is None else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InputError(f"there is no time zone '{name}'", "name it like Europe/Berlin or UTC") from None


def _family(data: dict[str, Any], tracks: list[_Track], folder: str) -> dict[str, Any]:
    """The scenario's settings, with windows in place of its logs."""
    for track in tracks:
        link = data[str(track.at[0])][track.at[1]]
        for key in [key for key in link if key.endswith(("_column", "_unit", "_interval"))]:
            del link[key]
        link[TRACE_KEYS[track.measure]] = f"{folder}/{track.file(ID)}"
    data.pop("trace_start", None)
    return data | {"foreach": f"{folder}/{tracks[0].file(ID)}"}


def _check_family(family: Document, source: Path) -> None:
    """It has the text of the scenario that it was cut from, which is where a fault has to be mended."""
    try:
        build_scenarios(family, source.stem)
    except InputError as error:
        if error.file != family.file:
            raise
        raise InputError(error.cause, error.fix, source, error.line) from None


def _log_text(window: Series, measure: Measure) -> str:
    """A log's last row holds as long as the one before it, so the last step is written as two halves."""
    title, unit = _COLUMNS[measure]
    starts_ns = np.append(window.starts_ns, (window.starts_ns[-1] + window.period_ns + 1) // 2)
    rows = zip(
        (starts_ns / SECOND).tolist(), (np.append(window.values, window.values[-1]) / unit).tolist(), strict=True
    )
    return f"time_s,{title}\n" + "".join(f"{time_s},{value}\n" for time_s, value in rows)
