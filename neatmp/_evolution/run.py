"""A search from its first generation to its last table. Whatever watches it is a listener."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from neatmp._errors import RunError
from neatmp._evolution.budget import BudgetClock
from neatmp._evolution.checkpoint import Checkpoint, FrontPoint, Generation, Selection
from neatmp._evolution.generations import generations
from neatmp._evolution.plan import Plan
from neatmp._evolution.selection import Selector
from neatmp._evolution.trials import Trial, Trials
from neatmp._program import Program
from neatmp._progress import progress_bar
from neatmp._usercode import UserCode
from neatmp.eval import Training

MAX_MISSES_LISTED = 20

Listener = Callable[[Generation | Trial], object]


@dataclass
class Campaign:
    plan: Plan
    checkpoint: Checkpoint
    ancestry: str = ""  # comments that say what the start was trained on
    trials: list[Trial] = field(default_factory=list)
    winner: Program | None = None
    clock: BudgetClock | None = None
    nearest: Program | None = None  # in place of a winner, if no candidate qualifies

    def search(self, listeners: Sequence[Listener] = (), keep: Callable[[], None] = lambda: None) -> Selection:
        """The generations, and the choice among their best. `keep` is called after each step worth keeping."""
        plan, clock = self.plan, self.clock
        upcoming = generations(plan, self.checkpoint)
        unit, total = ("second", clock.limit_s) if clock else ("generation", plan.generations)
        with progress_bar(unit, total, plan.progress, clock.spent_s if clock else len(self.checkpoint.history)) as bar:
            while not self._is_done():
                began = time.monotonic()
                self.checkpoint = next(upcoming)
                self.checkpoint.spent_s = clock.spent_s if clock else 0
                keep()
                row, took_s = self.checkpoint.history[-1], time.monotonic() - began
                status = f"best {row.best_so_far:.3f}" + f"  {row.species} species" * (plan.search.name == "neat")
                if clock:
                    clock.note_generation(plan, row.simulations, took_s)
                    bar.advance(took_s, f"generation {row.generation}  {status}")
                else:
                    bar.advance(1, status)
                _tell(listeners, row)
        selection = self.checkpoint.selection
        wanted = (len(self.checkpoint.history), plan.schedule.final_seeds)
        if selection is None or (selection.generations, selection.final_seeds) != wanted:
            selection = Selector(plan, self.checkpoint).select()
            self.checkpoint = self.checkpoint.model_copy(update={"selection": selection})
            keep()
        return selection

    def complete(self, listeners: Sequence[Listener], keep: Callable[[], None] = lambda: None) -> None:
        plan, selection = self.plan, self.search(listeners, keep)
        if not selection.finalists:
            raise NoWinner("no candidate fits a ProgMP program, so there is no winner")
        chosen = self.program((selection.winner or selection.finalists[0]).genome)
        self.winner, self.nearest = (chosen, None) if selection.winner else (None, chosen)
        keep()
        for trial in Trials(plan, self.checkpoint).run(replace(chosen, label="winner" if self.winner else "nearest")):
            self.trials.append(trial)
            keep()
            plan.warnings.add(*trial.warnings)
            _tell(listeners, trial)
        if not self.winner:
            misses = selection.finalists[0].misses
            more = [f"and {len(misses) - MAX_MISSES_LISTED} more"] * (len(misses) > MAX_MISSES_LISTED)
            raise NoWinner(
                f"no candidate qualifies, so there is no winner. The closest, in {plan.final_engine}: "
                + "\n    ".join([*misses[:MAX_MISSES_LISTED], *more])
                + f"\n  The best rival is {plan.rivals[self.checkpoint.best_member].label}.\n"
                "  fix: search for longer, give more `final_seeds=`, or loosen the bounds; one that starts with "
                "'mean ' need not hold on every scenario"
            )

    def seeds(self) -> dict[str, Sequence[int]]:
        """Those of each stage that had a say in the winner."""
        chosen_on = self.checkpoint.selection.seeds if self.checkpoint.selection else {}
        return {
            **self.plan.schedule.training(len(self.checkpoint.history)),
            **{stage: range(first, last + 1) for stage, (first, last) in chosen_on.items()},
        }

    def files(self, text: str, provisional: bool = False, with_traces: bool = True) -> dict[str, str]:
        """A candidate's files, by suffix. Finding the stretches of trace takes a draw for each scenario and seed."""
        verb, done = self.plan.searchable.verb, len(self.checkpoint.history)
        notes = [f"{verb} for {done} generations from seed {self.plan.config.seed}"]
        if provisional:
            notes.append("provisional: the best so far, not yet confirmed on fresh seeds")
        seeds = [seed for used in self.seeds().values() for seed in used]
        own = Training.of(self.plan.problem.scenarios if with_traces else [], seeds)
        return self.plan.searchable.files(text, notes + Training.read("\n".join([*own.lines(), self.ancestry])).lines())

    def program(self, text: str, provisional: bool = False) -> Program:
        """With what it was trained on in its comments."""
        bare = self.plan.searchable.program(text)
        assert bare  # it has been scored
        source = self.files(text, provisional)[".progmp"]
        if bare.constants:
            return replace(bare, source=source)
        return Program(self.plan.config.name, source)

    @property
    def front(self) -> Sequence[FrontPoint]:
        return self.checkpoint.selection.front if self.checkpoint.selection else ()

    @property
    def sizes(self) -> Sequence[FrontPoint]:
        return self.checkpoint.selection.sizes if self.checkpoint.selection else ()

    def best(self) -> Program:
        """The winner, or else the nearest to one, or else the best so far."""
        return self.winner or self.nearest or self.program(self.checkpoint.champions[0].genome, provisional=True)

    def _is_done(self) -> bool:
        target = self.plan.config.target_fitness
        on_target = target is not None and any(
            champion.qualifies and champion.fitness >= target for champion in self.checkpoint.champions
        )
        if on_target or len(self.checkpoint.history) >= self.plan.generations:
            return True
        if not (self.clock and self.checkpoint.history):
            return False
        if not self.clock.allows_generation(self.plan):
            self.checkpoint.exhausted_s = max(self.checkpoint.exhausted_s, self.clock.limit_s)
        return self.checkpoint.exhausted_s >= self.clock.limit_s


class NoWinner(RunError):
    pass


def heard(listeners: Sequence[Listener]) -> list[Listener]:
    """The user's listeners, checked, and made to fail as any of their code does."""

    def call(code: UserCode, event: Generation | Trial) -> None:
        with code.running(f"listening to a {type(event).__name__}"):
            code.function(event)

    return [partial(call, UserCode.of(listener).taking("event")) for listener in listeners]


def _tell(listeners: Sequence[Listener], event: Generation | Trial) -> None:
    for listener in listeners:
        listener(event)
