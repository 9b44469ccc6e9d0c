"""Runs programs on panels, and never the same code twice on one scenario and seed."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from neatmp._engines import Job, Runner
from neatmp._evolution.fitness import Goal, Runs, ScoredRun
from neatmp._evolution.seeds import Panel
from neatmp._program import Program
from neatmp._progress import progress_bar

_JOBS_WITH_SAMPLES = 256  # at a time, to bound memory
_STRING_OR_COMMENT = re.compile(r'("[^"\n]*")|/\*.*?\*/|//[^\n]*', re.DOTALL)

_Outcomes = dict[tuple[int, int], ScoredRun]  # by scenario and seed


@lru_cache(maxsize=4096)
def code_of(source: str) -> str:
    """A program without its comments and layout."""
    return " ".join(_STRING_OR_COMMENT.sub(lambda match: match[1] or " ", source).split())


class Scorer:
    def __init__(self, runner: Runner, engine: str, goal: Goal, *, exact: bool = False) -> None:
        """Unless `exact`, latency samples are thinned."""
        self.engine = engine
        self.simulations = self.packets = 0
        self._runner, self._goal, self._cases, self._exact = runner, goal, goal.cases, exact
        self._keep_samples = any(requirement.needs_samples for requirement in goal.requirements)
        self._known: dict[str, _Outcomes] = {}  # by code

    def run(
        self,
        programs: Sequence[Program],
        panel: Panel,
        references: Sequence[Program] = (),
        title: str = "",
    ) -> tuple[list[Runs], Runs]:
        """Each program's runs, and those of each scenario's reference. With a title, a bar shows the progress."""
        everywhere = [(program, self._outcomes(program)) for program in (*programs, *self._goal.anchors)]
        own = {index: (references[index], self._outcomes(references[index])) for index in panel if references}
        wanted = [(each, index) for each in everywhere for index in panel] + [(own[index], index) for index in own]
        jobs = {
            (id(known), index, seed): (known, index, program)
            for (program, known), index in wanted
            for seed in panel[index]
            if (index, seed) not in known
        }
        self._simulate([(*job, seed) for (_, _, seed), job in jobs.items()], title)

        all_runs = [
            {index: [known[index, seed] for seed in seeds] for index, seeds in panel.items()} for _, known in everywhere
        ]
        of_anchors = dict(zip(self._goal.anchors, all_runs[len(programs) :], strict=True))
        return (
            self._goal.anchored(all_runs[: len(programs)], of_anchors),
            {index: [known[index, seed] for seed in panel[index]] for index, (_, known) in own.items()},
        )

    def keep_only(self, programs: Iterable[Program]) -> None:
        self._known = {code_of(program.source): self._outcomes(program) for program in (*programs, *self._goal.anchors)}

    def _outcomes(self, program: Program) -> _Outcomes:
        return self._known.setdefault(code_of(program.source), {})

    def _simulate(self, jobs: Sequence[tuple[_Outcomes, int, Program, int]], title: str) -> None:
        if not jobs:
            return
        with progress_bar(title, len(jobs), bool(title)) as bar:
            size = _JOBS_WITH_SAMPLES if self._keep_samples else len(jobs)
            for start in range(0, len(jobs), size):
                chunk = jobs[start : start + size]
                listed = [
                    Job(self.engine, self._cases[index].scenario, program, seed, self._keep_samples)
                    for _, index, program, seed in chunk
                ]
                results = self._runner.run(listed, lambda _: bar.advance())
                for (known, index, _, seed), result in zip(chunk, results, strict=True):
                    outcome = ScoredRun(self._cases[index].objective.score(result), result)
                    known[index, seed] = outcome if self._exact else outcome.compact()
                self.simulations += len(chunk)
                self.packets += sum(result.packets for result in results)
