"""An explanation as text, and as a page."""

import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from neatmp import __version__
from neatmp.eval.explain import drawings
from neatmp.eval.explain.analysis import ENGINE, MEMORY, Episode, Explanation
from neatmp.eval.report.page import Block, Chart, Page, Section, Table, Text, slug, write_page
from neatmp.eval.report.verdict import counted, listed
from neatmp.eval.text import figure, format_table, wrap

PAGE = "explain.html"
FIGURES = "explain"

_NOTABLE_SHARE = 0.01
_MAX_INPUTS_SHOWN = 8  # on the terminal


def format_explanation(explanation: Explanation) -> str:
    header, *inputs = _input_cells(explanation)
    blocks = [
        [line for sentence in _summary(explanation) for line in wrap(sentence, "  ")],
        format_table(header[:3], [row[:3] for row in inputs[:_MAX_INPUTS_SHOWN]], "<>>"),
    ]
    return "\n\n".join(map("\n".join, blocks))


def write_explanation(explanation: Explanation, folder: Path, command: Sequence[str]) -> None:
    over_time = [_episode(explanation, each, number) for number, each in enumerate(explanation.episodes, 1)]
    method = (
        f"neatmp {__version__}, engine {ENGINE}, seed {explanation.seed}. The translated program ran the scenarios, "
        f"and the network was evaluated in floating point on {len(explanation.decisions):,} of the states in its "
        "log. A decision is a run of the scheduler that pushed a packet, or that had data and room in a window."
    )
    sections = [
        Section("The network", _network(explanation)),
        Section("Which inputs matter", _inputs(explanation)),
        Section("What is chosen where", _map(explanation)),
        Section("The choice over time", over_time),
        Section("Reproducing this", [Text(shlex.join(command), "code"), Text(method)]),
    ]
    write_page(Page(f"What {explanation.label} decides", _summary(explanation), sections), folder / PAGE, FIGURES)


def _summary(explanation: Explanation) -> list[str]:
    genome, model, names = explanation.genome, explanation.model, explanation.choice_names
    used = {int(choice) for episode in explanation.episodes for choice in episode.decisions.choices}
    notable = [each.name for each in explanation.influences if each.share >= _NOTABLE_SHARE]
    if len(used) == 1:
        sentences = [f"The network never switches here: it always chooses {names[used.pop()]}."]
    elif notable:
        sentences = [f"The network's choice depends mostly on {listed(notable[:3])}."]
    else:
        sentences = [f"No single input changes even {_NOTABLE_SHARE:.0%} of the network's choices."]
    for episode in explanation.episodes:
        shares = sorted(zip(explanation.shares(episode.decisions), names, strict=True), reverse=True)
        chosen = ", ".join(f"{name} {_percent(share)}" for share, name in shares if share)
        cut = f" (the first {episode.scenario.template.duration_ns / 1e9:g} s)" if episode.is_cut else ""
        sentences.append(f"Its choices on {episode.scenario.name}{cut}: {chosen}.")
    edges = drawings.edges_of(genome)
    hidden = counted(len(genome.neurons()) - len(genome.outputs), "hidden node")
    sentences.append(
        f"It is a {model.mode} scheduler with {counted(len(model.sensors), 'input')}, {hidden} and "
        f"{counted(len(edges), 'link')}, {sum(edge.delayed for edge in edges) or 'none'} of them recurrent."
    )
    return sentences


def _percent(share: float) -> str:
    return f"{share:.0%}" if share == 1 or 0.01 <= share <= 0.99 or not share else f"{share:.2%}"


def _network(explanation: Explanation) -> list[Block]:
    genome, model = explanation.genome, explanation.model
    edges, names = drawings.edges_of(genome), drawings.node_names(genome, model)
    data: list[list[object]] = [["source", "target", "weight", "recurrent"]]
    data += [[names.get(e.source, e.source), names.get(e.target, e.target), e.weight, e.delayed] for e in edges]
    if model.mode == "meta":
        rule = "The member with the largest output schedules the packet, the first on a tie."
    elif model.slots:
        rule = "The largest output wins. Slots are the subflows, oldest first and backups last; a full one waits."
    else:
        rule = "The network scores each subflow in turn, and the highest score wins; a full subflow waits."
    caption = (
        f"{rule} Blue links have positive weights and red ones negative; a wider link is heavier. "
        "A dashed link reads the value at the previous push."
    )
    if len(edges) > drawings.MAX_LINKS:
        caption += f" Only the heaviest {drawings.MAX_LINKS} are drawn."
    return [Chart("network", caption, partial(drawings.network, genome, model), data)]


def _input_cells(explanation: Explanation) -> list[list[str]]:
    cells = [["input", "decisions changed", "range seen", "meaning"]]
    for each in explanation.influences:
        seen = f"always {figure(each.low)}" if each.low == each.high else f"{figure(each.low)} to {figure(each.high)}"
        details = [seen, each.feature.description] if each.feature else ["", "all that the recurrent links read"]
        cells.append([each.name, _percent(each.share), *details])
    return cells


def _inputs(explanation: Explanation) -> list[Block]:
    if not explanation.influences:
        return [Text("The network has no inputs.")]
    header, *cells = _input_cells(explanation)
    data: list[list[object]] = [["input", "changed_share", "lowest", "highest"]]
    data += [[each.name, each.share, each.low, each.high] for each in explanation.influences]
    caption = (
        "Each input in turn takes its value from another recorded decision. "
        "An input that hardly varies in these scenarios may still matter in others."
    )
    if any(each.name == MEMORY for each in explanation.influences):
        caption += f" What an input does by way of recurrent links counts under {MEMORY}."
    chart = Chart("inputs", caption, partial(drawings.influences, explanation.influences), data)
    return [chart, Table("The inputs, strongest first.", header, cells, "<>><")]


def _map(explanation: Explanation) -> list[Block]:
    if (found := explanation.choice_map) is None:
        return [Text("A map takes two inputs. The next figures show the choice beside the input.")]
    caption = (
        "The background is the most common choice when the two strongest inputs take these values and all else is as "
        "recorded. The dots are recorded decisions; far from them, the network had no experience in these scenarios."
    )
    return [Chart("choice-map", caption, partial(drawings.choice_map, explanation, found))]


def _episode(explanation: Explanation, episode: Episode, number: int) -> Block:
    shares = drawings.shares_over_time(episode, len(explanation.choice_names))
    data: list[list[object]] = [["time_s", *explanation.choice_names]]
    data += [[round(time_s, 6), *column] for time_s, column in zip(episode.course.times_s, shares.T, strict=True)]
    name = episode.scenario.name
    caption = f"{name}: the share of each choice, the strongest inputs, and the rate at which each path is given data."
    return Chart(f"time-{number}-{slug(name)}", caption, partial(drawings.over_time, explanation, episode), data)
