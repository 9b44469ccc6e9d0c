"""Each scheduler's two forms, and which of them a stored file means."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from support.runs import run

import neatmp
from neatmp._library import earlier_names
from neatmp._program import load_scheduler

FIXTURES = Path(__file__).parents[1] / "fixtures"
SMALL = {"population": 3, "generations": 1, "seeds": 1, "final_seeds": 2, "floor": 0, "jobs": 1, "engine": "fast"}
FAST_LINK = 'rate = "50Mbit"\ndelay = "30ms"\n'
CUBIC = 'duration = "10s"\ncongestion_control = "cubic"\n'


def test_the_earlier_forms_are_the_texts_of_the_first_release():
    """Checkpoints hold their digests. This one is of that release's schedulers/*.progmp, in the order of the names."""
    texts = "".join(load_scheduler(earlier).written for _, earlier in sorted(earlier_names().items()))
    assert hashlib.sha256(texts.encode()).hexdigest()[:16] == "e276b423347747b1"


@pytest.mark.parametrize("name", [name for name in earlier_names() if name not in ("ecf", "blest", "sos")])
def test_a_scheduler_names_its_portable_form(name):
    with pytest.raises(neatmp.InputError, match=f"use {name}_portable"):
        neatmp.check(name, portable=True)
    assert neatmp.check(f"{name}_portable", portable=True)


def test_a_path_alone_keeps_up_with_plain_tcp():
    result = run(f'{CUBIC}[[path]]\n{FAST_LINK}[link.twin]\n{FAST_LINK}[[cross]]\nlinks = ["twin"]', "min_rtt")
    assert result.goodput_mbps == pytest.approx(result.cross_mbps[0], rel=0.05)


@pytest.mark.parametrize("name", ["min_rtt", "round_robin", "ecf", "blest", "sttf", "linux_model"])
def test_two_equal_paths_carry_what_linux_gets_from_them(name):
    """`linux_default` gets 86 Mbit/s in Mininet."""
    assert run(CUBIC + 2 * f"[[path]]\n{FAST_LINK}", name).goodput_mbps == pytest.approx(86, rel=0.05)


def test_a_default_meta_winner_is_portable_and_meets_its_pool_at_full_strength():
    result = neatmp.evolve(scenarios="wifi_lte[duration=1s]", mode="meta", **SMALL)
    assert '@dialect "portable"' in result.winner.source
    assert {"min_rtt_50", "round_robin"} < set(result.to_frame("runs").scheduler)


def test_a_pool_at_full_strength_stays_so_in_its_genome_and_on_resuming(tmp_path):
    result = neatmp.evolve(scenarios="wifi_lte[duration=1s]", pool=["min_rtt", "tap:R1=5"], out=tmp_path, **SMALL)
    assert "SKBS_IN_FLIGHT + s.QUEUED).EMPTY" not in result.winner.source
    assert neatmp.translate(tmp_path / "winner.genome").source == result.winner.source
    assert neatmp.evolve(out=tmp_path, resume=True, jobs=1).winner.source == result.winner.source


def test_a_released_run_resumes_with_the_names_that_it_was_started_with(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FIXTURES / "v2/run", tmp_path / "run"))
    for generations in (3, 4):
        neatmp.evolve(out=".", resume=True, pool=["min_rtt_50", "round_robin"], generations=generations, jobs=1)
    assert len(json.loads(Path("checkpoint.json").read_text())["state"]["history"]) == 4
