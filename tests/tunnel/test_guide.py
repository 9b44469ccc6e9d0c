"""The commands of docs/tunnel.md, run in the guest with unmodified ffmpeg."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
from support.kernel import TWO_PATHS
from support.tunnel import PROGRAM

import neatmp
from neatmp._kernel import guest

pytestmark = pytest.mark.kernel

ROOT = Path(__file__).resolve().parents[2]
GUIDE = (ROOT / "docs" / "tunnel.md").read_text()
[UNIT] = re.findall(r"```ini\n(.*?)```", GUIDE, re.DOTALL)

# Wi-Fi cannot carry the video alone, and the filter is as strict as some distributions have it.
NETWORK = f"""{TWO_PATHS}
tc qdisc change dev wlan0 root netem rate 2mbit delay 10ms limit 20
sysctl -qw net.ipv4.conf.all.rp_filter=1
ip link set lo up
mkdir /run/server
"""


def ffmpeg(*arguments):
    return subprocess.run(
        ["ffmpeg", "-loglevel", "error", *arguments], capture_output=True, text=True, check=True
    ).stdout


def frames_of(file):
    return [
        line.split()[-1]
        for line in ffmpeg("-i", file, "-c", "copy", "-f", "framemd5", "-").splitlines()
        if "#" not in line
    ]


def test_the_guide_carries_live_video_over_both_paths_and_replaces_the_program_meanwhile():
    script = [NETWORK]
    for block in re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL):
        assert block.startswith(("# On the client", "# On the server", "# On any machine"))
        if block.startswith("# On the server"):
            script.append(f"XDG_RUNTIME_DIR=/run/server ip netns exec receiver sh -ec {shlex.quote(block)}\nsleep 1")
        elif block.startswith("# On the client"):
            script.append(f"{block}sleep 1")
    script.append("sleep 5")
    with guest.scratch() as folder:
        rate = ("-b:v", "3M", "-maxrate", "3M", "-bufsize", "1M")
        ffmpeg("-f", "lavfi", "-i", "testsrc2=s=640x360:d=8,noise=alls=9:allf=t", *rate, folder / "camera.ts")
        (folder / "runs/learned").mkdir(parents=True)
        shutil.copy(ROOT / "schedulers/round_robin.progmp", folder / "runs/learned/winner.progmp")
        finished = guest.run(["sh", "-ec", "\n".join(script)], cwd=folder, seed=1)
        assert finished.status == 0, finished.stderr
        sent, received = frames_of(folder / "camera.ts"), frames_of(folder / "received.ts")
        [recorded] = neatmp.load_scenarios(folder / "records/*.toml")

    assert received[:170] == sent[:170]  # of 200: ffmpeg closes without waiting for the last second
    assert "the scheduler is now runs/learned/winner.progmp" in finished.stderr
    shown = re.search(r"```text\n(client, sending.*?)```", GUIDE, re.DOTALL)[1]
    assert re.sub(r"[\d. ]+", " ", shown) in re.sub(r"[\d. ]+", " ", finished.stdout)
    assert 0.5 < float(re.search(r"wwan0 +up, backup +([\d.]+)", finished.stdout)[1]) < 2.5
    assert recorded.path_names == ("wlan0", "wwan0")


def test_the_unit_is_sound_and_its_command_starts_before_its_devices_exist(tmp_path):
    unit = UNIT.replace("/usr/local/bin/neatmp-tunnel", PROGRAM)
    (tmp_path / "neatmp-tunnel.service").write_text(unit)
    verify = ["systemd-analyze", "verify", tmp_path / "neatmp-tunnel.service"]
    assert "neatmp-tunnel.service" not in subprocess.run(verify, capture_output=True, text=True, check=True).stderr

    command = re.search(r"ExecStart=((?:.*\\\n)*.*)", unit)[1].replace("%d", "/run").replace("%t", "/run")
    script = f"""mkdir /run/neatmp; {PROGRAM} key /run/key
        {command.replace("/etc/neatmp", "examples")} &
        sleep 1; {PROGRAM} status --control /run/neatmp/control"""
    finished = guest.run(["sh", "-ec", script], cwd=ROOT, seed=1)
    assert finished.status == 0, finished.stderr
    assert re.search(r"no session\n +wlan0: .*\n +wwan0: ", finished.stdout)
