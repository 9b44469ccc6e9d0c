"""The commands of docs/tutorial.md, in order."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support.cli import neatmp

from neatmp import compare
from neatmp._genome import load_genome
from neatmp._program import load_scheduler
from neatmp._scenario import load_scenarios, trace_overlap
from neatmp.eval import Training
from neatmp.translator import load_model, translate

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
PAGE = (ROOT / "docs" / "tutorial.md").read_text()
COMMANDS = [
    line for block in re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL) for line in block.replace("\\\n", "").splitlines()
]
SMALLER = {
    "compare": "--seeds 2 --jobs 1",
    "tune": "--evaluations 8 --seeds 1 --final-seeds 2 --jobs 1",
    "evolve": "--reference tap:R1=1000000 --population 4 --generations 1 --seeds 1 --final-seeds 2 --jobs 1",
}


def follow(command, folder, flags=""):
    """What the command printed."""
    program, *arguments = shlex.split(command, comments=True)
    if program != "neatmp":
        return subprocess.run(command, shell=True, cwd=folder, check=True, capture_output=True, text=True).stdout
    finished = neatmp(*arguments, *flags.split(), cwd=folder)
    assert finished.status == 0, finished.stderr
    assert "overlap" not in finished.stderr
    return finished.stdout


@pytest.fixture
def folder(tmp_path):
    for name in ("wifi.csv", "lte.csv"):
        shutil.copy(EXAMPLES / name, tmp_path)
    (tmp_path / "video.toml").write_text(re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1])
    return tmp_path


@pytest.mark.ns3
def test_two_logs_become_a_tested_scheduler_and_a_script_that_deploys_it(folder):
    """With small flags, and a looser bound that so few seeds can show."""
    commands = [command.replace("<=80", "<=150") for command in COMMANDS if "mininet" not in command]
    output = "".join(follow(command, folder, SMALLER.get(command.split()[1], "")) for command in commands)
    for name in ("video.toml", "video_later.toml"):
        assert (folder / name).read_text() == (EXAMPLES / name).read_text()
    assert "The winner is rtt_preference:R1=" in output
    table = output.rpartition("Test scenarios, in ns3")[2]
    assert all(words in table for words in ("video_later.toml", "winner", "universal", "linux_model", "lte alone"))
    assert "Loads the ProgMP scheduler learned" in (folder / "deploy-video.sh").read_text()


@pytest.mark.ns3
@pytest.mark.kernel
def test_the_pages_own_evolution_ends_with_a_clear_win_in_ns3_and_in_the_kernel(folder):
    for command in COMMANDS:
        if command.startswith(("sed", "neatmp evolve")):
            follow(command, folder)
    trials = json.loads((folder / "runs/video/run.json").read_text())["trials"]
    for trial in trials["test"], trials["test_mininet"]:
        assert re.match(r"The winner is better than \S+ \(tuned\)", trial["verdict"][0])
        assert trial["misses"] == []
    assert trials["test_mininet"]["fitness"].keys() ^ trials["test"]["fitness"].keys() == {
        "linux_model",
        "linux_default",
    }


def test_the_example_winner_meets_the_bound_with_a_quarter_less_lte_than_its_rival():
    schedulers = [EXAMPLES / "winner.progmp", "rtt_preference:R1=22"]
    table = compare(
        EXAMPLES / "video_later.toml", schedulers, require="latency_p95_ms<=80", seeds=30, alone=False, jobs=1
    )
    winner, rival = (row for _, row in table.to_frame().iterrows())
    assert winner["latency_p95_ms<=80 met"]
    assert winner.cost < 0.75 * rival.cost
    assert all(line in PAGE for line in re.findall(r"DEF \w+\(s\) = .* \* \d\d.*", schedulers[0].read_text()))


def test_the_example_logs_are_the_shipped_traces():
    for name in ("wifi", "lte"):
        assert (EXAMPLES / f"{name}.csv").read_text() == (ROOT / f"scenarios/traces/synthetic_{name}.csv").read_text()


def test_the_example_winner_is_its_genome_and_never_saw_the_held_out_stretch():
    file = EXAMPLES / "winner.genome"
    genome = load_genome(str(file))
    assert translate(genome, load_model(genome, file)) == (EXAMPLES / "winner.progmp").read_text()
    training, later = (load_scenarios(str(EXAMPLES / name)) for name in ("video.toml", "video_later.toml"))
    assert not trace_overlap(training, later)
    seen = Training.read(load_scheduler(str(EXAMPLES / "winner.progmp")).source)
    assert seen.overlaps("winner", training, range(1, 21))
    assert not seen.overlaps("winner", later, range(1, 21))
