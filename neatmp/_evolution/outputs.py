"""What a run writes for its user."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from neatmp import __version__
from neatmp._evolution.folder import POPULATION, RESULTS, RunFolder
from neatmp._evolution.plan import Plan
from neatmp._evolution.state import Generation, State
from neatmp._evolution.trials import Trial
from neatmp._neat import Genome, Population
from neatmp._program import Program
from neatmp.eval import Training, write_results
from neatmp.eval.export import csv_text
from neatmp.eval.report import Finding, write_evolution_report
from neatmp.translator import genome_comment

FORMAT_VERSION = 1

Status = Literal["running", "interrupted", "failed", "no winner", "finished"]


class Outputs:
    def __init__(self, plan: Plan, folder: RunFolder, command: Sequence[str]) -> None:
        self._plan, self._folder, self._command = plan, folder, command
        self._trials: list[Trial] = []

    def write_progress(self, state: State) -> None:
        rows = ([_rounded(value) for value in row.model_dump().values()] for row in state.history)
        self._folder.write("history.csv", csv_text(list(Generation.model_fields), rows))
        blueprint = self._plan.blueprint
        for name, text in blueprint.copies.items():
            self._folder.write(name, text)
        genomes = Population.from_state(state.population).to_text()
        self._folder.write(POPULATION, f"/* {genome_comment(blueprint.model)} */\n{genomes}")
        if state.champions:
            self._write_scheduler("best", state.champions[0].genome, state, provisional=True)
        self.write_record(state, "running")

    def write_winner(self, genome: str, state: State, provisional: bool = False) -> Program:
        return self._write_scheduler("winner", genome, state, provisional)

    def write_trial(self, trial: Trial) -> None:
        self._trials.append(trial)
        write_results(trial.comparison, self._folder.subfolder(f"{RESULTS}/{trial.name}"))

    def write_report(self, state: State) -> None:
        """The last step of a run with a winner. The history, the selection and every trial are known by now."""
        self.write_record(state, "finished")
        write_evolution_report(
            self._folder.path,
            [Finding(trial.name, trial.title, trial.comparison, trial.verdict) for trial in self._trials],
            [row.model_dump() for row in state.history],
            self._plan.effective_settings(),
            self._seeds(state) | {trial.name: trial.comparison.seeds for trial in self._trials},
            self._plan.config.jobs,
        )

    def write_record(self, state: State, status: Status) -> None:
        plan, selection = self._plan, state.selection
        seeds = self._seeds(state) | {trial.name: trial.comparison.seeds for trial in self._trials}
        winner = selection and selection.winner
        record: dict[str, Any] = {
            "version": FORMAT_VERSION,
            "neatmp": __version__,
            "status": status,
            "command": list(self._command),
            "settings": plan.effective_settings(),
            "params": plan.params.to_dict(),
            "engines": {"screening": plan.screening_engine, "final": plan.final_engine},
            "scenarios": [
                {"name": case.scenario.name, "objective": case.objective.name, "reference": reference.label}
                for case, reference in zip(plan.goal.cases, plan.references(state), strict=True)
            ],
            "best_member": plan.rivals[state.best_member].label,
            "generations": len(state.history),
            "simulations": sum(row.simulations for row in state.history),
            "best_so_far": state.history[-1].best_so_far,
            "seeds": {stage: {"first": used[0], "last": used[-1]} for stage, used in seeds.items()},
            "finalists": [each.model_dump(exclude={"genome"}) for each in (selection.finalists if selection else ())],
            "winner": {"fitness": winner.fitness, "generations": selection.generations}
            if selection and winner
            else None,
            "trials": {trial.name: _trial_record(trial) for trial in self._trials},
        }
        self._folder.write("run.json", json.dumps(record, indent=2) + "\n")

    def _write_scheduler(self, stem: str, genome: str, state: State, provisional: bool) -> Program:
        plan = self._plan
        seeds = [seed for used in self._seeds(state).values() for seed in used]
        # Finding the stretches of trace takes a draw for each scenario and seed: too much for every generation.
        scenarios = [case.scenario for case in plan.goal.cases] if stem == "winner" else []
        notes = [f"evolved for {len(state.history)} generations from seed {plan.config.seed}"]
        if provisional:
            notes.append("provisional: the best so far, not yet confirmed on fresh seeds")
        training = Training.read("\n".join([*Training.of(scenarios, seeds).lines(), plan.blueprint.ancestry]))
        files = plan.blueprint.files(Genome.from_text(genome), stem, notes + training.lines())
        for name, content in files.items():
            self._folder.write(name, content)
        return Program("winner", files[f"{stem}.progmp"], self._folder.path / f"{stem}.progmp")

    def _seeds(self, state: State) -> dict[str, Sequence[int]]:
        chosen_on = state.selection.seeds if state.selection else {}
        return {
            **self._plan.schedule.training(len(state.history)),
            **{stage: range(first, last + 1) for stage, (first, last) in chosen_on.items()},
        }


def _trial_record(trial: Trial) -> dict[str, Any]:
    return {
        "engine": trial.comparison.engine,
        "fitness": trial.fitness,
        "best_member": trial.best_member,
        "misses": trial.misses,
        "verdict": trial.verdict,
        "warnings": list(trial.comparison.warnings),
    }


def _rounded(value: float) -> str | float:
    return f"{value:.6g}" if isinstance(value, float) else value
