"""The trade-off between the objective and a required field: the programs that no other beats in both."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from neatmp._evolution.checkpoint import FrontPoint
from neatmp._evolution.fitness import Goal, Runs
from neatmp._evolution.folder import FRONT
from neatmp.eval.comparison import mean_across
from neatmp.eval.verdict import SCORED

MOST_CONTENDERS = 16


def front_of(goal: Goal, texts: Sequence[str], all_runs: Sequence[Runs], reference: Runs) -> list[FrontPoint]:
    """From the best in the first required field to the best in score."""
    bounds = [*goal.requirements, *(each.requirement for each in goal.means)]
    scored = [SCORED.get(case.objective.digest, "goodput_mbps") for case in goal.cases]
    fields = list(dict.fromkeys([*(bound.field for bound in bounds), *scored[: len(set(scored)) == 1]]))
    points = [
        FrontPoint(
            genome=text,
            score=goal.rate(runs, reference).ratio,
            fields={field: _mean(field, runs) for field in fields},
            qualifies=not goal.misses(runs, reference),
        )
        for text, runs in zip(texts, all_runs, strict=True)
    ]
    sign = 1 if bounds[0].at_most else -1
    front: list[FrontPoint] = []
    for point in sorted(points, key=lambda point: (sign * point.fields[fields[0]], -point.score)):
        if not front or point.score > front[-1].score:
            front.append(point)
    return front


def front_rows(front: Sequence[FrontPoint]) -> list[dict[str, Any]]:
    return [
        {"scheduler": f"{FRONT}/{number}.progmp", **point.fields, "score": point.score, "qualifies": point.qualifies}
        for number, point in enumerate(front, 1)
    ]


def _mean(field: str, runs: Runs) -> float:
    return mean_across(field, [fmean(getattr(run.result, field) for run in own) for own in runs.values()])
