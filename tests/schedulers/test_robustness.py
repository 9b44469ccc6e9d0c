"""What every shipped scheduler must withstand."""

import random
from pathlib import Path

import pytest
from support.runs import run
from support.scenario import make_scenario
from support.translator import connect, pushes, subflow

from neatmp._engines import Job, run_job
from neatmp._progmp import Packet
from neatmp._program import Program, load_scheduler
from neatmp._scenario import load_scenarios

ROOT = Path(__file__).parents[2]
ALL = sorted(file.stem for file in (ROOT / "schedulers").glob("*.progmp"))
MULTIPATH = [name for name in ALL if name != "single_path"]
WAITS_FOR_ONE_PATH = {"min_rtt_30", "min_rtt_50"}


def faults(result):
    """Most of these networks have no signal."""
    return [text for text in result.warnings if not text.startswith("read SIGNAL")]


def paths(*links, top='duration = "2s"'):
    return top + "".join(f'\n[[path]]\nrate = "{rate}"\ndelay = "{delay}"' for rate, delay in links) + "\n"


@pytest.mark.parametrize("scenario_name", sorted(file.stem for file in (ROOT / "scenarios").glob("*.toml")))
def test_no_warning_on_a_shipped_scenario(scenario_name):
    scenario = load_scenarios(scenario_name)[0]
    for name in ALL:
        result = run_job(Job("fast", scenario, load_scheduler(name), 1))
        sits_out_an_outage = name == "single_path" and scenario_name in ("handover", "walk")
        assert [text for text in faults(result) if not (sits_out_an_outage and text.startswith("stalled"))] == [], name
        assert result.goodput_mbps > 0.1, name


@pytest.mark.parametrize("name", ALL)
def test_has_its_name_and_is_documented(name):
    program = load_scheduler(name)
    assert program.name == name
    assert f"| `{name}`" in (ROOT / "docs" / "schedulers.md").read_text()


@pytest.mark.parametrize("name", MULTIPATH)
@pytest.mark.parametrize("outage", ['loss = "100%"', "rate = 0"])
@pytest.mark.parametrize("failing", [0, 1])
def test_survives_an_outage_and_returns(name, outage, failing):
    """A run that is cut short repeats the start of a longer one, so their difference is what came between."""
    events = f"""
        [[event]]
        at = "1s"
        links = ["path{failing + 1}"]
        {outage}
        [[event]]
        at = "4s"
        links = ["path{failing + 1}"]
        loss = "0%"
        rate = "4Mbit"
    """

    def until(seconds):
        top = f'duration = "{seconds}s"\nsend_buffer = "256KiB"\nreceive_buffer = "256KiB"'
        text = paths(("4Mbit", "10ms"), ("4Mbit", "20ms"), top=top).replace("\nrate", "\nqueue = 15\nrate") + events
        result = run(text, name)
        assert not faults(result)
        return result.goodput_mbps * seconds, result.paths[failing].goodput_mbps * seconds

    assert until(4.001)[0] - until(3)[0] > 3, "delivered in the outage's last second"
    returned_mbps = (until(12)[1] - until(10)[1]) / 2
    assert returned_mbps > (0.05 if name in {*WAITS_FOR_ONE_PATH, "http2_aware"} else 2)


@pytest.mark.parametrize("name", MULTIPATH)
def test_takes_a_backup_when_the_other_path_fails(name):
    text = paths(("4Mbit", "10ms"), ("4Mbit", "20ms"), top='duration = "6s"')
    result = run(text + 'backup = true\n[[event]]\nat = "1s"\nlinks = ["path1"]\nloss = "100%"', name)
    assert not faults(result)
    assert result.goodput_mbps > 2.5


@pytest.mark.parametrize("name", [name for name in ALL if "(0 reads as" in load_scheduler(name).header])
def test_a_file_copied_straight_into_the_kernel_sends_without_its_defaults(name):
    raw = Program(name, (ROOT / "schedulers" / f"{name}.progmp").read_text())
    text = paths(("4Mbit", "10ms"), ("4Mbit", "20ms"), top='duration = "6s"') + "backup = true\n"
    outage = '[[event]]\nat = "1s"\nlinks = ["path1"]\nloss = "100%"'
    for events in ("", outage) if name in MULTIPATH else ("",):
        result = run_job(Job("fast", make_scenario(text + events), raw, 1))
        assert not faults(result)
        assert result.goodput_mbps > 2.5


@pytest.mark.parametrize("name", MULTIPATH)
@pytest.mark.parametrize("count", [1, 3, 8])
def test_uses_any_number_of_paths(name, count):
    result = run(paths(*[("2Mbit", "10ms")] * count, top='duration = "4s"'), name)
    assert not faults(result)
    assert all(path.bytes_sent for path in result.paths)
    adds_up = name not in {*WAITS_FOR_ONE_PATH, "redundant", "http2_aware"}
    assert result.goodput_mbps > 1.5 * (count if adds_up else 1)


@pytest.mark.parametrize("name", ALL)
def test_nothing_wraps_from_a_data_centre_to_a_minute_of_rtt(name):
    rng = random.Random(1)
    machine = connect(load_scheduler(name).source)
    for _ in range(300):
        machine.subflows = []
        for number in range(rng.randint(1, 8), 0, -1):
            rtt_ms, cwnd = rng.choice((0, 0.01, 1, 50, 700, 60_000)), rng.choice((1, 10, 3000, 30_000))
            others = {
                "RTT_MDEV": int(rtt_ms * rng.choice((0, 8000))),
                "BW_OUT_ACK": rng.choice((0, 2**32 - 1)),
                "IS_BACKUP": rng.randrange(2),
                "SSTHRESH": rng.choice((2, 30_000, 2**31 - 1)),
            }
            machine.subflows += [subflow(number, rtt_ms, cwnd, rng.choice((0, cwnd - 1, cwnd, 2 * cwnd)), **others)]
        machine.q = [Packet(length=rng.choice((1, 1400, 8900)), psh=True)] * rng.choice((0, 1, 100))
        machine.send_window = rng.choice((0, 65_535, 2**30))
        machine.now_ms = rng.choice((0, 2**30 - 1, 2**31, 2**32 - 1, 2**40))
        pushes(machine)  # which fails on a wrap


@pytest.mark.parametrize("name", ALL)
@pytest.mark.parametrize("obstacle", ["full", "no data", "no subflow"])
def test_a_run_that_cannot_send_changes_nothing(name, obstacle):
    if (name, obstacle) == ("linux_model", "full"):
        pytest.skip("Linux fills a subflow's send buffer, whatever its window")
    in_flight = 10 if obstacle == "full" else 0
    subflows = [] if obstacle == "no subflow" else [subflow(1, 10, 10, in_flight), subflow(2, 50, 10, in_flight)]
    outcome = connect(load_scheduler(name).source, *subflows, queued=0 if obstacle == "no data" else 5).run()
    assert (outcome.actions, outcome.changed_state) == ([], False)


@pytest.mark.parametrize("name", [name for name in MULTIPATH if name != "linux_model"])  # Linux waits first
def test_reinjects_first_and_on_another_subflow(name):
    machine = connect(load_scheduler(name).source, subflow(1, 10), subflow(2, 50))
    machine.rq = [Packet(seq=7, sent_on=[1])]
    assert [(action.kind, action.subflow, action.seq) for action in machine.run().actions] == [("push", 2, 7)]
