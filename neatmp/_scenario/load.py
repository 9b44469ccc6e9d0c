"""From a scenario file to scenarios."""

from collections.abc import Mapping
from pathlib import Path

from neatmp._files import locate
from neatmp._scenario.advice import find_warnings
from neatmp._scenario.effort import check_effort
from neatmp._scenario.files import ID, NamedFiles
from neatmp._scenario.network import Network, link_tables
from neatmp._scenario.overrides import apply_overrides
from neatmp._scenario.scenario import Scenario, Stretch
from neatmp._scenario.schema import Range, ScenarioTable
from neatmp._scenario.setup import Setup
from neatmp._scenario.stretches import stretches_of
from neatmp._scenario.timeline import build_changes, build_workload
from neatmp._toml import Document, read_toml


def load_scenarios(spec: str | Path, base: Path = Path(), overrides: Mapping[str, str] | None = None) -> list[Scenario]:
    """The scenarios of a file or a shipped name: one, or one for each match of `foreach`.

    Each is named as `spec` was typed, followed by what sets it apart, as in `drive[id=7,wifi.delay=20ms]`.
    """
    return build_scenarios(read_toml(locate("scenario", str(spec), base)), str(spec), overrides)


def build_scenarios(document: Document, name: str, overrides: Mapping[str, str] | None = None) -> list[Scenario]:
    if overrides:
        document = apply_overrides(document, overrides)
    table, files = document.validate(ScenarioTable), NamedFiles(document)
    labels = [f"{key}={value}" for key, value in (overrides or {}).items()]
    if table.foreach is None:
        return [_build(document, table, files, _labelled(name, labels), None)]
    matches = files.ids(table.foreach)
    file_names = [table.objective, *(link.trace for _, link in link_tables(document, table).values())]
    if not overrides and not any(ID in file_name for file_name in file_names if file_name):
        cause = f"no other file name has {ID} in it, so all the scenarios would be the same"
        raise document.error(("foreach",), cause, f'give a link trace = "{table.foreach}"')
    return [_build(document, table, files, _labelled(name, [f"id={match}", *labels]), match) for match in matches]


def _labelled(name: str, labels: list[str]) -> str:
    return f"{name}[{','.join(labels)}]" if labels else name


def _build(document: Document, table: ScenarioTable, files: NamedFiles, name: str, match: str | None) -> Scenario:
    for key, size_bytes in (("receive_buffer", table.receive_buffer), ("send_buffer", table.send_buffer)):
        if size_bytes < 2 * table.mss:
            raise document.error((key,), f"'{key}' holds fewer than two packets", f'give "{2 * table.mss}B" or more')
    network = Network(document, table, files, match)
    link_changes, register_changes = build_changes(document, table, network)
    template = Setup(
        seed=0,
        duration_ns=table.duration,
        congestion_control=table.congestion_control,
        mss=table.mss,
        receive_buffer_bytes=table.receive_buffer,
        send_buffer_bytes=table.send_buffer,
        trace_start_ns=0,
        links=network.links,
        paths=network.paths,
        cross=network.cross,
        workload=build_workload(document, table),
        link_changes=link_changes,
        register_changes=register_changes,
    )
    check_effort(document, template, network)
    objective, objective_digest = (
        files.objective(table.objective.replace(ID, match or ID)) if table.objective else (None, None)
    )
    return Scenario(
        name=name,
        file=document.file,
        objective=objective,
        objective_digest=objective_digest,
        template=template,
        ranges=tuple(network.ranges),
        trace_start=table.trace_start if network.trace_names else Range(0, 0),
        stretches=_stretches(template, network, table.trace_start),
        warnings=find_warnings(table, template, network),
    )


def _stretches(setup: Setup, network: Network, trace_start: Range) -> tuple[Stretch, ...]:
    found: list[Stretch] = []
    for index, name in network.trace_names.items():
        ends = (change.at_ns for change in setup.link_changes if change.link == index and change.rate_bps is not None)
        replayed_ns, trace = next(ends, setup.duration_ns), setup.links[index].trace
        if trace and replayed_ns:
            found += stretches_of(trace, name, int(trace_start.low), int(trace_start.high) + replayed_ns)
    return tuple(found)
