"""What the objective is traded for: a required field, or the number of rules."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from neatmp._evolution.checkpoint import FrontPoint
from neatmp._evolution.fitness import Goal, Runs
from neatmp._evolution.folder import FRONT, SIZES
from neatmp.eval import Requirement
from neatmp.eval.comparison import mean_across
from neatmp.eval.verdict import SCORED

MOST_CONTENDERS = 16


def points_of(goal: Goal, texts: Sequence[str], all_runs: Sequence[Runs], reference: Runs) -> list[FrontPoint]:
    scored = [SCORED.get(case.objective.digest, "goodput_mbps") for case in goal.cases]
    fields = list(dict.fromkeys([*(bound.field for bound in _bounds(goal)), *scored[: len(set(scored)) == 1]]))
    return [
        FrontPoint(
            genome=text,
            score=goal.rate(runs, reference).ratio,
            fields={field: _mean(field, runs) for field in fields},
            qualifies=not goal.misses(runs, reference),
        )
        for text, runs in zip(texts, all_runs, strict=True)
    ]


def front_of(goal: Goal, texts: Sequence[str], all_runs: Sequence[Runs], reference: Runs) -> list[FrontPoint]:
    """From the best in the first required field to the best in score."""
    bound, points = _bounds(goal)[0], points_of(goal, texts, all_runs, reference)
    sign = 1 if bound.at_most else -1
    front: list[FrontPoint] = []
    for point in sorted(points, key=lambda point: (sign * point.fields[bound.field], -point.score)):
        if not front or point.score > front[-1].score:
            front.append(point)
    return front


def front_rows(front: Sequence[FrontPoint]) -> list[dict[str, Any]]:
    return [_row(f"{FRONT}/{number}", point) for number, point in enumerate(front, 1)]


def size_rows(sizes: Sequence[FrontPoint]) -> list[dict[str, Any]]:
    """A file is named after its number of rules."""
    counts = [{key: int(point.fields[key]) for key in ("rules", "inputs")} for point in sizes]
    return [_row(f"{SIZES}/{each['rules']}", point) | each for each, point in zip(counts, sizes, strict=True)]


def _row(stem: str, point: FrontPoint) -> dict[str, Any]:
    return {"scheduler": f"{stem}.progmp", **point.fields, "score": point.score, "qualifies": point.qualifies}


def _bounds(goal: Goal) -> list[Requirement]:
    return [*goal.requirements, *(each.requirement for each in goal.means)]


def _mean(field: str, runs: Runs) -> float:
    return mean_across(field, [fmean(getattr(run.result, field) for run in own) for own in runs.values()])
