"""minievents files: a JSON list of timed changes to a Mininet network."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from neatmp._files import suggest
from neatmp._scenario.draft import Draft
from neatmp._toml import BadValue, shorten

UNSHAPED_RATE = "1Gbit"  # stands for a link without a limit: Mininet shapes none faster
IPERF_DURATION_S = 10

_PARAMETERS = {
    "editLink": ("src", "dst", "bw", "delay", "jitter", "loss"),
    "iperf": ("src", "dst", "protocol", "duration", "bw"),
    "ping": (),
    "stop": (),
}
_NUMBER = re.compile(r"(?:[0-9]{1,15}\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")
_FORM = 'write [{"time": 5, "type": "editLink", "params": {"src": "h1", "dst": "s1", "bw": 10}}, ...]'


@dataclass(frozen=True)
class _Event:
    line: int
    time_s: float
    type: str
    params: dict[str, Any]


def add_minievents(draft: Draft, text: str) -> None:
    """Adds events and cross flows to a draft that has a network, and `stop` sets its duration."""
    routes = [_route(path, index) for index, path in enumerate(draft.data["path"])]
    links = list(dict.fromkeys([*(name for route in routes for name in route), *draft.data.get("link", {})]))
    events = sorted((_event(draft, line, item) for line, item in _items(draft, text)), key=lambda event: event.time_s)
    for event in events:
        try:
            if event.type == "editLink":
                draft.append("event", _link_event(draft, event, links), event.line)
            elif event.type == "iperf":
                _add_flow(draft, event, links, routes)
            elif event.type == "ping":
                draft.warn(event.line, "ping is left out; results give each path's RTT")
        except BadValue as problem:
            raise draft.error(event.line, problem.cause, problem.fix) from None
    if stop := next((event for event in events if event.type == "stop"), None):
        draft.data["duration"], draft.lines["duration",] = _seconds(stop.time_s), stop.line


def _route(path: dict[str, Any], index: int) -> list[str]:
    links = path.get("links", path.get("name", f"path{index + 1}"))
    return [links] if isinstance(links, str) else list(links)


def _items(draft: Draft, text: str) -> Iterator[tuple[int, object]]:
    """The list's items, each with the line on which it begins."""
    try:
        items = json.loads(text)
    except json.JSONDecodeError as failure:
        raise draft.error(failure.lineno, f"not valid JSON: {failure.msg}", _FORM) from None
    except (RecursionError, ValueError):
        raise draft.error(1, "the JSON is nested too deeply, or has a number of thousands of digits", _FORM) from None
    if not isinstance(items, list) or not items:
        raise draft.error(1, "the file is not a list of events", _FORM)
    decoder, visible = json.JSONDecoder(), re.compile(r"[^\s,]")
    line, begin, end = 1, 0, text.index("[") + 1
    for item in items:
        start = next(visible.finditer(text, end)).start()
        line, begin = line + text.count("\n", begin, start), start
        yield line, item
        _, end = decoder.raw_decode(text, start)


def _event(draft: Draft, line: int, item: object) -> _Event:
    if not isinstance(item, dict) or not isinstance(item.get("params") or {}, dict):
        raise draft.error(line, "an event is an object with time, type and params", _FORM)
    if unknown := item.keys() - {"time", "type", "params"}:
        draft.warn(line, f"'{shorten(min(unknown))}' has no counterpart, and is left out")
    written = shorten(str(item.get("type") or "").strip())
    kind = next((known for known in _PARAMETERS if known.lower() == written.lower()), None)
    if kind is None:
        fix = suggest(written, _PARAMETERS, f"write one of {', '.join(_PARAMETERS)}")
        raise draft.error(line, f"'{written}' is not a type of event" if written else "the event has no type", fix)
    params = {key.strip().lower(): value for key, value in (item.get("params") or {}).items() if value is not None}
    if _PARAMETERS[kind]:
        for key in sorted(params.keys() - _PARAMETERS[kind]):
            draft.warn(line, f"'{shorten(key)}' has no counterpart, and is left out")
    try:
        return _Event(line, float(_number("time", item.get("time"))), kind, params)
    except BadValue as problem:
        raise draft.error(line, problem.cause, problem.fix) from None


def _number(key: str, value: object) -> str:
    if not _NUMBER.fullmatch(str(value).strip()):
        cause = f"'{key}' is missing" if value is None else f"'{key}' is {shorten(repr(value))}"
        raise BadValue(cause, "give a number of 0 or more")
    return str(value).strip()


def _seconds(time_s: float) -> str:
    return f"{time_s:.15g}s"


def _ends(event: _Event) -> tuple[str, str]:
    if not all(isinstance(event.params.get(key), str) for key in ("src", "dst")):
        raise BadValue(f"{event.type} needs 'src' and 'dst'", "add the names of both nodes to its params")
    return shorten(event.params["src"].strip()), shorten(event.params["dst"].strip())


def _link_event(draft: Draft, event: _Event, links: list[str]) -> dict[str, Any]:
    """minievents clears each setting that an editLink leaves out."""
    source, destination = _ends(event)
    name = next((name for name in (f"{source}-{destination}", f"{destination}-{source}") if name in links), None)
    if name is None:
        cause = f"the base scenario has no link '{source}-{destination}'"
        raise BadValue(cause, f"give that name to one of its links: {', '.join(links)}")

    def tc_time(key: str) -> str:
        text = str(event.params.get(key, 0)).strip()
        if not _NUMBER.fullmatch(text):
            return text
        if float(text):
            draft.warn(event.line, f'the bare {key} {text} is microseconds, as tc reads it; else write "{text}ms"')
        return f"{text}us"

    rate = f"{_number('bw', event.params.get('bw', 0))}Mbit"
    return {
        "at": _seconds(event.time_s),
        "links": [name],
        "rate": rate if float(rate.removesuffix("Mbit")) else UNSHAPED_RATE,
        "delay": tc_time("delay"),
        "jitter": tc_time("jitter"),
        "loss": f"{_number('loss', event.params.get('loss', 0))}%",
    }


def _add_flow(draft: Draft, event: _Event, links: list[str], routes: list[list[str]]) -> None:
    source, destination = _ends(event)
    route = _find_route(source, destination, links, routes)
    if route is None and _find_route(destination, source, links, routes):
        draft.warn(event.line, f"iperf from {source} to {destination} is left out: it runs in the ACKs' direction")
        return
    if route is None:
        cause = f"no links of the base scenario lead from {source} to {destination}"
        raise BadValue(cause, f"name them after their ends, such as {source}-s1 and s1-{destination}")
    stop_s = event.time_s + float(_number("duration", event.params.get("duration", IPERF_DURATION_S)))
    protocol = str(event.params.get("protocol", "tcp")).strip().lower()
    flow = {"links": route, "type": protocol, "start": _seconds(event.time_s), "stop": _seconds(stop_s)}
    if protocol == "udp":
        written = event.params.get("bw")
        prefixed = isinstance(written, str) and re.fullmatch(r"\s*([0-9.]+)([KMGkmg])\s*", written)
        flow["rate"] = f"{prefixed[1]}{prefixed[2]}bit" if prefixed else f"{_number('bw', written)}bit/s"
    draft.append("cross", flow, event.line)


def _find_route(source: str, destination: str, links: list[str], routes: list[list[str]]) -> list[str] | None:
    """The fewest links named `a-b` that join the nodes; else the first path that begins or ends at one of them."""
    reached: dict[str, list[str]] = {source: []}
    frontier = [source]
    for node in frontier:
        for name in links:
            far_end = name.removeprefix(f"{node}-")
            if far_end != name and far_end not in reached:
                reached[far_end] = [*reached[node], name]
                frontier.append(far_end)
    touching = (route for route in routes if route[0].startswith(f"{source}-") or route[-1].endswith(f"-{destination}"))
    return reached.get(destination) or next(touching, None)
