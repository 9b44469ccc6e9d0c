"""`neatmp simulate`."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from support.cli import TWO_PATHS, neatmp, spawn

from neatmp.eval.export import FORMAT_VERSION

FIRST_FORMAT = json.loads((Path(__file__).parents[1] / "fixtures/v1/results.json").read_text())


def simulate(*flags, scheduler="min_rtt"):
    return neatmp("simulate", "net.toml", "--scheduler", scheduler, *flags)


@pytest.mark.parametrize("engine", ["fast", pytest.param("ns3", marks=pytest.mark.ns3)])
def test_json_has_every_field(engine):
    document = simulate("--json", "--seeds", 2, "--seed", 5, "--engine", engine).json
    assert document["version"] == FORMAT_VERSION
    assert [run["seed"] for run in document["runs"]] == [5, 6]
    run, promised = document["runs"][0], FIRST_FORMAT["runs"][0]
    assert run.keys() >= promised.keys() - {"score", "sweep"}
    assert run["paths"][0].keys() >= promised["paths"][0].keys()
    assert (run["scenario"], run["scheduler"], run["engine"]) == ("net.toml", "min_rtt", engine)
    assert 1 < run["goodput_mbps"] < 6


def test_the_table_shows_the_mean():
    mean = np.mean([run["goodput_mbps"] for run in simulate("--json", "--seeds", 3).json["runs"]])
    lines = simulate("--seeds", 3).stdout.splitlines()
    assert ["goodput_mbps", f"{mean:.2f}"] in [line.split()[:2] for line in lines]
    assert max(map(len, lines)) <= 80


def test_a_program_that_never_sends_ends_with_a_warning():
    Path("net.toml").write_text(TWO_PATHS.replace('"1s"', '"3s"'))
    finished = simulate("--json", scheduler="idle.progmp")
    [run] = finished.json["runs"]
    assert run["goodput_mbps"] == 0
    assert run["warnings"][0].startswith("stalled")
    assert "warning: idle.progmp on net.toml: stalled" in finished.stderr


def test_samples_give_the_reported_percentile():
    Path("net.toml").write_text(TWO_PATHS + '[workload]\ntype = "objects"\nsize = "10kB"\ninterval = "100ms"\n')
    runs = simulate("--json", "--seeds", 2, "--samples", "samples.csv").json["runs"]
    rows = list(csv.DictReader(Path("samples.csv").read_text().splitlines()))
    for run in runs:
        own = [row for row in rows if row["seed"] == str(run["seed"])]
        assert [float(row["written_ms"]) for row in own] == list(range(0, 1000, 100))
        assert np.percentile([float(row["latency_ms"]) for row in own], 95) == pytest.approx(run["latency_p95_ms"])


def test_the_log_is_in_order_and_the_same_for_any_jobs():
    flags = ["--seeds", 3, "--log", "log.jsonl"]
    assert simulate(*flags).status == 0
    first = Path("log.jsonl").read_bytes()
    with spawn("simulate", "net.toml", "--scheduler", "min_rtt", *flags, "--jobs", 2, "--json") as process:
        stdout, stderr = process.communicate()
    assert (len(json.loads(stdout)["runs"]), process.returncode) == (3, 0), stderr
    assert Path("log.jsonl").read_bytes() == first
    entries = [json.loads(line) for line in first.splitlines()]
    order = [(entry["seed"], entry["time_ms"]) for entry in entries]
    assert order == sorted(order)
    assert {(entry["scenario"], entry["seed"]) for entry in entries} == {("net.toml", seed) for seed in (1, 2, 3)}
    assert {action["path"] for entry in entries for action in entry["actions"] if "path" in action} == {"wifi", "lte"}


def test_samples_sent_to_a_redirected_stdout_are_not_overwritten_by_the_table():
    command = ["simulate", "net.toml", "--scheduler", "min_rtt", "--samples", "/dev/stdout"]
    with Path("all.txt").open("w") as file, spawn(*command, stdout=file) as process:
        assert process.wait() == 0
    text = Path("all.txt").read_text()
    assert text.startswith("scenario,seed,")
    assert "goodput_mbps" in text


def test_a_link_is_written_through():
    Path("real.csv").write_text("scenario,seed,written_ms,latency_ms,delivered\nstale\n")
    Path("link.csv").symlink_to("real.csv")
    assert simulate("--samples", "link.csv").status == 0
    assert Path("link.csv").is_symlink()
    assert Path("real.csv").read_text().splitlines()[1].startswith("net.toml,1,")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("flag", ["--log", "--samples"])
def test_a_full_disk_is_reported(flag):
    finished = simulate(flag, "/dev/full")
    assert finished.status == 1
    assert "No space left" in finished.stderr
