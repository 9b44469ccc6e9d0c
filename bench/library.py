"""The figures of docs/schedulers.md: each published scheduler beside its rivals, in a scenario like its paper's."""

import argparse
from dataclasses import dataclass, field

from common import SCENARIOS, print_table, run_script

import neatmp


@dataclass(frozen=True)
class Experiment:
    scenario: str
    schedulers: str
    overrides: dict[str, str] = field(default_factory=dict)


WAITING = "min_rtt ecf blest sos sos_approximate sttf single_path min_rtt_portable"
REDUNDANT = "min_rtt redundant opportunistic_redundant redundant_if_q_empty"
PREFERENCE = "min_rtt_backup backup_controlled:R1=1 rtt_preference rtt_preference_advanced"
SOS = "min_rtt sos sos_approximate"
DIMOPOULOS = "min_rtt ecf blest llhd llhd:R1=1 round_robin round_robin_strict min_rtt_portable"
EXPERIMENTS = (
    Experiment("small_buffers", WAITING),
    Experiment("small_buffers", WAITING, {"send_buffer": "4MiB"}),
    Experiment("wifi_lte", WAITING),
    Experiment("satellite", "min_rtt ecf sos selective_compensating"),
    Experiment("short_flows", "min_rtt ecf sos sttf selective_compensating boost"),
    *(Experiment(f"paths_{name}", DIMOPOULOS) for name in ("equal", "mild", "intense", "very_intense", "mixed")),
    Experiment("paths_very_intense", DIMOPOULOS, {"receive_buffer": "256KiB"}),
    Experiment("lossy_objects", REDUNDANT),
    Experiment("equal", f"{REDUNDANT} active_probing"),
    Experiment("falling_rtt", "min_rtt active_probing redundant"),
    Experiment("rising_rtt", PREFERENCE),
    Experiment("rising_rtt", PREFERENCE, {"lte.delay": "75ms"}),
    Experiment("video", "min_rtt_backup backup_controlled:R1=1 tap:R1=4000 tap:R1=4400"),
    Experiment("video", "min_rtt_backup backup_controlled:R1=1 tap:R1=1000", {"workload.rate": "1MB/s"}),
    Experiment("metered", "min_rtt_backup backup_controlled:R1=1 rtt_preference tap"),
    Experiment("asymmetric", "min_rtt one_way_delay redundant"),
    Experiment("web_page", "backup_controlled:R1=1 http2_aware"),
    *(Experiment("fluctuating", SOS, {"wifi.jitter": jitter}) for jitter in ("0ms", "10ms", "50ms", "100ms")),
)


def report(experiment: Experiment, **settings) -> None:
    file = SCENARIOS / "library" / f"{experiment.scenario}.toml"
    [scenario] = neatmp.load_scenarios(file if file.exists() else experiment.scenario)
    schedulers = experiment.schedulers.split()
    comparison = neatmp.compare(scenario.with_settings(experiment.overrides), schedulers, alone=False, **settings)
    carried_mbps = comparison.to_frame("paths").groupby("scheduler").goodput_mbps.sum() / settings["seeds"]
    rows = []
    for row in comparison.to_frame().itertuples():
        figures = f"{row.goodput_mbps:.1f} {row.latency_p50_ms:.0f} {row.latency_p95_ms:.0f} {row.cost:.2f}"
        rows.append([row.scheduler, *figures.split(), f"{carried_mbps[row.scheduler] / row.goodput_mbps:.2f}"])
    print(experiment.scenario, *(f"{key}={value}" for key, value in experiment.overrides.items()))
    print(*comparison.warnings, sep="\n")
    print_table(["scheduler", "Mbit/s", "p50 ms", "p95 ms", "cost", "carried / delivered"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", default="fast")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1, help="the first seed")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--scenarios", nargs="+", choices=sorted({each.scenario for each in EXPERIMENTS}))
    options = parser.parse_args()
    for experiment in EXPERIMENTS:
        if not options.scenarios or experiment.scenario in options.scenarios:
            report(experiment, engine=options.engine, seeds=options.seeds, seed=options.seed, jobs=options.jobs)


if __name__ == "__main__":
    run_script(main)
