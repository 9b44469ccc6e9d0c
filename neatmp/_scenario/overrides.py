"""Settings from outside the file, such as `wifi.delay` = "20ms" in a sweep."""

import copy
import json
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

from neatmp._errors import InputError
from neatmp._files import suggest
from neatmp._scenario.keywords import as_toml
from neatmp._scenario.limits import REGISTERS
from neatmp._scenario.logs.steps import TRACE_KEYS
from neatmp._scenario.schema import CrossTable, EventTable, LinkTable, ScenarioTable
from neatmp._scenario.topology import link_tables, path_name
from neatmp._scenario.workload import keys_of
from neatmp._scenario.workloads import built_in
from neatmp._toml import Document, Key, shorten

_TOP_KEYS = ("duration", "congestion_control", "mss", "receive_buffer", "send_buffer", "objective", "trace_start")
_REPLACES = {
    "rate": ("trace", "trace_unit", "trace_column"),
    "delay": ("delay_trace", "delay_unit", "delay_column"),
    "loss": ("loss_trace", "loss_unit", "loss_column"),
    "trace": ("rate",),
    "delay_trace": ("delay",),
    "loss_trace": ("loss",),
}


def apply_overrides(document: Document, overrides: Mapping[str, object]) -> Document:
    if not overrides:
        return document
    table = document.validate(ScenarioTable)
    places = _places(document, table)
    data, origins = dict(document.data), {}
    for name, value in overrides.items():
        for key in _match(name.strip(), places, document, table):
            parent: Any = data
            for part in key[:-1]:
                parent[part] = copy.copy(parent[part] if isinstance(part, int) else parent.get(part, {}))
                parent = parent[part]
            _keep_signal(parent, key[-1])
            for replaced in _REPLACES.get(str(key[-1]), ()) if key[0] != "workload" else ():
                parent.pop(replaced, None)
            if key[-1] in ("rate", "delay", "loss") and parent.keys().isdisjoint(TRACE_KEYS.values()):
                parent.pop("trace_interval", None)
            parent[key[-1]] = _typed(value) if isinstance(value, str) else as_toml(value)
            origins[key] = label(name, value, shorten)
    return replace(document, data=data, origins=origins)


def _keep_signal(link: dict[str, Any], setting: object) -> None:
    """A signal from the log of the rates goes along to another such log, and outlives a fixed rate."""
    if setting == "trace" and (column := getattr(link.get("signal"), "column_of_trace", None)):
        del link["signal"]
        link["signal_column"] = column
    elif setting == "rate" and {"signal_column", "trace"} <= link.keys():
        link.setdefault("signal", link["trace"])


def label(key: str, value: object, cut: Callable[[str], str] = str) -> str:
    """A setting as a scenario's name shows it."""
    return f"{key}={cut(value if isinstance(value, str) else json.dumps(value, separators=(',', ':'), default=repr))}"


def _places(document: Document, table: ScenarioTable) -> dict[str, list[Key]]:
    """Each name that can be set, and where it lies in the file."""
    places: dict[str, list[Key]] = {key: [(key,)] for key in _TOP_KEYS}

    def offer(owners: list[str], at: Key, keys: list[str]) -> None:
        for owner in owners:
            for key in keys:
                places.setdefault(f"{owner}.{key}", []).append((*at, key))

    links = link_tables(document, table)
    for name, (at, _) in links.items():
        offer([name, f"link.{name}"], at, LinkTable.known_keys())
    for index, path in enumerate(table.path):
        name = path_name(path, index)
        offer([name, f"path.{name}"], ("path", index), ["backup", "cost"])
        only_link, *others = path.links or [name]
        if not others and only_link in links:
            offer([f"path.{name}"] + [name] * (name not in links), links[only_link][0], LinkTable.known_keys())
    for index in range(len(table.cross)):
        offer(["cross", f"cross.{index + 1}"], ("cross", index), CrossTable.known_keys())
    for index in range(len(table.event)):
        offer([f"event.{index + 1}"], ("event", index), EventTable.known_keys())
    kinds = [kind for kind in (*built_in().values(), table.workload.type) if isinstance(kind, type)]
    offer(["workload"], ("workload",), ["type", *dict.fromkeys(key for kind in kinds for key in keys_of(kind))])
    offer(["workload.registers"], ("workload", "registers"), [f"R{number + 1}" for number in range(REGISTERS)])
    return places


def _match(name: str, places: dict[str, list[Key]], document: Document, table: ScenarioTable) -> list[Key]:
    if name in places:
        return places[name]
    owner, _, setting = name.rpartition(".")
    # A wildcard stands for links and paths, so that `*.rate` leaves events and the workload alone.
    sections = (owner.partition(".")[0],) if owner.startswith(("cross.", "event.")) else ("path", "link")
    matches = [
        key
        for known, keys in places.items()
        for key in keys
        if key[0] in sections and key[-1] == setting and fnmatchcase(known, name)
    ]
    if matches:
        return list(dict.fromkeys(matches))
    route = next((path.links for path in table.path if owner in (path.name, f"path.{path.name}")), None)
    if route and setting in LinkTable.known_keys():
        fix = f"name one of that path's links: {', '.join(f'{link}.{setting}' for link in route)}"
    elif name in ("scheduler", "schedulers"):
        fix = "list them in `schedulers=`: each runs on every combination"
    elif name in LinkTable.known_keys():
        fix = f"name a link, as in {next(iter(link_tables(document, table)))}.{name}, or all of them: *.{name}"
    elif f"workload.{name}" in places:
        fix = f"write workload.{name}"
    else:
        fix = suggest(name, places, f"write LINK.KEY, *.KEY, workload.KEY or one of {', '.join(_TOP_KEYS)}")
    raise InputError(f"this scenario has no setting '{shorten(name)}'", fix, document.file)


def _typed(text: str) -> object:
    """A number, truth value or list as TOML reads it. Anything else is text, which needs no quotes here."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return text.strip()
