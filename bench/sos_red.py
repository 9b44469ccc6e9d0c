"""SOS-RED against SOS on the set-up of Fahmi's figures 4.10 and 4.11: two paths with Gamma-distributed gaps.

Times are a tenth of the thesis's, which keeps TCP's timeout out of it. The paths are so short that no window binds.
"""

import argparse

import numpy as np
from common import print_table, run_script

import neatmp

PACKET_BYTES, WIRE_BITS = 1400, 8 * 1476
MEANS_MS = (1.0, 1.2)
DEVIATIONS_MS = [(0.1, 0.5), (0.1, 2), (0.1, 5), (0.5, 0.1), (2, 0.1), (5, 0.1)]
OBJECTS = {1: 2000, 10: 2000, 100: 500, 1000: 100}  # by their packets
SHORTEST_GAP_MS = 0.001
PAUSE_MS = 150


def gaps_ms(chance: np.random.Generator, mean: float, deviation: float, shape: int | tuple[int, int]) -> np.ndarray:
    return np.maximum(chance.gamma((mean / deviation) ** 2, deviation**2 / mean, shape), SHORTEST_GAP_MS).round(3)


def link(gaps: np.ndarray, interval_ms: int) -> neatmp.Path:
    """Each step of the trace carries one packet. The gaps begin anew with each object, which has a row of them."""
    offsets_ms = np.cumsum(np.pad(gaps, ((0, 0), (1, 0))), axis=1)
    starts_ms = offsets_ms + interval_ms * np.arange(len(gaps))[:, None]
    rates_bps = WIRE_BITS * 1000 / np.pad(gaps, ((0, 0), (0, 1)), constant_values=np.mean(MEANS_MS))
    within = offsets_ms < interval_ms - SHORTEST_GAP_MS  # the next object cuts the rest short
    trace = starts_ms[within] / 1000, rates_bps[within]
    return neatmp.Path(trace=trace, trace_unit="bit/s", delay="5us", queue=5000)


def scenario(packets: int, deviations_ms: tuple[float, float], tells: bool) -> neatmp.Scenario:
    chance, interval_ms = np.random.default_rng(packets), PAUSE_MS + 2 * packets
    paths, told = [], []
    for mean, deviation in zip(MEANS_MS, deviations_ms, strict=True):
        paths.append(link(gaps_ms(chance, mean, deviation, (OBJECTS[packets], packets + 2)), interval_ms))
        sample = gaps_ms(chance, mean, deviation, 5000)
        told += [round(1000 * mean), round(1000 * (np.quantile(sample, 0.95) - sample.min()))]
    registers = dict(zip(("R3", "R4", "R5", "R6"), told, strict=True)) if tells else {}
    objects = neatmp.Objects(
        size=f"{packets * PACKET_BYTES}B", interval=f"{interval_ms}ms", coded=True, registers=registers
    )
    return neatmp.Scenario(duration=f"{OBJECTS[packets] * interval_ms}ms", paths=paths, workload=objects)


def cell(network: neatmp.Scenario, share: int, engine: str) -> str:
    """As in the thesis, an improvement is SOS's delay over SOS-RED's, less 1."""
    both = [
        neatmp.simulate(network, f"sos_red:R1={percent}", engine=engine, seeds=1, jobs=1, samples=True)
        for percent in (100, share)
    ]
    [sos], [red] = both
    mean = np.divide(*(runs.to_frame("samples").latency_ms.mean() for runs in both))
    sent = [sum(path.bytes_sent for path in run.paths) for run in (sos, red)]
    return f"{mean - 1:+.0%} / {sos.latency_p95_ms / red.latency_p95_ms - 1:+.0%} / {sent[1] / sent[0] - 1:.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engine", choices=("fast", "ns3"), default="fast")
    parser.add_argument("--share", type=int, default=0, help="the thesis's gamma, in percent")
    parser.add_argument("--estimate", action="store_true", help="do not tell the scheduler the paths' statistics")
    parser.add_argument("--packets", type=int, nargs="+", choices=list(OBJECTS), default=list(OBJECTS))
    options = parser.parse_args()
    print("Each cell: the improvement of the mean / of the p95 / the spare packets")
    print_table(
        ["deviations, ms", *(f"{packets} packets" for packets in options.packets)],
        (
            [", ".join(f"{10 * each:g}" for each in deviations)]
            + [
                cell(scenario(n, deviations, not options.estimate), options.share, options.engine)
                for n in options.packets
            ]
            for deviations in DEVIATIONS_MS
        ),
    )


if __name__ == "__main__":
    run_script(main)
