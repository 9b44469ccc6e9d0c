"""The commands of docs/deploy.md, run in the guest with unmodified iperf3."""

import re
import shlex
from pathlib import Path

import pytest
from support.kernel import TWO_PATHS

from neatmp._kernel import guest
from neatmp.translator import TrainedOn, genome_comment, make_model, start_genome

pytestmark = pytest.mark.kernel

GUIDE = Path(__file__).resolve().parents[2] / "docs" / "deploy.md"


def test_the_guide_takes_a_genome_to_iperf3_on_both_paths_and_back():
    text = GUIDE.read_text()
    script = [TWO_PATHS]
    for block in re.findall(r"```sh\n(.*?)```", text, re.DOTALL):
        assert block.startswith(("# On the sender", "# On the receiver"))
        script.append(block if "sender" in block else f"ip netns exec receiver sh -ec {shlex.quote(block)}")
        script.append("sleep 2")
    model = make_model(trained_on=[TrainedOn(("wifi", "lte"), (False, False), "reno")])
    with guest.scratch() as folder:
        (folder / "winner.genome").write_text(start_genome(model).with_comment(genome_comment(model)).to_text())
        finished = guest.run(["sh", "-ec", "\n".join(script)], cwd=folder, seed=1)

    assert finished.status == 0, finished.stderr
    assert "warning" not in finished.stderr
    status = re.search(r"```text\n(New connections.*?)```", text, re.DOTALL)[1]
    assert sorted(status.splitlines()) == sorted(set(status.splitlines()) & set(finished.stdout.splitlines()))
    assert re.search(r"ESTAB .* 198\.51\.100\.10\S* +203\.0\.113\.1", finished.stdout)
    assert float(re.search(r"([\d.]+) Mbits/sec +receiver", finished.stdout)[1]) > 10  # more than either path has
    assert "learned is already loaded." in finished.stdout
    assert finished.stdout.endswith("Removed learned.\nNew connections use Linux's own scheduler.\n")
