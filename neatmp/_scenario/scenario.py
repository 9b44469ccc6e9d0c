"""A scenario: built from a file's keys or from Python's keywords, and then the same for all that use it."""

import pathlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from neatmp._arguments import checked
from neatmp._errors import InputError
from neatmp._scenario.advice import find_warnings
from neatmp._scenario.digest import digest_of
from neatmp._scenario.draw import LinkRange, draw_setup
from neatmp._scenario.effort import check_effort
from neatmp._scenario.files import NamedFiles
from neatmp._scenario.keywords import Keywords
from neatmp._scenario.overrides import apply_overrides, label
from neatmp._scenario.parts import CrossFlow, Event, Link, Path, Quantity, Varying
from neatmp._scenario.schema import Range, ScenarioTable
from neatmp._scenario.setup import Setup
from neatmp._scenario.stretches import Stretch, find_stretches
from neatmp._scenario.timeline import build_changes, build_workload, first_writes, with_backup_flips
from neatmp._scenario.topology import Topology
from neatmp._scenario.traces import trace_digest
from neatmp._scenario.units import format_time
from neatmp._scenario.workload import Workload
from neatmp._toml import Document


@dataclass(frozen=True)
class Source:
    """What a scenario was built from."""

    document: Document  # without the settings
    folder: pathlib.Path  # where its file names start
    name: str
    match: str | None  # of `foreach`
    settings: Mapping[str, object]

    @property
    def labels(self) -> tuple[str, ...]:
        """What sets it apart from the other scenarios of its file."""
        member = [label("id", self.match)] if self.match else []
        return (*member, *(label(key, value) for key, value in self.settings.items()))


class Scenario:
    """A network, its traffic and perhaps an objective. It takes the keys of a scenario file, and cannot be changed.

    It holds its traces, so it can be pickled and used without their files. `with_settings` and the attributes below
    are public, and the others are not.

    Args:
        name: What results and tables call it.
        duration: The time with traffic, such as "20s".
        paths: One `Path` for each subflow. The first opens the connection.
        links: The links that paths name.
        cross: The traffic that competes with the connection.
        workload: What the application writes. The default is `Bulk()`.
        events: The changes during the run.
        congestion_control: "reno" (the default), "cubic", "bbr", "lia", "olia", "balia", "wvegas" or "cmpbbr".
        mss: The payload bytes of a full packet. The default is 1400.
        receive_buffer: The largest advertised window. The default is "4MiB".
        send_buffer: The room for unsent and unacknowledged data. The default is "4MiB".
        objective: A built-in objective's name, or "file.py:function". It holds where a call names no other.
        trace_start: Where in the traces a run begins, such as "30s". From a range, each seed draws one offset.

    Attributes:
        name: What results and tables call it.
        file: The file that it was loaded from, or None.
        path_names: The names of its paths, in order.
        warnings: What is probably not as its author meant it.
        digest: A hash of all that can change a score. It ignores name, place, comments and the spelling of units.
    """

    name: str
    file: pathlib.Path | None
    source: Source
    objective: str | None  # a built-in one's name, or "/absolute/file.py:function"
    objective_digest: str | None  # the same, with the file's content standing for its place
    template: Setup  # before any draw: each range is at its high end
    ranges: tuple[LinkRange, ...]
    trace_start: Range
    trace_files: dict[str, str]  # each trace's digest, by the name that the scenario gives its file
    stretches: tuple[Stretch, ...]
    warnings: tuple[str, ...]

    @checked
    def __init__(
        self,
        name: str = "scenario",
        *,
        duration: Quantity,
        paths: Sequence[Path],
        links: Sequence[Link] = (),
        cross: Sequence[CrossFlow] = (),
        workload: Workload | None = None,
        events: Sequence[Event] = (),
        congestion_control: str | None = None,
        mss: int | str | None = None,
        receive_buffer: Quantity | None = None,
        send_buffer: Quantity | None = None,
        objective: str | None = None,
        trace_start: Varying | None = None,
    ) -> None:
        keys = {key: value for key, value in locals().items() if key in ScenarioTable.model_fields}
        if not name.strip() or not name.isprintable():
            raise InputError(f"`name=` cannot be {name!r}", "give one line of text")
        keys["link"] = named = dict[str, Any]()
        for link in links:
            settings = dict(link._keywords.data)
            if named.setdefault(link_name := settings.pop("name").strip(), settings) is not settings:
                raise InputError(f"two of `links=` are named '{link_name}'", "rename one")
        for key, parts in (("path", paths), ("cross", cross), ("event", events)):
            keys[key] = [part._keywords.data for part in parts]
        keys["workload"] = workload and {"type": type(workload), **workload._given}
        self._build_alone(Source(Keywords.of(f"Scenario({name!r})", keys), pathlib.Path.cwd(), name, None, {}))

    @checked
    def with_settings(self, settings: Mapping[str, object]) -> "Scenario":
        """Make a variant, as a sweep does. One that was loaded from a file reads its traces again.

        Args:
            settings: New values by key, such as `{"wifi.delay": "20ms", "*.queue": 100, "workload.size": "50kB"}`.

        Returns:
            A new scenario, named like "walk[wifi.delay=20ms]".
        """
        kept = {key: value for key, value in self.source.settings.items() if key not in settings}
        return object.__new__(Scenario)._build_alone(replace(self.source, settings={**kept, **settings}))

    @property
    def path_names(self) -> tuple[str, ...]:
        return tuple(path.name for path in self.template.paths)

    @cached_property
    def digest(self) -> str:
        return digest_of(self.template, self.ranges, self.trace_start, self.objective_digest)

    def draw(self, seed: int) -> Setup:
        return draw_setup(self.template, self.ranges, self.trace_start, seed)

    def _only_path(self, index: int) -> "Scenario":
        """The same network and name, with one path that opens the connection and is no backup."""
        path = replace(self.template.paths[index], backup=False, backup_flips_ns=())
        return self._with(template=replace(self.template, paths=(path,)))

    def _ending_at(self, end_ns: int) -> "Scenario":
        """The same network and name, with runs that end early."""
        return self._with(template=replace(self.template, duration_ns=end_ns))

    def renamed(self, name: str) -> "Scenario":
        return self._with(name=name, source=replace(self.source, name=name))

    def __repr__(self) -> str:
        shape = f"{' + '.join(self.path_names)}, {format_time(self.template.duration_ns)}"
        return f"<Scenario {self.name}: {shape}, {self.template.workload.type}>"

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a scenario cannot be changed, so '{name}' cannot be set; use with_settings()")

    def _with(self, **changes: object) -> "Scenario":
        other = object.__new__(Scenario)
        vars(other).update(vars(self), **changes)
        vars(other).pop("digest", None)
        return other

    def _build_alone(self, source: Source) -> Self:
        document = apply_overrides(source.document, source.settings)
        return self._build(source, document, document.validate(ScenarioTable), NamedFiles(document, source.folder))

    def _build(self, source: Source, document: Document, table: ScenarioTable, files: NamedFiles) -> Self:
        """`document` has the source's settings in it. The members of a `foreach` share it, `table` and `files`."""
        for key, size_bytes in (("receive_buffer", table.receive_buffer), ("send_buffer", table.send_buffer)):
            if size_bytes < 2 * table.mss:
                fix = f'give "{2 * table.mss}B" or more'
                raise document.error((key,), f"'{key}' holds fewer than two packets", fix)
        topology = Topology(document, table, files, source.match)
        workload = build_workload(document, table, files, source.match)
        if workload._coded_bytes > min(table.send_buffer, table.receive_buffer):
            fix = f'give send_buffer and receive_buffer "{workload._coded_bytes}B" or more'
            raise document.error(("workload", "coded"), "a coded object must fit into both buffers whole", fix)
        link_changes, register_changes = build_changes(document, table, topology, workload)
        template = Setup(
            seed=0,
            duration_ns=table.duration,
            congestion_control=table.congestion_control,
            mss=table.mss,
            receive_buffer_bytes=table.receive_buffer,
            send_buffer_bytes=table.send_buffer,
            trace_start_ns=0,
            links=topology.links,
            paths=with_backup_flips(table, topology),
            cross=topology.cross,
            workload=workload,
            link_changes=link_changes,
            register_changes=register_changes,
        )
        check_effort(document, template, topology)
        objective = files.objective(table.objective, source.match) if table.objective else (None, None)
        vars(self).update(
            name=f"{source.name}[{','.join(source.labels)}]" if source.labels else source.name,
            file=document.file,
            source=source,
            objective=objective[0],
            objective_digest=objective[1],
            template=template,
            ranges=tuple(topology.ranges),
            trace_start=table.trace_start if topology.played else Range(0, 0),
            trace_files={each.name: trace_digest(each.trace) for each in topology.played},
            stretches=find_stretches(template, topology.played, table.trace_start),
            warnings=find_warnings(table, template, topology, first_writes(document, template)),
        )
        return self
