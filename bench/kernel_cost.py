"""CPU time per packet in the guest kernel, in real time, beside Linux's own scheduler.

    python bench/kernel_cost.py --schedulers min_rtt meta2

Unmodified iperf3 sends over two shaped paths. The time is the host's, for the whole guest: sender, links and receiver.
A boot that sends almost nothing is subtracted. The schedulers take turns, so that a change in load hits all alike.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import psutil
from common import Figures, print_table, run_script

import neatmp

TRANSFER = """
set -e
rate=$1 amount=$2 segments=$3
if [ -s program ]; then
    dd if=program of=/proc/net/mptcp_net/rbs/schedulers bs=256k status=none
    echo "$4" >/proc/net/mptcp_net/rbs/default
    sysctl -qw net.mptcp.scheduler=rbs
fi
ip netns add far
for path in 1 2; do
    ip link add near$path type veth peer name far$path netns far
    ip addr add 10.0.$path.1/24 dev near$path
    ip link set near$path up gso_max_segs "$segments"
    tc qdisc add dev near$path root netem delay 2ms rate "$rate" limit 200
    ip -n far addr add 10.0.$path.2/24 dev far$path
    ip -n far link set far$path up
done
ip mptcp limits set subflows 2 add_addr_accepted 2
ip -n far mptcp endpoint add 10.0.2.2 signal
ip netns exec far mptcpize run iperf3 -4 --server --one-off >/dev/null &
sleep 3
mptcpize run iperf3 --client 10.0.1.2 --congestion reno --bytes "$amount" >/dev/null
cat /sys/class/net/near[12]/statistics/tx_bytes
"""
PACKET_BYTES = 1514
OFFLOAD_SEGMENTS = 44  # 64 KiB
RATE, MEGABYTES, ROUNDS = "100mbit", 200, 3


class Case(NamedTuple):
    scheduler: str
    offload: bool


REFERENCE = Case("linux_default", offload=True)


def transfer(case: Case, rate: str, amount: str) -> tuple[float, list[float]]:
    """The guest's CPU seconds, and the full-sized packets that each path carried."""
    source = neatmp.Scheduler(case.scheduler).source
    name = "".join(re.findall(r"(?m)^\s*SCHEDULER\s+(\w+)\s*;", source))
    command = [sys.executable, "-m", "neatmp", "kernel", "run", "--real-time", "--", "sh", "-c", TRANSFER, "sh"]
    command += [rate, amount, str(OFFLOAD_SEGMENTS if case.offload else 1), name]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "program").write_text(source)
        with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE) as process:
            output = process.stdout.read()
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # so that its times can still be read
            times = process.cpu_times()
    if process.returncode:
        sys.exit(f"{case.scheduler} failed")
    return times.children_user + times.children_system, [int(line) / PACKET_BYTES for line in output.split()]


def measure(cases: Sequence[Case], rate: str, megabytes: int, rounds: int) -> dict[Case, list[tuple[float, float]]]:
    """For each round, the CPU microseconds for each packet, and the second path's share of the packets."""
    results: dict[Case, list[tuple[float, float]]] = {case: [] for case in cases}
    for _ in range(rounds):
        overhead_s, _packets = transfer(REFERENCE, rate, "1K")
        for case in results:
            seconds, packets = transfer(case, rate, f"{megabytes}M")
            results[case].append(((seconds - overhead_s) / sum(packets) * 1e6, packets[1] / sum(packets)))
    return results


def cost() -> Figures:
    results = measure([REFERENCE, Case("min_rtt", offload=True)], RATE, MEGABYTES, ROUNDS)
    stock_us, ours_us = (statistics.median(us for us, _ in rounds) for rounds in results.values())
    figure = f"{ours_us / stock_us:.2f}x ({ours_us:.1f} / {stock_us:.1f} µs)"
    yield "Kernel CPU per packet, min_rtt / linux_default, with offload", figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--schedulers", nargs="+", default=["min_rtt"])
    parser.add_argument("--megabytes", type=int, default=MEGABYTES, help="for each transfer")
    parser.add_argument("--rate", default=RATE, help="of each path")
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    parser.add_argument("--offload", nargs="+", choices=["on", "off"], default=["on", "off"])
    options = parser.parse_args()

    names = [REFERENCE.scheduler, *options.schedulers]
    cases = [REFERENCE, *(Case(name, offload == "on") for offload in options.offload for name in names)]
    results = measure(cases, options.rate, options.megabytes, options.rounds)
    stock_us, rows = statistics.median(us for us, _ in results[REFERENCE]), []
    for case, rounds in results.items():
        costs_us, shares = zip(*rounds, strict=True)
        median_us = statistics.median(costs_us)
        spread = f"{median_us:.1f} ({min(costs_us):.1f}-{max(costs_us):.1f})"
        figures = [spread, f"{median_us / stock_us:.2f}", f"{statistics.mean(shares):.0%}"]
        rows.append([case.scheduler, "on" if case.offload else "off", *figures])
    print_table(["Scheduler", "Offload", "CPU µs per packet, median (range)", "Ratio", "Share on path 2"], rows)


if __name__ == "__main__":
    run_script(main)
