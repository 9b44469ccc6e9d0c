"""Which scenarios and seeds each stage of a run uses. No two stages share a seed."""

import math
from dataclasses import dataclass
from functools import lru_cache

from neatmp._search import derived_seed

Panel = dict[int, range]  # by the scenario's index, the seeds that it is run with

# People compare on small seeds, so all of these are large. Reports use the same ones in every run.
REPORT_SEED = 50_000_000
TEST_SEED = 60_000_000
_FIRST_BLOCK = 100_000_000
_BLOCK = 20_000_000
_BLOCKS = 100  # the last one ends below 2^31
_CALIBRATION, _YARDSTICK, _SHORTLIST, _FINAL, _GENERATIONS = range(0, 5_000_000, 1_000_000)

_WIDEST_PRUNING = 6  # in batches

ELITE_SHARE = 1 / 3  # of the shortlist's candidates; the rest are champions


@dataclass(frozen=True)
class Effort:
    """How much the stages around the generations spend. Seeds are multiples of a generation's."""

    calibration: int
    yardstick: int
    champions: int  # scored on the yardstick in each generation
    candidates: int  # that enter the shortlist
    shortlist: int  # in its first round; each later one doubles it
    pruning: int = 0  # for each link of the shortlist's best


EFFORTS = {
    "fast": Effort(calibration=20, yardstick=6, champions=2, candidates=48, shortlist=4),
    "ns3": Effort(calibration=2, yardstick=2, champions=1, candidates=6, shortlist=1),
}
REFINING = Effort(calibration=16, yardstick=2, champions=1, candidates=9, shortlist=3, pruning=2)


@dataclass(frozen=True)
class Schedule:
    seed: int
    scenarios: int
    batch: int  # scenarios in a generation
    seeds: int  # per scenario in a generation
    final_seeds: int
    effort: Effort
    has_requirements: bool  # these must hold on every scenario, so the last stages leave none out

    def generation(self, number: int) -> Panel:
        """Batches go through all the scenarios before one comes again. Each has an order of its own."""
        places = (divmod(place, self.scenarios) for place in range((number - 1) * self.batch, number * self.batch))
        indices = {_shuffled(self.seed, lap, self.scenarios)[offset] for lap, offset in places}
        first = self._block + _GENERATIONS + (number - 1) * self.seeds
        ordered = sorted(indices, key=lambda index: derived_seed(self.seed, -2, number, index))
        return dict.fromkeys(ordered, range(first, first + self.seeds))

    def calibration(self) -> Panel:
        return self._spread(self._block + _CALIBRATION, self.effort.calibration * self.seeds, everywhere=True)

    def sample(self, runs: int, stage: int = _CALIBRATION) -> Panel:
        """About so many runs, on a stage's seeds. A larger sample includes a smaller one."""
        width, first = min(self.scenarios, runs), self._block + stage
        indices = sorted(_shuffled(self.seed, -1, self.scenarios)[:width])
        return dict.fromkeys(indices, range(first, first + round(runs / width)))

    def pruning(self) -> Panel:
        """On as many scenarios as it can afford, since a link may matter on few."""
        runs = max(self.effort.pruning * self.seeds * self.batch, min(self.scenarios, _WIDEST_PRUNING * self.batch))
        return self.sample(runs, _SHORTLIST)

    def yardstick(self) -> Panel:
        return self._spread(self._block + _YARDSTICK, self.effort.yardstick * self.seeds)

    def shortlist(self, round_: int, last: bool) -> Panel:
        count = self.effort.shortlist * self.seeds * 2**round_
        return self._spread(self._block + _SHORTLIST, count, last and self.has_requirements)

    def final(self, attempt: int) -> Panel:
        return self._spread(self._block + _FINAL, self.final_seeds * 2**attempt, self.has_requirements)

    def report(self) -> Panel:
        return self._spread(REPORT_SEED, self.final_seeds, self.has_requirements)

    def test(self) -> range:
        return range(TEST_SEED, TEST_SEED + self.final_seeds)

    def training(self, generations: int) -> dict[str, range]:
        """The seeds that the first generations have seen."""
        first = self._block + _GENERATIONS
        return {
            "calibration": seeds_of(self.calibration()),
            "yardstick": seeds_of(self.yardstick()),
            "generations": range(first, first + generations * self.seeds),
        }

    @property
    def _block(self) -> int:
        return _FIRST_BLOCK + self.seed % _BLOCKS * _BLOCK

    def _spread(self, first: int, count: int, everywhere: bool = False) -> Panel:
        """`count` seeds on each scenario. With batches, as many runs as a batch would have, over more scenarios."""
        runs = count * self.batch
        width = self.scenarios if everywhere else min(self.scenarios, max(self.batch, runs // max(self.seeds, 2)))
        each = max(math.ceil(runs / width), min(count, max(self.seeds, 2)))
        return dict.fromkeys(sorted(_shuffled(self.seed, -1, self.scenarios)[:width]), range(first, first + each))


def seeds_of(panel: Panel) -> range:
    return next(iter(panel.values()))


def runs_in(panel: Panel) -> int:
    return sum(map(len, panel.values()))


def first_runs(panel: Panel, count: int) -> Panel:
    """So many of its runs. Every scenario has one before any has two."""
    each, more = divmod(count, len(panel))
    return {index: seeds[: each + (at < more)] for at, (index, seeds) in enumerate(panel.items()) if each or at < more}


@lru_cache(maxsize=4)
def _shuffled(seed: int, lap: int, count: int) -> list[int]:
    return sorted(range(count), key=lambda index: derived_seed(seed, lap, index))
