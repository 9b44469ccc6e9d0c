"""The benchmarks use the public interface alone, and what they share gives the product's own figures."""

import ast
import importlib
import re
from pathlib import Path

import pytest

import neatmp

BENCH = Path(__file__).parents[1] / "bench"
UNDOCUMENTED = {"template", "ranges", "stretches", "is_family", "only_path", "ending_at", "renamed"}  # of a Scenario


def private_uses(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute):
            names, own = [ast.unparse(node)], ast.unparse(node.value) == "self"
            if node.attr in UNDOCUMENTED or (node.attr.startswith("_") and node.attr != "__name__" and not own):
                yield names[0]
        else:
            continue
        modules = (re.match(r"neatmp\.(\w+)", name) for name in names)
        yield from (match[0] for match in modules if match and match[1] not in neatmp.__all__)


@pytest.mark.parametrize("script", sorted(BENCH.glob("*.py")), ids=lambda script: script.name)
def test_a_benchmark_uses_nothing_private(script):
    assert not list(private_uses(script.read_text()))


@pytest.mark.parametrize(
    "line",
    [
        "import neatmp.eval",
        "from neatmp._neat import Genome",
        "from neatmp import eval",
        "winner._program",
        "s.template",
    ],
)
def test_a_private_use_is_noticed(line):
    assert list(private_uses(line))


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    return importlib.import_module


def test_kept_runs_give_the_gains_of_compare_and_are_not_run_again(bench, tmp_path, monkeypatch):
    common, names = bench("common"), ["min_rtt_50", "round_robin"]
    scenarios = neatmp.load_scenarios(
        [f"ddumbbell_{1 + n % 2}[duration={n + 2}s]" for n in range(5)]
    )  # enough to be the unit
    comparison = neatmp.compare(scenarios, names, seeds=3, alone=False, jobs=1)
    common.Runs("fast", scenarios, names, 3, tmp_path / "runs.json", jobs=1)
    monkeypatch.setattr(neatmp, "simulate", None)
    runs = common.Runs("fast", scenarios, names, 3, tmp_path / "runs.json", reuse=["fast"])
    ratios = [runs.ratio(scenario, "round_robin", "min_rtt_50") for scenario in scenarios]
    assert tuple(ratios[-1]) == pytest.approx(tuple(common.gains(comparison.to_frame().tail(1))["round_robin"]))
    overall = common.gains(comparison.to_frame("overall"))["round_robin"]
    assert tuple(common.geometric_mean(ratios)) == pytest.approx(tuple(overall))


def test_the_meter_charges_each_stage_with_its_own_runs(bench):
    meter = bench("overhead").Meter(lambda run: run.value, generations=2)

    def objective(run):
        return meter.objective(neatmp.Record(run, cpu_seconds=1))

    sizes = {"population": 4, "generations": 2, "seeds": 1, "final_seeds": 2, "floor": 0, "jobs": 1}
    result = neatmp.evolve(
        scenarios="ddumbbell_2", mode="meta", engine="fast", objective=objective, listeners=[meter.listener], **sizes
    )
    assert meter.engine_seconds["generations"] == sum(row.simulations for row in result.history)
    assert meter.engine_seconds["tables"] == len(result.to_frame("runs"))
    assert meter.engine_seconds["set-up"] > 0
    assert meter.engine_seconds["selection"] > 0


def test_a_generation_is_taken_from_an_interrupted_evolution(bench):
    programs = bench("evolution").generation(2, population=4, seeds=1, jobs=1)
    assert len(programs) == 4
