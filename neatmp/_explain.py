"""The public `explain`."""

import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from neatmp._arguments import FilePath, checked
from neatmp._engines import open_runner
from neatmp._errors import InputError, Warnings, log
from neatmp._evolution import SearchResult
from neatmp._evolution.blueprint import Blueprint
from neatmp._evolution.origin import training_scenarios
from neatmp._evolution.rules import RuleBlueprint
from neatmp._files import expand_home, locate, read_text, shipped
from neatmp._frames import frame
from neatmp._genome import load_genome
from neatmp._neat import Genome
from neatmp._outputs import COMMAND, check_output_file, check_output_folder
from neatmp._program import Program
from neatmp._scenario import ScenariosLike, scenarios_of
from neatmp._scheduler import SchedulerLike, program_of
from neatmp._simulate import seed_range
from neatmp.eval.explain import PAGE, Analysis, analyse, format_explanation, write_explanation
from neatmp.eval.report.page import OPENING
from neatmp.translator import DoesNotFit, Model, load_model, translate
from neatmp.translator.rules import holds_rules

if TYPE_CHECKING:
    import pandas

MAX_SCENARIOS = 6
DEFAULT_SCENARIO = "ddumbbell_3"  # it changes half way, which gives a network a reason to switch

_NO_NETWORK = ("learned rules have no network to explain", "read the program, and the report's score against size")


class Explanation:
    """What a learned network decided in simulation. `str()` gives the summary that `neatmp explain` prints.

    Attributes:
        warnings: Where it was not watched as asked, or not on its own scenarios.
    """

    def __init__(self, analysis: Analysis, warnings: list[str]) -> None:
        self._analysis, self.warnings = analysis, warnings

    @checked
    def to_frame(self, table: str = "inputs") -> "pandas.DataFrame":
        """A table whose `decision` is "send" or "copy". Shares are of those decisions, and run from 0 to 1.

        Args:
            table: "inputs" has each `input`, the strongest first, with the `changed_share` when it is shuffled among
                the decisions, and its `lowest` and `highest` value. "choices" has the `share` of each `choice` on each
                `scenario`.

        Returns:
            The table.
        """
        kinds = {"send": self._analysis.sending, "copy": self._analysis.copying}
        questions = {kind: question for kind, question in kinds.items() if question}
        inputs = [
            {"decision": kind, "input": it.name, "changed_share": it.share, "lowest": it.low, "highest": it.high}
            for kind, question in questions.items()
            for it in question.influences
        ]
        choices = [
            {"decision": kind, "scenario": each.scenario.name, "choice": choice, "share": share}
            for kind, question in questions.items()
            for each in question.episodes
            for choice, share in zip(question.choice_names, question.shares(each.decisions), strict=True)
        ]
        return frame(table, {"inputs": lambda: inputs, "choices": lambda: choices})

    def __str__(self) -> str:
        return format_explanation(self._analysis)

    def __repr__(self) -> str:
        return f"<Explanation of {self._analysis.label}>"


@checked
def explain(
    source: SearchResult | FilePath,
    *,
    scenario: ScenariosLike | None = None,
    seed: int = 1,
    pool: Sequence[SchedulerLike] = (),
    out: FilePath | bool | None = None,
) -> Explanation:
    """Run a learned network on the fast engine, and find which inputs its choices depend on.

    Args:
        source: What `evolve` returned, its folder, a genome file, or a shipped genome's name.
        scenario: Where to watch it; at most 6 are used. The default is the scenarios that it was evolved on.
        seed: The seed to simulate.
        pool: A meta genome's schedulers, one per output, in place of those in its comment.
        out: A folder in which to write explain.html and its figures. An earlier explanation there is replaced.
            True stands for the evolution's folder, or else runs/explain/NAME.

    Returns:
        The summary, and each input's influence.
    """
    seed_range(seed, 1)
    warnings, path = Warnings(), None
    if isinstance(source, SearchResult):
        genome, model = _network_of(source)
        own, home = source._run.plan.problem.scenarios, source.folder
        source = source.winner.name
    else:
        source = str(source)
        home = expand_home(source) if _is_run(source) else None
        path = _genome_of(home, warnings) if home else locate("genome", source)
        genome = load_genome(path)
        model = load_model(genome, path, pool=list(map(program_of, pool)))
        own = training_scenarios(path) if scenario is None else []
    if scenario is None and not own:
        warnings.add(f"its own scenarios are not known, so this is {DEFAULT_SCENARIO}; choose one with `scenario=`")
    scenarios = scenarios_of((own or DEFAULT_SCENARIO) if scenario is None else scenario)
    if len(scenarios) > MAX_SCENARIOS:
        warnings.add(f"only {MAX_SCENARIOS} of {len(scenarios)} scenarios are shown; choose others with `scenario=`")
        scenarios = [scenarios[index * len(scenarios) // MAX_SCENARIOS] for index in range(MAX_SCENARIOS)]
    default = home or Path("runs", "explain", path.stem if path else source)
    folder = default if out is True else expand_home(str(out)) if out else None
    if folder:
        _check_page(folder)
    try:
        program = Program(source, translate(genome, replace(model, extended=True)))
        with open_runner(1) as runner:
            analysis = analyse(runner, genome, model, program, scenarios, seed)
    except DoesNotFit as error:
        raise InputError(f"the genome fits no ProgMP program: {error}", "use a smaller network", path) from None
    if folder:
        call = f"neatmp.explain({source!r}, scenario={scenario!r}, seed={seed}, pool={pool!r}, out={out!r})"
        write_explanation(analysis, folder, shlex.join(COMMAND.get()) or call)
        log.info(f"Wrote the explanation to {folder / PAGE}")
    return Explanation(analysis, warnings)


def _network_of(result: SearchResult) -> tuple[Genome, Model]:
    run = result._run
    if isinstance(run.plan.searchable, RuleBlueprint):
        raise InputError(*_NO_NETWORK)
    if not isinstance(run.plan.searchable, Blueprint):
        raise InputError("a tuned program has no network to explain", "give the result of `evolve`")
    selection = run.checkpoint.selection
    chosen = (selection.winner or selection.finalists[0]) if selection and (run.winner or run.nearest) else None
    return Genome.from_text((chosen or run.checkpoint.champions[0]).genome), run.plan.searchable.model


def _check_page(folder: Path) -> None:
    check_output_folder(folder, ())
    if os.path.lexists(folder / PAGE):
        check_output_file(folder / PAGE, "explain", OPENING)


def _is_run(source: str) -> bool:
    """A folder that merely shares a shipped genome's name doesn't hide it."""
    folder = expand_home(source)
    holds_genome = os.path.exists(folder / "best.genome")  # noqa: PTH110 (Path raises on a name that is too long)
    return bool(source) and os.path.isdir(folder) and (holds_genome or source not in shipped("genome"))  # noqa: PTH112


def _genome_of(run: Path, warnings: Warnings) -> Path:
    if (run / "winner.genome").is_file():
        return run / "winner.genome"
    if (run / "nearest.genome").is_file():
        warnings.add("the run has no winner, so this is the nearest to one")
        return run / "nearest.genome"
    if (run / "best.progmp").is_file() and holds_rules(read_text(run / "best.progmp")):
        raise InputError(*_NO_NETWORK, run)
    if not (run / "best.genome").is_file():
        raise InputError("this folder holds no winner.genome or best.genome", "name a run's folder or a genome", run)
    warnings.add("the run has no winner, so this is its best genome so far")
    return run / "best.genome"
