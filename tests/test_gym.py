"""The Gymnasium environment, against ordinary runs of the fast engine."""

import re
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

from neatmp._engines import Job, run_job
from neatmp._errors import InputError
from neatmp._gym import SchedulingEnv
from neatmp._program import parse_scheduler
from neatmp._scenario import scenarios_of
from neatmp._scheduler import Scheduler, program_of

ROOT = Path(__file__).parents[1]
SHIPPED = sorted(file.stem for file in (ROOT / "schedulers").glob("*.progmp"))
PATHS = """
[[path]]
name = "wifi"
rate = "8Mbit"
delay = "10ms"
loss = "1%"

[[path]]
name = "lte"
rate = "12Mbit"
delay = "30ms"
backup = true
cost = 1
"""
OBJECTS = '[workload]\ntype = "objects"\nsize = "25kB"\ninterval = "33ms"\ndeadline = "60ms"\nend_register = "R2"\n'
STREAM = '[workload]\ntype = "stream"\nrate = "10Mbit"\n'
OUTAGE = '[[event]]\nat = "500ms"\nlinks = ["wifi"]\nloss = "100%"\n'
TWO = ["min_rtt", "round_robin"]
TAP = {"scheduler": "tap", "registers": {"R1": (500, 2500)}}


@pytest.fixture
def scenario(tmp_path):
    def load(more="", duration="2s", paths=PATHS):
        file = tmp_path / "phone.toml"
        file.write_text(f'duration = "{duration}"\n{paths}\n{more}')
        return scenarios_of(file)[0]

    return load


def measured(result):
    return {name: value for name, value in result.items() if name not in ("scheduler", "cpu_seconds")}


def simulated(scenario, scheduler, seed=3):
    return measured(run_job(Job("fast", scenario, program_of(scheduler), seed)).to_json())


def play(env, action_at, seed=3):
    """The observations from time 0 on, the rewards, and the result."""
    observations, rewards, over = [env.reset(seed=seed)[0]], [], False
    while not over:
        observation, reward, over, truncated, info = env.step(action_at(observations[-1]["time_ms"][0]))
        assert not truncated
        assert observation in env.observation_space
        observations.append(observation)
        rewards.append(reward)
    return observations, rewards, measured(info["result"])


@pytest.mark.parametrize("more", ["", OBJECTS + OUTAGE], ids=["bulk", "objects"])
def test_always_picking_a_member_is_running_it_alone(scenario, more):
    phone = scenario(more)
    for start in range(0, len(SHIPPED), 6):
        pool = SHIPPED[min(start, len(SHIPPED) - 2) : start + 6]
        env = SchedulingEnv(phone, pool=pool, interval="70ms")
        for number, member in enumerate(pool):
            played, alone = play(env, lambda _, number=number: number)[2], simulated(phone, member)
            for result in (played, alone):  # one member that names SIGNAL brings this warning on its whole pool
                result["warnings"] = [text for text in result["warnings"] if "SIGNAL" not in text]
            assert played == alone, member


@pytest.mark.parametrize("name", ["ddumbbell_1", "walk"])
def test_pausing_changes_nothing_with_cross_flows_or_traces(name):
    result = play(SchedulingEnv(name, pool=TWO, interval="330ms"), lambda _: 1)[2]
    assert result == simulated(scenarios_of(name)[0], "round_robin")


@pytest.mark.parametrize(("action", "value"), [(-1, 500), (-0.25, 1250), (1, 2500)])
def test_a_steady_register_is_a_constant(scenario, action, value):
    phone = scenario(STREAM)
    assert play(SchedulingEnv(phone, **TAP), lambda _: [action])[2] == simulated(phone, f"tap:R1={value}")


def test_setting_registers_is_a_scenarios_events_and_takes_their_place(scenario):
    def event(at, path):
        return f'[[event]]\nat = "{at}"\nregisters = {{ R1 = {path} }}\n'

    env = SchedulingEnv(scenario(event("250ms", 2)), scheduler="single_path", registers={"R1": (1, 2)})
    result = play(env, lambda ms: [1 if 700 <= ms < 1500 else -1])[2]
    assert result == simulated(scenario(event("700ms", 2) + event("1500ms", 1)), "single_path")


def test_each_number_of_an_action_goes_to_its_own_register(scenario):
    env = SchedulingEnv(scenario(), scheduler="round_robin_quota", registers={"R3": (0, 1), "R1": (2, 20)})
    assert play(env, lambda _: [1, 0])[2] == simulated(scenario(), "round_robin_quota:R1=11,R3=1")


def test_a_switch_moves_the_traffic_from_that_step_on(scenario):
    env = SchedulingEnv(scenario(), pool=["single_path:R1=1", "single_path:R1=2"])
    observations = play(env, lambda ms: int(ms >= 1000))[0]
    wifi, lte = np.array([seen["subflow_acked_bytes"] for seen in observations]).T
    assert wifi[1:11].all()
    assert not wifi[15:].any()
    assert not lte[:11].any()
    assert lte[11:].all()


@pytest.mark.parametrize(("read", "write"), [("R1", "SET(R1, "), ("s.USER", "s.SET_USER(")])
def test_members_keep_their_state_apart(scenario, read, write):
    ten_packets = Scheduler(
        source=f"""SCHEDULER ten;
        VAR s = SUBFLOWS.MIN(each => each.ID);
        IF ({read} < 10) {{ {write}{read} + 1); s.PUSH(Q.POP()); }}"""
    )
    env = SchedulingEnv(scenario(paths=PATHS.replace('loss = "1%"', "")), pool=[ten_packets] * 2)
    alone = play(env, lambda _: 0)[2]["paths"][0]["bytes_sent"]
    assert play(env, lambda ms: int(ms // 500) % 2)[2]["paths"][0]["bytes_sent"] == 2 * alone > 0


def test_the_scenarios_registers_reach_the_members_and_never_the_choice(scenario):
    phone = scenario("[workload]\nregisters = { R1 = 2, R6 = 0, R5 = 9 }\n[[event]]\nat = '1s'\nregisters = { R6 = 0 }")
    assert play(SchedulingEnv(phone, pool=["tap", "single_path"]), lambda _: 1)[2] == simulated(phone, "single_path")


@pytest.mark.parametrize("more", ["", OBJECTS, OBJECTS + OUTAGE], ids=["bulk", "objects", "outage"])
@pytest.mark.parametrize("field", ["goodput_mbps", "latency_p50_ms", "latency_p95_ms", "on_time_share", "cost"])
def test_the_rewards_so_far_are_the_score_of_a_run_that_ends_there(scenario, tmp_path, more, field):
    (tmp_path / "mine.py").write_text(f"def score(result): return result.{field} or 0")
    env = SchedulingEnv(scenario(more), pool=TWO, objective=f"{tmp_path}/mine.py:score")
    earned = np.cumsum(play(env, lambda _: 1)[1])
    for steps in (6, 7, 9, 13, 19, 20):
        score = simulated(scenario(more, f"{steps}00ms"), "round_robin")[field] or 0
        assert earned[steps - 1] == pytest.approx(score * steps / 20, abs=1e-9), steps


def test_the_return_is_the_score_by_each_scenarios_own_objective():
    env = SchedulingEnv(["metered", "wifi_lte"], pool=TWO, interval="3s")
    for name, score in [("metered", lambda run: 1 / (1 + run["cost"])), ("wifi_lte", lambda run: run["goodput_mbps"])]:
        assert env.reset(seed=5, options={"scenario": name})[1] == {"scenario": name, "seed": 5}
        steps = [env.step(action) for action in (0, 1, 0, 1)]
        assert [step[2] for step in steps] == [False, False, False, True]
        assert sum(step[1] for step in steps) == pytest.approx(score(steps[-1][4]["result"]))


def test_an_objective_may_be_a_function(scenario):
    env = SchedulingEnv(scenario(), pool=TWO, objective=lambda result: result.paths[1].bytes_sent)
    assert sum(play(env, lambda _: 1)[1]) == pytest.approx(simulated(scenario(), TWO[1])["paths"][1]["bytes_sent"])


def test_the_observation_of_a_first_window(scenario):
    """Ten packets leave at time 0. Their ACKs take 20 ms and more, and the second path joins after 20 + 2 x 60 ms."""
    ten_packets = "SCHEDULER ten; IF (R1 < 10) { SET(R1, R1 + 1); SUBFLOWS.GET(0).PUSH(Q.POP()); }"
    phone = scenario(duration="200ms", paths=PATHS.replace('loss = "1%"', ""))
    env = SchedulingEnv(phone, pool=[Scheduler(source=ten_packets), "min_rtt"], interval="20ms")
    seen = [{name: values.tolist() for name, values in each.items()} for each in play(env, lambda _: 0)[0]]
    mss, window = phone.template.mss, phone.template.receive_buffer_bytes
    sent = {"CWND": [10, 0], "SKBS_IN_FLIGHT": [10, 0], "PACKETS_IN_FLIGHT": [10, 0], "QU": [10], "RQ": [0]}
    sent |= {
        "acked_bytes": [0],
        "SEND_WINDOW": [window - 10 * mss],
        "Q": [phone.template.send_buffer_bytes // mss - 10],
    }
    assert sent.items() <= seen[1].items()
    assert {"acked_bytes": [10 * mss], "subflow_acked_bytes": [10 * mss, 0], "QU": [0]}.items() <= seen[2].items()
    assert seen[3]["acked_bytes"] == [0]
    assert [each["usable"] for each in seen] == [[1, 0]] * 7 + [[1, 1]] * 4
    assert seen[6]["RTT"][1] == 0
    assert seen[7]["IS_BACKUP"] == [0, 1]
    assert np.array(seen[7]["RTT_MIN"]) / 8000 == pytest.approx([20, 60], rel=0.01)


def test_an_outage_shows_only_once_acknowledgements_are_missed(scenario):
    """Packets that are lost from 500 ms on would have been acknowledged 20 ms later."""
    calm, broken = (
        play(SchedulingEnv(scenario(more, "1500ms"), pool=TWO, interval="10ms"), lambda _: 1)[0]
        for more in ("", OUTAGE)
    )
    assert data_equivalence(calm[:53], broken[:53], exact=True)
    assert not data_equivalence(calm[54], broken[54])
    assert broken[-1]["usable"].tolist() == [0, 1]


def test_a_scenario_with_fewer_paths_is_padded(scenario):
    one_path = scenario(paths=PATHS.partition("\n\n")[0])
    env = SchedulingEnv([one_path, "wifi_lte"], pool=TWO, interval="1s")
    env.reset(options={"scenario": one_path.name})
    assert env.step(0)[0]["usable"].tolist() == [1, 0]


def test_a_seed_decides_the_episodes_that_follow():
    env = SchedulingEnv(["metered", "wifi_lte"], pool=TWO)

    def runs(seed):
        return [tuple(env.reset(seed=each)[1].values()) for each in [seed] + [None] * 9]

    assert runs(1) == runs(1) != runs(2)
    assert len({seed for _, seed in runs(1)}) == 10
    assert {name for name, _ in runs(1)} == {"metered", "wifi_lte"}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "arguments", [{"pool": TWO}, TAP, {**TAP, "interval": "1min"}], ids=["pool", "tap", "one step"]
)
def test_check_env(arguments):
    check_env(SchedulingEnv(["metered", "walk"], **arguments))


def test_a_vector_of_environments_starts_anew_after_the_end(scenario):
    env = SchedulingEnv(scenario(), pool=TWO, interval="1s")
    both = gymnasium.make_vec(env.spec, 2)
    both.reset(seed=3)
    infos = [both.step(np.array([0, 1]))[4] for _ in range(4)]
    expected = [simulated(scenario(), name, seed)["value"] for name, seed in zip(TWO, (3, 4), strict=True)]
    assert infos[1]["result"]["value"].tolist() == expected


def test_a_pools_program_runs_without_the_environment(scenario):
    program = SchedulingEnv(scenario(), pool=TWO).scheduler.source
    assert "@register R6  0 is min_rtt, 1 is round_robin" in program
    second = Scheduler(source=parse_scheduler(program, constants={"R6": 1}).source)
    assert simulated(scenario(), second) == simulated(scenario(), "round_robin")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "one kind of action"),
        ({"pool": TWO, **TAP}, "one kind of action"),
        ({"scheduler": "tap"}, "one kind of action"),
        ({"scheduler": "tap", "registers": {}}, "one kind of action"),
        ({"pool": ["min_rtt"]}, "2 or more"),
        ({"pool": 3}, "`pool=` cannot be the int"),
        ({"pool": ["min_rtt", "blast"]}, "did you mean 'blest'"),
        ({"pool": ["min_rtt", "linux_default"]}, "part of Linux"),
        ({"pool": TWO, "interval": 100}, "`interval=` cannot be the int"),
        ({"pool": TWO, "interval": "100"}, "`interval=`.* has no unit"),
        ({"pool": TWO, "interval": "0ms"}, '"1ms" or more'),
        ({"pool": TWO, "intervall": "1s"}, "did you mean 'interval'"),
        ({"pool": TWO, "objective": "latncy"}, "did you mean 'latency'"),
        ({**TAP, "registers": {"R6": (0, 1)}}, "R6, which tap does not leave to the agent\n  fix: use R1"),
        ({**TAP, "scheduler": "tap:R1=5"}, "does not leave to the agent"),
        ({"scheduler": "selective_compensating", "registers": {"R2": (0, 1)}}, "R2 is the workload's `end_register`"),
        ({**TAP, "registers": {"R1": (9, 1)}}, "the range 9 to 1"),
        ({**TAP, "registers": {"R1": (-1, 1)}}, "the range -1 to 1"),
        ({**TAP, "registers": {"R1": (0, 2**32)}}, "from 0 to 2147483647"),
        ({**TAP, "registers": {"R1": (0.5, 1)}}, "`registers=` cannot be"),
    ],
)
def test_bad_arguments(scenario, arguments, message):
    with pytest.raises(InputError, match=message):
        SchedulingEnv(scenario(OBJECTS), **arguments)


@pytest.mark.parametrize(
    ("arguments", "good", "bad"),
    [
        ({"pool": TWO}, np.int64(1), [2, -1, 2**70, 0.5, "min_rtt", None, [0], np.array([0, 1])]),
        (
            TAP,
            np.array([1], np.float32),
            [[1.5], [np.nan], [0, 0], [], 0, [[0]], [[0], 0], ["high"], None, [1j], [10**400]],
        ),
    ],
)
def test_a_bad_action_or_reset_leaves_the_episode_as_it_was(scenario, arguments, good, bad):
    env = SchedulingEnv(scenario(), interval="1s", **arguments)
    expected = play(env, lambda _: good)[2]
    env.reset(seed=3)
    env.step(good)
    for action in bad:
        with pytest.raises(InputError, match="the action"):
            env.step(action)
    for keywords, message in [
        ({"seed": -1}, "`seed=` is -1"),
        ({"seed": 2**32}, "from 0 to 4294967295"),
        ({"seed": "1"}, "`seed=` cannot be the str"),
        ({"options": {"scenaro": "x"}}, "no key 'scenaro'"),
        ({"options": {"scenario": "x"}}, "no scenario 'x'"),
    ]:
        with pytest.raises(InputError, match=message):
            env.reset(**keywords)
    assert measured(env.step(good)[4]["result"]) == expected


def test_no_step_outside_an_episode(scenario):
    env = SchedulingEnv(scenario(), pool=TWO, interval="2s")
    for _ in range(2):
        with pytest.raises(InputError, match=r"call reset\(\)"):
            env.step(0)
        play(env, lambda _: 0)


def test_without_gymnasium_only_the_environment_fails():
    script = """
import sys
sys.modules["gymnasium"] = None
import neatmp
try:
    import neatmp._gym
except neatmp._errors.Error as error:
    print(error)
"""
    assert "pip install 'neatmp[gym]'" in subprocess.check_output([sys.executable, "-c", script], text=True)


def test_the_examples_in_the_docs_print_what_they_say(capsys):
    page = (ROOT / "docs/gymnasium.md").read_text()
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert capsys.readouterr().out == "".join(re.findall(r"```text\n(.*?)```", page, re.DOTALL))
