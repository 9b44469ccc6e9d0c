"""What `evolve` and `tune` return."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from neatmp._arguments import FilePath, checked
from neatmp._errors import Error
from neatmp._evolution.checkpoint import Generation
from neatmp._evolution.front import front_rows, size_rows
from neatmp._evolution.run import Campaign
from neatmp._evolution.trials import Trial
from neatmp._files import expand_home
from neatmp._frames import Rows, frame
from neatmp._scheduler import Scheduler, scheduler_of
from neatmp.eval.export import TABLES

if TYPE_CHECKING:
    import pandas


class SearchResult:
    """A learned or tuned scheduler, and the evidence for it. `str()` gives the tables that the command prints.

    Attributes:
        history: A `Generation` for each generation.
        trials: The winner against its rivals on fresh seeds, as a `Trial` by name: "training", "test" if the problem
            has test scenarios, and "training_mininet" and "test_mininet" (or "_tunnel") after a validation.
        warnings: What was doubtful about the run.
        folder: Where it was written, if it was given `out`.
    """

    def __init__(self, run: Campaign, save: Callable[[Path], None], folder: Path | None = None) -> None:
        self._run, self._save, self.folder = run, save, folder
        self.history: list[Generation] = run.checkpoint.history
        self.trials: dict[str, Trial] = {trial.name: trial for trial in run.trials}
        self.warnings: list[str] = run.plan.warnings

    @property
    def winner(self) -> Scheduler:
        """The winner. In the `result` of an error it may be just the nearest to one, or the best so far."""
        return scheduler_of(self._run.best())

    @property
    def front(self) -> list[Scheduler]:
        """With a requirement, the programs that trade its field against the objective, as in `to_frame("front")`."""
        return [scheduler_of(self._run.program(point.genome)) for point in self._run.front]

    @property
    def constants(self) -> dict[str, int]:
        """A tuned winner's constants, such as {"R1": 2400}. A network has none."""
        return dict(self.winner._program.constants)

    @checked
    def to_frame(self, table: str = "summary") -> "pandas.DataFrame":
        """One of the tables, with the names of the JSON's fields.

        Args:
            table: "history", "front", "sizes" (a rule set's score with fewer rules), or one of
                `ComparisonResult.to_frame`, which then has all trials and a column `trial`.
        """

        def of_trials(name: str) -> Rows:
            return [
                {"trial": each.name} | row for each in self.trials.values() for row in TABLES[name](each._comparison)
            ]

        tables: dict[str, Callable[[], Rows]] = {name: partial(of_trials, name) for name in TABLES}
        tables["history"] = lambda: [row.model_dump() for row in self.history]
        tables |= {"front": lambda: front_rows(self._run.front), "sizes": lambda: size_rows(self._run.sizes)}
        return frame(table, tables)

    @checked
    def save(self, folder: FilePath) -> None:
        """Write what `out=` would have, into a folder that holds no run."""
        self._save(expand_home(str(folder)))

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.trials.values()))

    __repr__ = __str__


@contextmanager
def keeping(run: Campaign, save: Callable[[Path], None]) -> Iterator[None]:
    """Give an error or an interrupt what the run had found."""
    try:
        yield
    except (Error, KeyboardInterrupt) as error:
        if run.checkpoint.champions:
            vars(error)["result"] = SearchResult(run, save)
        raise
