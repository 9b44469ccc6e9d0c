"""`neatmp explain`, on networks whose rule is known."""

import random
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from support.cli import TWO_PATHS, neatmp
from support.evolution import evolve
from support.scenario import make_scenario

from neatmp._engines import run_job
from neatmp._neat import Gene, Genome, Node, Role
from neatmp._program import Program
from neatmp.eval.explain import explain, format_explanation, write_explanation
from neatmp.eval.explain.decisions import Chooser
from neatmp.translator import make_model, start_genome, translate

IN_PROCESS = SimpleNamespace(run=lambda jobs, on_done=None: list(map(run_job, jobs)))


def explained(model, genome, *texts):
    program = Program("mine", translate(genome, replace(model, extended=True)), None)
    return explain(IN_PROCESS, genome, model, program, [make_scenario(text) for text in texts or [TWO_PATHS]], 1)


def test_a_threshold_on_one_input_is_found():
    model = make_model("meta", ["cwnd_ratio", "rtt_ratio"])
    genome = Genome(start_genome(model).nodes, [Gene(1, 4, 0.5), Gene(3, 5, 1.0)])  # round_robin if rtt_ratio > 0.5
    stream = 'duration = "2s"\n[workload]\ntype = "stream"\nrate = "2Mbit"\n'
    paths = "".join(f'[[path]]\nname = "{name}"\nrate = "20Mbit"\ndelay = "10ms"\n' for name in "ab")
    found = explained(model, genome, stream + paths, stream + paths.replace("10ms", "80ms", 1))

    strongest, other = found.influences
    assert (strongest.name, other.share) == ("rtt_ratio", 0)
    share = found.shares(found.decisions)[0]
    assert strongest.share == pytest.approx(2 * share * (1 - share), abs=0.03)  # two draws fall on opposite sides
    assert (found.choice_map.choices == (found.choice_map.edges_across[:-1] > 0.499)).all()
    alike, unlike = (found.shares(episode.decisions) for episode in found.episodes)
    assert alike[1] > 0.8
    assert unlike[0] > 0.8


def test_a_network_that_never_switches_is_called_so():
    model = make_model("meta")
    assert "always chooses min_rtt_50" in format_explanation(explained(model, start_genome(model)))


@pytest.mark.parametrize(("mode", "slots"), [("meta", 0), ("static", 0), ("static", 2)])
def test_choosing_in_bulk_agrees_with_the_reference(mode, slots, tmp_path):
    model, chance = make_model(mode, slots=slots), random.Random(3)
    start, hidden = start_genome(model), 99
    loop = [Gene(start.inputs[1], hidden, 0.3), Gene(hidden, hidden, 0.6, True), Gene(hidden, start.outputs[0], 0.4)]
    for _ in range(20):  # until a network switches
        genes = [Gene(gene.source, gene.target, chance.uniform(-0.5, 1)) for gene in start.genes]
        genome = Genome([*start.nodes, Node(hidden, Role.HIDDEN)], genes + loop)
        found = explained(model, genome)
        if len(set((decisions := found.decisions).choices)) > 1:
            break
    assert decisions.memory.any()
    assert len(set(decisions.choices)) > 1
    again = Chooser(genome, model, 2).choose(decisions.inputs, decisions.memory, decisions.options)
    assert np.array_equal(again, decisions.choices)
    if mode == "static" and not slots:
        write_explanation(found, tmp_path, ["neatmp"])
        assert "rtt of lte" in (tmp_path / "explain.html").read_text()


def test_a_run_is_explained_on_its_own_scenarios_from_any_folder(tmp_path):
    evolve(tmp_path, floor=0)
    finished = neatmp("explain", ".", cwd=tmp_path / "run")
    assert "Its choices on net.toml:" in finished.stdout
    names = {file.name for file in (tmp_path / "run/explain").glob("*.pdf")}
    assert names == {"network.pdf", "inputs.pdf", "choice-map.pdf", "time-1-net-toml.pdf"}

    (tmp_path / "run/explain.html").write_text("my own notes")
    assert neatmp("explain", "run", cwd=tmp_path).status == 2
    assert (tmp_path / "run/explain.html").read_text() == "my own notes"
    (tmp_path / "net.toml").unlink()
    assert "give --scenario" in neatmp("explain", "run", cwd=tmp_path).stderr


@pytest.mark.parametrize(("source", "cause"), [(".", "holds no winner.genome"), ("x" * 300, "neither a file")])
def test_what_is_no_genome_is_refused(source, cause, tmp_path):
    finished = neatmp("explain", source, cwd=tmp_path)
    assert (finished.status, cause in finished.stderr) == (2, True)
    assert not list(tmp_path.iterdir())
