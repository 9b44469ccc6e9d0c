"""What happens during a run: the application's writes, and the events."""

from neatmp._scenario.limits import MAX_CHANGES
from neatmp._scenario.network import Network
from neatmp._scenario.schema import ScenarioTable
from neatmp._scenario.setup import LinkChange, RegisterChange, Workload
from neatmp._scenario.units import SECOND
from neatmp._toml import Document

_WORKLOAD_KEYS = {"stream": ("rate",), "objects": ("size", "interval", "deadline", "end_register", "tags")}
_LINK_SETTINGS = ("rate", "delay", "return_delay", "jitter", "loss")


def build_workload(document: Document, scenario: ScenarioTable) -> Workload:
    table = scenario.workload
    for owner, keys in _WORKLOAD_KEYS.items():
        for key in keys:
            if key in table.model_fields_set and table.type != owner:
                cause = f"the workload '{table.type}' takes no '{key}'"
                raise document.error(("workload", key), cause, f'remove it, or write type = "{owner}"')
    if table.type == "bulk":
        return Workload()
    if table.type == "stream":
        if table.rate is None:
            raise document.error(("workload", "type"), "a stream needs a rate", 'add rate = "5Mbit"')
        return Workload("stream", scenario.mss, round(scenario.mss * 8 * SECOND / table.rate))
    if table.size is None or table.interval is None:
        fix = 'add size = "50kB"' if table.size is None else 'add interval = "100ms"'
        raise document.error(("workload", "type"), "objects need a size and an interval", fix)
    return Workload("objects", table.size, table.interval, table.deadline, table.end_register, tuple(table.tags))


def build_changes(
    document: Document, scenario: ScenarioTable, network: Network
) -> tuple[tuple[LinkChange, ...], tuple[RegisterChange, ...]]:
    """Events of one time keep the file's order. Those from the end of the run on are left out."""
    links: list[LinkChange] = []
    registers = [RegisterChange(0, index, value) for index, value in sorted(scenario.workload.registers.items())]
    # The return delay follows the delay, until the link or an event sets it.
    asymmetric = {index for index, (_, link) in enumerate(network.tables.values()) if link.return_delay}

    for position, event in sorted(enumerate(scenario.event), key=lambda entry: entry[1].at):
        key = ("event", position)
        sets_links = not event.model_fields_set.isdisjoint(_LINK_SETTINGS)
        if sets_links and not event.links:
            raise document.error(key, "the event names no link", f'add links = ["{network.links[0].name}"]')
        if not sets_links and (event.links or not event.registers):
            fix = f"add one of {', '.join(_LINK_SETTINGS)}; an event of registers alone takes no links"
            raise document.error(key, "the event changes no link", fix)
        indices = network.indices((*key, "links"), event.links)
        if event.at >= scenario.duration:
            continue
        if event.return_delay is not None:
            asymmetric.update(indices)
        for index in indices:
            return_delay_ns = event.return_delay if index in asymmetric else event.delay
            links.append(
                LinkChange(event.at, index, event.rate, event.delay, return_delay_ns, event.jitter, event.loss)
            )
        registers += [RegisterChange(event.at, index, value) for index, value in sorted(event.registers.items())]
        if len(links) + len(registers) > MAX_CHANGES:
            raise document.error(key, f"the events make more than the limit of {MAX_CHANGES:,} changes", "use a trace")
    return tuple(links), tuple(registers)
