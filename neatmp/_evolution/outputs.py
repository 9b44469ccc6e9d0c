"""What an evolution writes into its folder, as it goes and when it stops."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, Literal

from neatmp import __version__
from neatmp._errors import InputError, RunError, log
from neatmp._evolution.checkpoint import Checkpoint, FrontPoint, Generation
from neatmp._evolution.copies import Copies
from neatmp._evolution.folder import FRONT, POPULATION, RESULTS, SIZES, RunFolder
from neatmp._evolution.front import front_rows, size_rows
from neatmp._evolution.run import Campaign, NoWinner
from neatmp._evolution.searchable import Learnable
from neatmp._evolution.trials import Trial
from neatmp._outputs import COMMAND
from neatmp.eval import write_results
from neatmp.eval.evidence import gather_for_trials
from neatmp.eval.export import csv_text
from neatmp.eval.report import JudgedComparison, write_evolution_report

FORMAT_VERSION = 1

Status = Literal["running", "interrupted", "failed", "no winner", "finished"]


class Outputs:
    def __init__(self, run: Campaign, blueprint: Learnable, copies: Copies, folder: RunFolder) -> None:
        self._run, self._blueprint, self._copies, self._folder = run, blueprint, copies, folder
        self._saved: Checkpoint | None = None
        self._trials_written: int | None = None  # None before the winner is

    def keep(self) -> None:
        """Write whatever is new."""
        run, folder = self._run, self._folder
        if run.checkpoint is not self._saved and run.checkpoint.history:
            for name, text in self._copies.texts.items():
                folder.write(name, text)
            if population := self._blueprint.population_file(run.plan.search):
                folder.write(POPULATION, population)
            folder.save(run.checkpoint)
            self._saved = run.checkpoint
            self._write_progress(run.checkpoint)
        chosen = run.winner or run.nearest
        if chosen and self._trials_written is None:
            self._write_winner()
        for trial in run.trials[self._trials_written :]:
            write_results(trial._comparison, folder.subfolder(f"{RESULTS}/{trial.name}"))
        self._trials_written = len(run.trials) if chosen else None

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Around a run: leave the folder telling how it ended."""
        try:
            self.keep()  # an earlier process may have been killed between its checkpoint and its other files
            yield
            self._write_report()
        except KeyboardInterrupt:
            self._after_interrupt()
            raise
        except NoWinner:
            if self._run.trials:
                self._write_report()
            else:
                self._folder.set_winner_aside()
                self._write_record("no winner")
            raise
        except (InputError, RunError) as error:
            self._after_failure(error)
            raise

    def _write_progress(self, checkpoint: Checkpoint) -> None:
        self._folder.write("history.csv", history_csv(checkpoint))
        if checkpoint.champions:
            self._write("best", self._run.files(checkpoint.champions[0].genome, provisional=True, with_traces=False))
        self._write_record("running")

    def _write_winner(self) -> None:
        selection = self._run.checkpoint.selection
        assert selection
        self._folder.forget_choice()
        if selection.winner:
            self._write("winner", self._run.files(selection.winner.genome))
        else:
            self._folder.set_winner_aside()
            self._write("nearest", self._run.files(selection.finalists[0].genome))
            log.info(f"No candidate qualifies. The nearest is {self._folder.path / 'nearest.progmp'}.")
        self._write_points(FRONT, selection.front, front_rows(selection.front))
        self._write_points(SIZES, selection.sizes, size_rows(selection.sizes))

    def _write_points(self, name: str, points: Sequence[FrontPoint], rows: Sequence[dict[str, Any]]) -> None:
        for point, row in zip(points, rows, strict=True):
            self._write(row["scheduler"].removesuffix(".progmp"), self._run.files(point.genome))
        if rows:
            self._folder.write(f"{name}/{name}.csv", csv_text(list(rows[0]), (list(row.values()) for row in rows)))

    def _write(self, stem: str, files: dict[str, str]) -> None:
        for suffix, content in files.items():
            self._folder.write(stem + suffix, content)

    def _write_report(self) -> None:
        run = self._run
        if not run.trials:
            return
        self._write_record("finished" if run.winner else "no winner")
        findings = [JudgedComparison(trial.name, trial.title, trial._comparison, trial.verdict) for trial in run.trials]
        comparisons = {each.name: each.comparison for each in findings}
        evidence = gather_for_trials(comparisons, run.plan.config.jobs, brief=bool(run.clock))
        run.plan.warnings.add(*(warning for each in evidence.values() for warning in each.warnings))
        history = [row.model_dump() for row in run.checkpoint.history]
        settings, front, sizes = self._settings(), front_rows(run.front), size_rows(run.sizes)
        write_evolution_report(self._folder.path, findings, evidence, history, settings, self._seeds(), front, sizes)

    def _after_interrupt(self) -> None:
        if self._saved is None:
            return
        checkpoint = self._run.checkpoint = self._saved
        selection, done, winner = checkpoint.selection, len(checkpoint.history), self._folder.path / "winner.progmp"
        self._write_progress(checkpoint)
        if selection and selection.winner and selection.generations == done:
            self._write_winner()
            kept = f"The winner is {winner}."
        elif selection and selection.winner:
            kept = f"The winner is still that of generation {selection.generations}; best.progmp may be better."
        elif selection and selection.generations == done:
            kept = "No genome qualified on the final seeds."
        elif checkpoint.champions and checkpoint.champions[0].qualifies:
            self._write("winner", self._run.files(checkpoint.champions[0].genome, provisional=True))
            kept = f"{winner} is the best so far, and has not been confirmed on fresh seeds."
        else:
            kept = "No genome qualifies as a winner yet."
        self._write_record("interrupted")
        log.info(f"Stopped after generation {done}. {kept} Add `resume=True` to go on.")

    def _after_failure(self, error: InputError | RunError) -> None:
        if self._saved is None:
            return
        self._run.checkpoint = self._saved
        with suppress(RunError):  # the failure may be a full disk
            self._write_record("failed")
        advice = "Add `resume=True` to go on."
        if isinstance(error, InputError):  # corrected code is other code, with which no run resumes
            advice = f"Go on from its genomes with {self._folder.as_start} and another `out=`."
        log.info(f"{self._folder.path} keeps the run up to generation {len(self._saved.history)}. {advice}")

    def _write_record(self, status: Status) -> None:
        plan, checkpoint = self._run.plan, self._run.checkpoint
        selection = checkpoint.selection
        winner = selection and selection.winner
        record: dict[str, Any] = {
            "version": FORMAT_VERSION,
            "neatmp": __version__,
            "status": status,
            "command": list(COMMAND.get()),
            "settings": self._settings(),
            "params": params.to_dict() if (params := self._blueprint.params) else None,
            "engines": {"screening": plan.screening_engine, "final": plan.final_engine},
            "scenarios": [
                {"name": case.scenario.name, "objective": case.objective.name, "reference": reference.label}
                for case, reference in zip(plan.goal.cases, plan.references(checkpoint.references), strict=True)
            ],
            "test_scenarios": [scenario.name for scenario in plan.problem.test],
            "best_member": plan.rivals[checkpoint.best_member].label,
            "generations": len(checkpoint.history),
            "simulations": sum(row.simulations for row in checkpoint.history),
            "best_so_far": checkpoint.history[-1].best_so_far,
            "seeds": {stage: {"first": used[0], "last": used[-1]} for stage, used in self._seeds().items()},
            "finalists": [each.model_dump(exclude={"genome"}) for each in (selection.finalists if selection else ())],
            "winner": {"fitness": winner.fitness, "generations": selection.generations}
            if selection and winner
            else None,
            "trials": {trial.name: _trial_record(trial) for trial in self._run.trials},
        }
        self._folder.write("run.json", json.dumps(record, indent=2) + "\n")

    def _settings(self) -> dict[str, Any]:
        """With the defaults that depend on other settings filled in."""
        plan, model, given = self._run.plan, self._blueprint.model, self._run.plan.settings.choices
        return plan.config.plain() | {
            "mode": self._blueprint.mode,
            "pool": [member.label for member in self._blueprint.pool],
            "inputs": list(model.inputs),
            "copies": model.copies,
            "reference": [program.label for program in plan.reference_candidates],
            "population": self._blueprint.space.population,
            "search": plan.config.plain()["search"] if "search" in given else plan.search.name,
            "engine": "fast" if plan.final_engine == "fast" and "engine" not in given else plan.config.engine,
            "budget": plan.config.budget or (plan.budget_s and f"{plan.budget_s:.0f}s"),
            "generations": plan.generations,
            "start": plan.config.start or self._run.checkpoint.decided.start,
            "require": plan.config.require or list(map(str, plan.goal.means)),
            "seeds": plan.schedule.seeds,
            "batch": plan.schedule.batch,
            "final_seeds": plan.schedule.final_seeds,
        }

    def _seeds(self) -> dict[str, Any]:
        return self._run.seeds() | {trial.name: trial._comparison.seeds for trial in self._run.trials}


def history_csv(checkpoint: Checkpoint) -> bytes:
    rows = (row.model_dump().values() for row in checkpoint.history)
    rounded = ([f"{value:.6g}" if isinstance(value, float) else value for value in row] for row in rows)
    return csv_text(list(Generation.model_fields), rounded)


def _trial_record(trial: Trial) -> dict[str, Any]:
    return {
        "engine": trial._comparison.engine,
        "fitness": trial.fitness,
        "best_member": trial.best_member,
        "misses": trial.misses,
        "verdict": trial.verdict,
        "warnings": trial.warnings,
    }
