"""Finding the library's best scheduler for a problem, with its constants tuned.

No library scheduler has more than two constants, so a grid that is refined around the leaders does what `tune` would
for each of them, in a small part of the time.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from neatmp._evolution.fitness import Goal, Runs, best_of
from neatmp._evolution.scorer import Scorer
from neatmp._evolution.seeds import Panel
from neatmp._files import shipped
from neatmp._program import Program, join_constants, plain_min_rtt, shipped_scheduler, split_constants
from neatmp.eval import Case

# Each round: its runs for a program, in units; how many go on; and the factors tried on the constants of those.
_ROUNDS = ((1, 16, ()), (2, 4, (0.5, 0.7, 1.4, 2)), (3, 3, ()))
_LAST_ROUND = 8
UNITS = 170  # about what all rounds take together

_COARSE = (0.25, 2, 4, 16)
_MOST_OF_ONE_NAME = 2  # that go on, since constants often make no difference
# On a full link it takes up to 100 times as long as the others, so it must first lead them on a few runs.
_SLOW, _SLOW_GOES_ON = "sos", 3
_WITHOUT_SWITCHES = "sos_red"  # its registers without a default are no flags
_END_SIGNAL = "R2"  # the application's, in every library scheduler


def best_rival(
    scorer: Scorer, goal: Goal, sample: Callable[[int], Panel], unit: int, has_time: Callable[[], bool], title: str
) -> Program:
    """`sample` gives a panel of so many runs, and `unit` is the number that each program gets at first."""
    quick = [program for program in _library(goal.cases) if program.name != _SLOW]
    running = [variant for program in quick for variant in (program, *_variants(program, _COARSE))]
    slow = shipped_scheduler(_SLOW)
    if rank(scorer, goal, [slow, *quick], sample(max(1, unit // 4)), title).index(0) < _SLOW_GOES_ON:
        running.append(slow)
    for units, kept, factors in _ROUNDS:
        ranked = rank(scorer, goal, running, sample(units * unit), title)
        running = list(_varied([running[index] for index in ranked]))[:kept]
        if not has_time():
            return running[0]
        running = list(dict.fromkeys([*running, *(each for one in running for each in _variants(one, factors))]))
    all_runs, reference = _run(scorer, goal, running, sample(_LAST_ROUND * unit), title)
    return running[best_of(goal, all_runs, reference)]


def rank(scorer: Scorer, goal: Goal, programs: Sequence[Program], panel: Panel, title: str) -> list[int]:
    """The programs' indices, the fittest first."""
    all_runs, reference = _run(scorer, goal, programs, panel, title)
    fitness = [goal.rate(runs, reference).fitness for runs in all_runs]
    return sorted(range(len(programs)), key=lambda index: -fitness[index])


def tuned(label: str) -> Program:
    """The rival that `best_rival` named, with the note by which tables know that it was tuned."""
    program = shipped_scheduler(label)
    if not (program.defaults or program.constants):
        return program
    return replace(program, source=f"{program.source}\n// tuned for {len(_ROUNDS) + 1} generations on a grid\n")


def _run(scorer: Scorer, goal: Goal, programs: Sequence[Program], panel: Panel, title: str) -> tuple[list[Runs], Runs]:
    return scorer.run(programs, panel, [plain_min_rtt()] * len(goal.cases), title)


def has_signal(cases: Sequence[Case]) -> bool:
    return any(link.has_signal for case in cases for link in case.scenario.template.links)


def _library(cases: Sequence[Case]) -> list[Program]:
    """Without those that need what no scenario has."""
    is_coded = any(case.scenario.template.workload._coded_bytes for case in cases)
    suits = {"smart_replication": has_signal(cases), "sos_red": is_coded}
    names = (name for name, file in shipped("scheduler").items() if file.parent.name == "schedulers")
    return [shipped_scheduler(name) for name in names if suits.get(name, True)]


def _variants(program: Program, factors: Sequence[float]) -> Iterator[Program]:
    """With one constant scaled, or with one switch set."""
    name, given = split_constants(program.label)
    values = program.defaults | given
    changes = [(register, round(value * factor)) for register, value in values.items() for factor in factors]
    switches = program.application_registers - {_END_SIGNAL, *values} if name != _WITHOUT_SWITCHES else ()
    changes += [(register, 1) for register in sorted(switches) if factors]
    for register, value in dict.fromkeys(changes):
        if value and value != values.get(register):
            yield shipped_scheduler(join_constants(name, sorted((given | {register: value}).items())))


def _varied(ranked: Sequence[Program]) -> Iterator[Program]:
    seen: Counter[str] = Counter()
    for program in ranked:
        seen[program.name] += 1
        if seen[program.name] <= _MOST_OF_ONE_NAME:
            yield program
