"""`universal` against the library, on scenarios that took no part in its training.

Every library scheduler is ranked on `fast`. The best of them then meet `universal` in the chosen engine.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from paired import Runs, load, percent, print_table

from neatmp._engines import ENGINES
from neatmp._files import PACKAGE, shipped
from neatmp._neat import Gene, Genome
from neatmp._program import STOCK, Program, load_scheduler
from neatmp._scenario import Scenario
from neatmp.eval import Interval, geometric_mean
from neatmp.translator import make_model, start_genome, translate

KINDS = ("bulk", "stream", "objects")
SHIPPED = (
    *("wifi_lte", "paths_equal", "paths_mild", "paths_mixed", "paths_intense", "paths_very_intense"),
    *("dsl_lte", "handover", "metered"),
    *("satellite", "walk"),
)
TOLERATED = 0.95  # of min_rtt's score

# A control: weights for score and copy that were chosen by trial, on training and validation scenarios.
UNEVOLVED = (
    {
        "bias": 8,
        "base_delay": -1,
        "queue_delay": -1.5,
        "window_delay": -1,
        "window_full": -0.2,
        "silence": -1,
        "queueing": -0.2,
    },
    {"bias": 0.3, "queue_delay": -8},
)


def scenarios_of(folder: str) -> list[Scenario]:
    files = sorted(PACKAGE.glob(f"configs/universal/{folder}/*.toml"))
    return sorted(load([*SHIPPED * (folder == "test"), *files]), key=lambda scenario: KINDS.index(kind_of(scenario)))


def kind_of(scenario: Scenario) -> str:
    return scenario.template.workload.type


def has_backup(scenario: Scenario) -> bool:
    """`universal` uses a backup path freely, which is an easy win over the schedulers that spare it."""
    return any(path.backup for path in scenario.template.paths)


def ratios(runs: Runs, ours: str, theirs: str, among: Sequence[Scenario] = ()) -> list[Interval]:
    return [
        runs.ratio(scenario, ours, theirs, "goodput_mbps" if kind_of(scenario) == "bulk" else "latency_p95_ms")
        for scenario in among or runs.scenarios
    ]


def with_linux_count(program: Program) -> Program:
    """The library counts a window's room portably. `universal` counts as Linux does, which is worth a few percent."""
    return Program(f"{program.label}, Linux's count", program.source.replace("SKBS_IN_FLIGHT", "PACKETS_IN_FLIGHT"))


def unevolved() -> Program:
    model = make_model("static", copies=True)
    start = start_genome(model)
    nodes = dict(zip(model.inputs, [*start.biases, *start.inputs], strict=True))
    links = zip(start.outputs, UNEVOLVED, strict=True)
    genes = [Gene(nodes[name], output, weight) for output, weights in links for name, weight in weights.items()]
    return Program("weights set without evolution", translate(Genome(start.nodes, genes), model))


def choose_rivals(scenarios: Sequence[Scenario], seeds: int, count: int) -> list[Program]:
    """The best of the library as shipped, and then the best with Linux's count."""
    library = [load_scheduler(name) for name, path in shipped("scheduler").items() if path.parent.name == "schedulers"]
    variants, others = list(map(with_linux_count, library)), [load_scheduler("universal"), unevolved()]
    runs = Runs("fast", scenarios, [*library, *variants, *others], seeds, None)
    merit = {each: geometric_mean(ratios(runs, each.label, "min_rtt")) for each in (*library, *variants, *others)}
    library, variants = (sorted(group, key=lambda each: -merit[each].estimate) for group in (library, variants))
    shown = [*others, *library[:5], *variants[:3]]
    print_table([["on fast", "against min_rtt"], *([each.label, percent(merit[each])] for each in shown)])
    return [*library[:count], variants[0]]


def report(runs: Runs, rivals: Sequence[str]) -> None:
    groups = {
        "all": runs.scenarios,
        **{kind: [each for each in runs.scenarios if kind_of(each) == kind] for kind in KINDS},
        "no backup path": [each for each in runs.scenarios if not has_backup(each)],
        "not shipped": [each for each in runs.scenarios if each.name not in SHIPPED],
    }
    rows = [["universal against", *(f"{name} ({len(group)})" for name, group in groups.items())]]
    for rival in rivals:
        means = (geometric_mean(ratios(runs, "universal", rival, group)) for group in groups.values())
        rows.append([rival, *map(percent, means)])
    print_table(rows)

    names = [Path(scenario.name).stem for scenario in runs.scenarios]
    columns = [map(percent, ratios(runs, "universal", rival)) for rival in rivals]
    print_table([["scenario", *rivals], *zip(names, *columns, strict=True)])
    against_min_rtt = zip(names, ratios(runs, "universal", "min_rtt"), strict=True)
    below = [name for name, ratio in against_min_rtt if (ratio.high or ratio.estimate) < TOLERATED]
    print(f"Clearly more than {1 - TOLERATED:.0%} below min_rtt: {', '.join(below) or 'nowhere'}")


def draw(runs: Runs, rivals: Sequence[str], file: Path) -> None:
    """A dot for each scenario without a backup path, and a bar for the geometric mean."""
    from matplotlib import pyplot, rc_context, ticker

    shown = [each for each in runs.scenarios if not has_backup(each)]
    picture, panels = pyplot.subplots(1, len(rivals), figsize=(7.5, 2.6), layout="constrained", sharey=True)
    for axes, rival in zip(panels, rivals, strict=True):
        for row, kind in enumerate(KINDS):
            found = ratios(runs, "universal", rival, [each for each in shown if kind_of(each) == kind])
            gains = [ratio.estimate for ratio in found]
            heights = [row + 0.5 * (place / len(gains) - 0.5) for place in range(len(gains))]
            axes.scatter(gains, heights, s=16, c=["#0072b2" if gain >= 1 else "#d55e00" for gain in gains])
            axes.vlines(geometric_mean(found).estimate, row - 0.38, row + 0.38, color="black")
        axes.axvline(1, color="0.6", linewidth=0.8, zorder=0)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_locator(ticker.LogLocator(2, (1, 1.5) if axes.get_xlim()[1] < 6 else (1,)))
        axes.xaxis.set_major_formatter("{x:g}x")
        axes.set_title(
            f"against {rival}: {geometric_mean(ratios(runs, 'universal', rival, shown)).estimate - 1:+.0%}", size=10
        )
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_yticks(range(len(KINDS)), ["bulk goodput", "stream latency", "object latency"])
    panels[0].invert_yaxis()
    picture.supxlabel(
        f"how many times better universal is on each scenario ({runs.engine}, {runs.seeds} seeds)", size=9
    )
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "neatmp"}):
        picture.savefig(file, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=ENGINES, default="ns3")
    parser.add_argument("--seeds", type=int, required=True)
    parser.add_argument("--scenarios", choices=("test", "validation"), default="test")
    parser.add_argument("--rivals", type=int, default=2, help="how many of the library's best it meets")
    parser.add_argument("--keep", type=Path, metavar="FILE.json", help="store the runs here, and reuse those it has")
    parser.add_argument("--figure", type=Path, metavar="FILE.svg", help="draw it against the first and last rival")
    options = parser.parse_args()

    scenarios = scenarios_of(options.scenarios)
    rivals = choose_rivals(scenarios, options.seeds, options.rivals)
    rivals += map(load_scheduler, ["min_rtt", *[STOCK] * (options.engine == "mininet")])
    labels = list(dict.fromkeys(rival.label for rival in rivals))
    runs = Runs(options.engine, scenarios, ["universal", *rivals], options.seeds, options.keep)
    print(f"{options.engine}, seeds 1-{options.seeds}\n")
    report(runs, labels)
    if options.figure:
        draw(runs, [labels[0], labels[-1]], options.figure)


if __name__ == "__main__":
    main()
