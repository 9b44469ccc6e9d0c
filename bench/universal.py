"""The learned schedulers against the ones that they have to beat, on seeds that no evolution uses."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from runs import Runs, load, percent, print_table

from neatmp._files import PACKAGE, shipped
from neatmp.eval import Interval, geometric_mean

UNIVERSAL = PACKAGE / "configs" / "universal"
UNIVERSAL_SHIPPED = {
    "bulk": ("wifi_lte", "paths_equal", "paths_mild", "paths_mixed", "paths_intense", "paths_very_intense"),
    "stream": ("dsl_lte", "handover", "metered"),
    "objects": ("satellite", "walk"),
}


def universal(options: argparse.Namespace) -> None:
    """Every library scheduler and pool member is ranked on `fast`; the best of them then run in the chosen engine."""
    groups = {
        kind: load([*names, *sorted(UNIVERSAL.glob(f"test/{kind}_*.toml"))])
        for kind, names in UNIVERSAL_SHIPPED.items()
    }
    scenarios = [scenario for group in groups.values() for scenario in group]

    def ratios(runs: Runs, ours: str, theirs: str, kinds: Sequence[str] = tuple(groups)) -> list[Interval]:
        return [
            runs.ratio(scenario, ours, theirs, "goodput_mbps" if kind == "bulk" else "latency_p95_ms")
            for kind in kinds
            for scenario in groups[kind]
        ]

    library = [name for name, path in shipped("scheduler").items() if path.parent.name == "schedulers"]
    library += map(str, sorted(PACKAGE.glob("learned/pool/*.progmp")))
    screening = Runs("fast", scenarios, library, options.seeds, None)
    merit = {name: geometric_mean(ratios(screening, name, "min_rtt")).estimate for name in library}
    ranked = sorted(library, key=lambda name: -merit[name])
    print("On fast, against min_rtt:", ", ".join(f"{Path(name).stem} {merit[name] - 1:+.1%}" for name in ranked), "\n")

    rivals = [*ranked[: options.rivals], "linux_default" if options.engine == "mininet" else "min_rtt"]
    runs = Runs(options.engine, scenarios, ["universal", *rivals], options.seeds, options.keep)
    rows = [["universal against", "all", *groups]]
    for rival in rivals:
        means = [geometric_mean(ratios(runs, "universal", rival, kinds)) for kinds in (list(groups), *zip(groups))]
        rows.append([Path(rival).stem, *map(percent, means)])
    print_table(rows)
    columns = [map(percent, ratios(runs, "universal", rival)) for rival in rivals]
    names = [Path(scenario.name).stem for scenario in scenarios]
    print_table([["scenario", *(Path(rival).stem for rival in rivals)], *zip(names, *columns, strict=True)])
