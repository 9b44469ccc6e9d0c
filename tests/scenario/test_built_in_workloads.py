"""The keys, files, result fields and objectives of the workloads. Their physics is in tests/engines/."""

import csv

import pytest
from support.cli import made_up_result
from support.scenario import make_scenario, one_path

import neatmp
from neatmp import InputError
from neatmp._scenario import read_scenarios
from neatmp.eval import objectives_for, parse_requirement
from neatmp.eval.export import write_results

FILE = 'type = "frames"\ninterval = "1s"\nfile = "sizes.csv"'


def scenario(keys, folder=None):
    """The first of the keys is on line 9."""
    return make_scenario(one_path(below=f"[workload]\n{keys}"), *[folder] * bool(folder))


def page(*objects):
    """The first object is on line 11."""
    lines = "".join(f'{{ name = "{name}", size = "1kB", after = {list(after)} }},\n' for name, *after in objects)
    return f'type = "web_page"\nobjects = [\n{lines}]'


def with_workload(workload, name="net", duration="2s"):
    return neatmp.Scenario(name, duration=duration, paths=[neatmp.Path(rate="2Mbit", delay="5ms")], workload=workload)


@pytest.mark.parametrize(
    ("keys", "line", "words"),
    [
        (page("a", "bad", "cb", "dc"), 12, "in a circle: 'b' after 'd' after 'c' after 'b'"),
        (page("a", "bb"), 12, "in a circle: 'b' after 'b'"),
        (page("a", "bz"), 12, "no object 'z'"),
        (page("a", "b", "a"), 13, "two objects are named 'a'"),
        (page(), 10, "at least 1"),
        ('type = "frames"\ninterval = "1s"', 9, "needs 'size' or 'file'"),
        (f'{FILE}\nsize = "1kB"', 12, "'size' has no effect"),
        (FILE, 11, "there is no file 'sizes.csv'"),
        ('type = "frames"\ninterval = "1s"\nsize = "1kB"\nkey_every = 5', 12, "needs 'key_size'"),
        ('type = "frames"\ninterval = "1s"\nsize = "1kB"\nvariation = "101%"', 12, "0% to 100%"),
        ('type = "dash"\nbuffer = "10s"\nreservoir = "5s"', 10, "17 s or more"),
        ('type = "dash"\nbuffer = "3s"', 10, "4 s or more"),
        ('type = "dash"\nplayer = "mpc"', 10, "not one of buffer, rate"),
        ('type = "dash"\nbitrates = [300]', 10, "has no unit"),
        ('type = "dash"\nsegment = "1us"', 10, "from 1 byte"),
        ('size = "1kB"\ninterval = "1s"', 9, 'type = "objects"'),
        ('size = "1kB"', 9, 'type = "download"'),
    ],
)
def test_bad_keys_are_refused_with_their_line(keys, line, words):
    with pytest.raises(InputError) as raised:
        scenario(keys)
    assert words in str(raised.value)
    assert raised.value.line == line


@pytest.mark.parametrize(
    "text",
    [
        "9000,K__\n700,___\n800,___\n",
        "size,type\r\n9000 I # first\r\n\r\n700;P\r\n800",
        '"type","size",\n"I","9000",\n,,\n"P","700",\n"B","800",\n',
    ],
)
def test_recorded_frames_loop(text, tmp_path):
    (tmp_path / "sizes.csv").write_text(text)
    writes = scenario(FILE, tmp_path).draw(1).writes
    assert (writes.sizes_bytes[:5].tolist(), writes.tags[:5].tolist()) == ([9000, 700, 800, 9000, 700], [1, 0, 0, 1, 0])


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("5\n0.04,900\n", 2),
        ("1,200\n", 1),
        ("5\n\n0\n", 3),
        ("# none\n", None),
        ("size,type\n#DIV/0!,I\n700,P\n", 2),
        ("size (kB)\n9\n", 1),
    ],
)
def test_a_bad_file_of_frames_is_refused_with_its_line(text, line, tmp_path):
    (tmp_path / "sizes.csv").write_text(text)
    with pytest.raises(InputError) as raised:
        scenario(FILE, tmp_path)
    assert (raised.value.file.name, raised.value.line) == ("sizes.csv", line)


def test_a_file_of_frames_is_known_by_its_content(tmp_path):
    for name, size in (("a", 500), ("b", 500), ("c", 600)):
        (tmp_path / f"{name}.csv").write_text(f"{size}\n")
    text = one_path(top='foreach = "{id}.csv"', below=f"[workload]\n{FILE.replace('sizes', '{id}')}")
    (tmp_path / "all.toml").write_text(text)
    a, b, c = read_scenarios(tmp_path / "all.toml")
    assert a.digest == b.digest != c.digest
    assert neatmp.Frames(interval="1s", file=tmp_path / "c.csv").writes(1, 1400, None).sizes_bytes == [600]


def test_frame_sizes_vary_uniformly():
    sizes = scenario('type = "frames"\ninterval = "1ms"\nsize = "1kB"\nvariation = "20%"').draw(1).writes.sizes_bytes
    assert (sizes.min(), sizes.max()) == (800, 1200)
    assert sizes.std() == pytest.approx(400 / 12**0.5, rel=0.03)


def test_python_files_and_sweeps_agree():
    swept = scenario('type = "dash"').with_settings({"workload.player": "rate", "workload.bitrates": '["1Mbit"]'})
    paths = [neatmp.Path("wifi", rate="10Mbit", delay="5ms")]
    built = neatmp.Scenario(duration="10s", paths=paths, workload=neatmp.Dash(player="rate", bitrates=["1000kbit"]))
    assert swept.digest == built.digest != scenario('type = "dash"').digest


def test_each_workload_has_its_default_objective():
    workloads = [
        neatmp.Objects(size="1kB", interval="1s", deadline="1s"),
        neatmp.RandomObjects(size="1kB", interval="1s"),
        neatmp.Frames(size="1kB", interval="1s"),
        neatmp.Download(size="1kB"),
        neatmp.Dash(),
    ]
    objectives = objectives_for(list(map(with_workload, workloads)))
    assert [each.name for each in objectives] == ["thesis", "latency", "on_time", "completion", "qoe"]


@pytest.mark.parametrize(
    ("goal", "words"),
    [
        ({"objective": "qoe"}, 'type "dash"'),
        ({"objective": "on_time"}, "no deadline"),
        ({"require": "completion_ms<=2s"}, '"download" or "webpage"'),
    ],
)
def test_a_goal_on_a_field_that_the_workload_lacks_is_refused(goal, words):
    with pytest.raises(InputError, match=words):
        neatmp.compare(with_workload(neatmp.Bulk()), ["min_rtt"], **goal)


def test_a_download_that_cannot_finish_is_warned_of():
    path = neatmp.Path(rate="2Mbit", delay="5ms")
    fits, too_large = (
        neatmp.Scenario(duration="2s", paths=[path], workload=neatmp.Download(size=size)) for size in ("400kB", "1MB")
    )
    assert fits.warnings == ()
    assert "takes all paths together 4 s, and the run ends at 2 s" in too_large.warnings[0]


def test_a_count_and_its_interval_are_never_negative():
    runs = [made_up_result(own={"late_frames": count}) for count in (0, 0, 9)]
    assert parse_requirement("late_frames<=5").assess(runs).interval.low == 0
    with pytest.raises(InputError, match="cannot reach"):
        parse_requirement("stalls<=-1")


def test_a_bound_on_qoe_may_be_negative():
    assert parse_requirement("qoe>=-2").shortfall(-3) == 0.5


def test_own_fields_reach_every_output_and_are_absent_elsewhere(tmp_path):
    both = [with_workload(neatmp.Bulk(), "bulk"), with_workload(neatmp.Download(size="14kB"), "file")]
    runs = neatmp.simulate(both, "min_rtt", jobs=1)
    assert ["completion_ms" in run for run in runs.to_json()["runs"]] == [False, True]
    assert runs.to_frame().completion_ms[1] == runs[1].completion_ms == pytest.approx(5 + 14_760 * 8 / 2000)
    assert str(runs).count("completion_ms") == 1
    compared = neatmp.compare(both, ["min_rtt"], seeds=2, alone=False, jobs=1)
    assert "completion_ms" in str(compared)
    write_results(compared._comparison, tmp_path)
    for name in ("runs", "summary"):
        rows = list(csv.DictReader((tmp_path / f"{name}.csv").read_text().splitlines()))
        assert (rows[0]["finished_share"], rows[-1]["finished_share"]) == ("", "1.0")
    [overall] = csv.DictReader((tmp_path / "overall.csv").read_text().splitlines())
    assert float(overall["completion_ms"]) == pytest.approx(runs[1].completion_ms)


class Calls(neatmp.Workload):
    fields = ("calls",)

    def requests(self, duration_ns, mss, rng):
        while True:
            yield neatmp.WriteSchedule([0], 2424)  # 10.3 ms to send, and 10 ms for the round trip

    def measure(self, run):
        return {"calls": len(run.delivered_ns)}


def test_a_users_own_field_can_be_required_and_scored():
    scored = neatmp.compare(
        with_workload(Calls()), ["min_rtt"], objective=lambda run: run.calls, require="calls>=99", seeds=2, jobs=1
    )
    row = scored.to_json()["summary"]["scenarios"][0]
    assert (row["calls"], row["score"], row["requirements"][0]["met"]) == (98, 98, False)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"measure": lambda self, run: {}}, "a finite number for each of calls"),
        ({"measure": lambda self, run: {"calls": float("nan")}}, "a finite number"),
        ({"fields": ("seed",)}, "fields cannot be"),
        ({"requests": lambda self, *_: iter([5])}, "yielded int"),
        ({"requests": lambda self, *_: iter([])}, "asks for nothing"),
    ],
)
def test_bad_code_in_a_workload_is_refused(body, words):
    with pytest.raises(InputError, match=words):
        neatmp.simulate(with_workload(type("Mine", (Calls,), body)()), "min_rtt", jobs=1)


@pytest.mark.parametrize("workload", [neatmp.Dash(segment="300ms"), neatmp.Download(size="100kB")], ids=repr)
def test_an_agent_is_rewarded_for_a_workloads_own_fields(workload):
    """Each step's total is the score of a run that ends there, times its share of the whole."""
    env = neatmp.SchedulingEnv(with_workload(workload), pool=["min_rtt", "redundant"], interval="1s")
    env.reset(seed=1)
    first, second = (env.step(0)[1] for _ in range(2))
    for duration, earned in (("1s", 2 * first), ("2s", first + second)):
        scored = neatmp.compare(with_workload(workload, duration=duration), ["min_rtt"], seeds=1, alone=False, jobs=1)
        assert earned == pytest.approx(scored.to_json()["runs"][0]["score"])
