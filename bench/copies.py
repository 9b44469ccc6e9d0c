"""A copying scheduler's CPU time for each packet in `fast`, with 40,000 packets in flight against 400."""

import argparse
from pathlib import Path

from common import SCENARIOS, Figures, print_figures, run_script

import neatmp

PACKETS_PER_MS = 400
PACKET_BYTES = 1400
IN_FLIGHT = (400, 40_000)
DURATION_MS = 10_000
NEWEST = str(SCENARIOS / "repeat_newest.progmp")
ROUNDS = 3  # the quickest counts


def stream(in_flight: int) -> neatmp.Scenario:
    """Only the round trip differs. Each path has room for twice the stream, so every packet can be copied."""
    delay = f"{in_flight / PACKETS_PER_MS / 2}ms"
    return neatmp.Scenario(
        duration=f"{DURATION_MS}ms",
        congestion_control="reno",
        send_buffer="256MiB",
        receive_buffer="256MiB",
        paths=[neatmp.Path(name, rate="10Gbit", delay=delay, queue=100_000) for name in ("first", "second")],
        workload=neatmp.Objects(size=f"{PACKETS_PER_MS * PACKET_BYTES // 10}B", interval="0.1ms"),
    )


def cost(scheduler: str = "redundant_if_q_empty") -> Figures:
    """Packets are those that the paths carried, copies included. The two sizes take turns."""
    rounds = [[neatmp.simulate(stream(n), scheduler, seeds=1, jobs=1)[0] for n in IN_FLIGHT] for _ in range(ROUNDS)]
    few, many = (1e9 * min(run.cpu_seconds / run.packets for run in runs) for runs in zip(*rounds, strict=True))
    sent = " / ".join(f"{run.packets / (PACKETS_PER_MS * DURATION_MS):.2f}" for run in reversed(rounds[0]))
    figure = f"{many / few:.2f}x ({many:.0f} / {few:.0f} ns; {sent} sent for each written)"
    yield f"40,000 in flight / 400, {Path(scheduler).stem}", figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schedulers", nargs="+", default=["redundant_if_q_empty", "redundant", NEWEST, "min_rtt"])
    for scheduler in parser.parse_args().schedulers:
        print_figures(cost(scheduler))


if __name__ == "__main__":
    run_script(main)
