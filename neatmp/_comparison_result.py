"""What `compare` returns."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from neatmp._arguments import FilePath, checked
from neatmp._errors import Warnings, log
from neatmp._files import expand_home
from neatmp._frames import frame
from neatmp._outputs import check_output_folder, make_folder
from neatmp.eval import Comparison
from neatmp.eval.evidence import gather
from neatmp.eval.export import RESULT_FILES, TABLES, to_json, write_results
from neatmp.eval.report import FIGURES, PAGE, write_comparison_report
from neatmp.eval.summary import format_summary
from neatmp.eval.table import format_details
from neatmp.eval.text import wrap
from neatmp.eval.trade_off import format_front
from neatmp.eval.verdict import ranking

if TYPE_CHECKING:
    import pandas

OUTPUTS = (*RESULT_FILES, PAGE, FIGURES)


@dataclass(frozen=True, repr=False)
class ComparisonResult:
    """Schedulers on the same scenarios and seeds. `str()` gives one table across them, and the verdict.

    Attributes:
        verdict: What the comparison shows, in sentences. The first is the verdict, and the others qualify it.
        warnings: What is doubtful about it.
    """

    _comparison: Comparison
    _jobs: int | None
    verdict: list[str]

    @property
    def warnings(self) -> list[str]:
        return list(self._comparison.warnings)

    @property
    def details(self) -> str:
        """Each scenario's own tables, and a sweep's scores, as text."""
        return format_details(self._comparison)

    @checked
    def to_frame(self, table: str = "summary") -> "pandas.DataFrame":
        """One of the tables, with the names of the JSON's fields. A `gain` of 0.1 is 10% over the baseline's score.

        Args:
            table: "summary" has a row for each scenario and scheduler, "overall" for each scheduler, "runs" for each
                run, and "paths" for each path of each run. Each also has the rows of the paths used alone.
        """
        return frame(table, {name: partial(rows, self._comparison) for name, rows in TABLES.items()})

    def to_json(self) -> dict[str, Any]:
        """What the command prints with --json."""
        return to_json(self._comparison)

    @checked
    def save(self, folder: FilePath) -> None:
        """Write the results and report.html into a folder that has neither. The figures take a few more simulations."""
        path = expand_home(str(folder))
        check_output_folder(path, OUTPUTS)
        write_results(self._comparison, make_folder(path))
        log.info(f"Wrote the results to {path}")
        evidence = gather(self._comparison, ranking(self._comparison), self._jobs)
        Warnings().add(*evidence.warnings)
        write_comparison_report(self._comparison, evidence, path)
        log.info(f"Wrote the report to {path / PAGE}")

    def __str__(self) -> str:
        verdict = "\n".join(wrap(" ".join(self.verdict)))
        return "\n\n".join(filter(None, [format_summary(self._comparison), format_front(self._comparison), verdict]))

    def __repr__(self) -> str:
        return str(self)
