"""One run of `neatmp evolve`, from its settings to its last table."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from neatmp import __version__
from neatmp._engines import Runner, open_runner
from neatmp._errors import InputError, RunError
from neatmp._evolution.console import Console
from neatmp._evolution.folder import POPULATION, REPORT, RunFolder
from neatmp._evolution.outputs import Outputs
from neatmp._evolution.plan import Plan, make_plan
from neatmp._evolution.search import Search, begin
from neatmp._evolution.selection import Selector
from neatmp._evolution.settings import flag_name, load_settings
from neatmp._evolution.state import Selection, State
from neatmp._evolution.trials import Trials
from neatmp._files import expand_home
from neatmp.eval import format_comparison
from neatmp.eval.text import wrap


def evolve(config: str | None, flags: Mapping[str, Any], console: Console, command: Sequence[str] = ()) -> None:
    """`flags` has a config's keys, with None for a flag that was not given."""
    settings = load_settings(config, flags)
    out = settings.config.out
    default = Path("runs", Path(config).stem if config else settings.config.name)
    folder = RunFolder(default if out is None else settings.base("out") / expand_home(out), console)
    with ExitStack() as stack:
        state = None
        if settings.config.resume and folder.has_checkpoint():
            stack.enter_context(folder.locked())
            state = folder.load()
            plan = make_plan(settings.over_saved(state.settings), folder.path, console.warn)
            state = _resumed(state, plan, folder, console)
        else:
            folder.refuse_run()
            if settings.config.resume:
                if not settings.choices.keys() - {"out", "resume", "jobs", "dask", "generations"}:
                    raise InputError("there is no run to resume here", "check --out, or start a run", folder.path)
                console.note(f"{folder.path} has no checkpoint yet, so the run starts from the beginning.")
            plan = make_plan(settings, folder.path, console.warn)
            stack.enter_context(folder.locked())
            folder.refuse_run()  # one may have come and gone while the inputs were read
        runner = stack.enter_context(open_runner(plan.config.jobs, plan.config.dask))
        _Run(plan, folder, runner, console, command, state or begin(plan, runner, console)).complete()


def _resumed(state: State, plan: Plan, folder: RunFolder, console: Console) -> State:
    changed = [flag_name(key) for key, value in plan.fingerprint().items() if state.fingerprint.get(key) != value]
    if changed:
        raise InputError(
            f"the run was started with other settings or files for {', '.join(changed)}",
            f"restore them, or begin a new run from its genomes with --start {folder.path / POPULATION}",
            folder.path,
        )
    done = len(state.history)
    if plan.config.generations < done:
        raise InputError(
            f"the run is already past generation {plan.config.generations}", f"give --generations {done} or more"
        )
    if state.neatmp != __version__:
        console.warn(f"the run was started by neatmp {state.neatmp}, so it may now take another course")
    console.note(f"Resuming {folder.path} after generation {done}.")
    return state.model_copy(update={"settings": plan.settings.saved()})


class _Run:
    def __init__(
        self, plan: Plan, folder: RunFolder, runner: Runner, console: Console, command: Sequence[str], state: State
    ) -> None:
        self._plan, self._folder, self._runner, self._console = plan, folder, runner, console
        self._command, self._state = command, state
        self._outputs = Outputs(plan, folder, command)

    def complete(self) -> None:
        try:
            self._evolve()
            selection = self._select()
            if selection.winner:
                self._present(selection.winner.genome)
                return
        except KeyboardInterrupt:
            self._after_interrupt()
            raise
        except (InputError, RunError) as error:
            self._after_failure(error)
            raise
        self._folder.set_winner_aside()
        self._outputs.write_record(self._state, "no winner")
        raise RunError(self._why_no_winner(selection))

    def _evolve(self) -> None:
        if self._state.history:  # a run may have been killed between its checkpoint and its other files
            self._save(self._state)
        if self._is_done():
            return
        search = Search(self._plan, self._runner, self._state)
        with self._console.bar("generation", self._plan.config.generations, len(self._state.history)) as bar:
            while not self._is_done():
                self._save(search.step(self._state))
                row = self._state.history[-1]
                bar.advance(1, f"best {row.best_so_far:.3f}  {row.species} species")

    def _is_done(self) -> bool:
        config, target = self._plan.config, self._plan.config.target_fitness
        on_target = target is not None and any(
            champion.qualifies and champion.fitness >= target for champion in self._state.champions
        )
        return on_target or len(self._state.history) >= config.generations

    def _save(self, state: State) -> None:
        self._folder.save(state)
        self._state = state
        self._outputs.write_progress(state)

    def _select(self) -> Selection:
        selection = self._state.selection
        wanted = (len(self._state.history), self._plan.schedule.final_seeds)
        if selection is None or (selection.generations, selection.final_seeds) != wanted:
            selection = Selector(self._plan, self._runner, self._state, self._console).select()
            self._save(self._state.model_copy(update={"selection": selection}))
        return selection

    def _present(self, genome: str) -> None:
        winner = self._outputs.write_winner(genome, self._state)
        self._console.show(f"Wrote {winner.path} and winner.genome, after {len(self._state.history)} generations.")
        for trial in Trials(self._plan, self._runner, self._state, self._console, self._command).run(winner):
            self._outputs.write_trial(trial)
            for warning in trial.comparison.warnings:
                self._console.warn(warning)
            fitness = ", ".join(f"{label} {value:.3f}" for label, value in trial.fitness.items())
            closing = [line for text in (f"Fitness: {fitness}.", *trial.verdict) for line in wrap(text, "  ")]
            heading = ["", trial.title, "=" * len(trial.title)]
            self._console.show("\n".join([*heading, format_comparison(trial.comparison), "", *closing]))
        self._outputs.write_report(self._state)
        self._console.show(f"\nThe report is {self._folder.path / REPORT}.")

    def _after_interrupt(self) -> None:
        state, path = self._state, self._folder.path
        if not state.history:
            return
        self._outputs.write_progress(state)
        if state.selection and state.selection.winner and state.selection.generations == len(state.history):
            self._outputs.write_winner(state.selection.winner.genome, state)
            kept = f"The winner is {path / 'winner.progmp'}."
        elif state.selection and state.selection.winner:
            kept = f"The winner is still that of generation {state.selection.generations}; best.progmp may be better."
        elif state.selection and state.selection.generations == len(state.history):
            kept = "No genome qualified on the final seeds."
        elif state.champions and state.champions[0].qualifies:
            self._outputs.write_winner(state.champions[0].genome, state, provisional=True)
            kept = f"{path / 'winner.progmp'} is the best so far, and has not been confirmed on fresh seeds."
        else:
            kept = "No genome qualifies as a winner yet."
        self._outputs.write_record(state, "interrupted")
        self._console.note(f"Stopped after generation {len(state.history)}. {kept} Add --resume to go on.")

    def _after_failure(self, error: InputError | RunError) -> None:
        if not self._state.history:
            return
        with suppress(RunError):  # the failure may be a full disk
            self._outputs.write_record(self._state, "failed")
        path = self._folder.path
        if isinstance(error, InputError):  # a corrected objective is another objective, which --resume refuses
            advice = f"Go on from its genomes with --start {path / POPULATION} and another --out."
        else:
            advice = "Add --resume to go on."
        self._console.note(f"{path} keeps the run up to generation {len(self._state.history)}. {advice}")

    def _why_no_winner(self, selection: Selection) -> str:
        closest = selection.finalists[0].misses[0] if selection.finalists else "none fits a ProgMP program"
        return (
            f"no genome qualifies, so there is no winner. The closest, in {self._plan.final_engine}: {closest}\n"
            f"  The best pool member is {self._plan.rivals[self._state.best_member].label}.\n"
            "  fix: --resume with more --generations or --final-seeds, or try another pool or looser bounds"
        )
