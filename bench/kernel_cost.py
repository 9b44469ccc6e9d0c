"""CPU time per packet in the guest kernel, in real time, beside Linux's own scheduler.

    python bench/kernel_cost.py --schedulers min_rtt meta2

Unmodified iperf3 sends over two shaped paths. The time is the host's, for the whole guest: sender, links and receiver.
A boot that sends almost nothing is subtracted. The schedulers take turns, so that a change in load hits all alike.
"""

import argparse
import statistics
from dataclasses import dataclass

from neatmp._kernel import guest
from neatmp._program import load_scheduler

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


@dataclass(frozen=True)
class Case:
    label: str
    source: str = ""
    name: str = ""
    offload: bool = False


def transfer(case: Case, rate: str, amount: str) -> tuple[float, list[float]]:
    """The guest's CPU seconds, and the full-sized packets that each path carried."""
    segments = str(OFFLOAD_SEGMENTS if case.offload else 1)
    with guest.scratch() as folder:
        (folder / "program").write_text(case.source)
        done = guest.run(["sh", "-c", TRANSFER, "sh", rate, amount, segments, case.name], cwd=folder, real_time=True)
    if done.status:
        raise SystemExit(f"{case.label} failed:\n{done.stderr}")
    return done.cpu_seconds, [int(line) / PACKET_BYTES for line in done.stdout.split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--schedulers", nargs="+", default=["min_rtt"])
    parser.add_argument("--megabytes", type=int, default=200, help="for each transfer")
    parser.add_argument("--rate", default="100mbit", help="of each path")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    programs = map(load_scheduler, options.schedulers)
    cases = [Case("linux_default"), Case("linux_default with GSO", offload=True)]
    cases += [Case(program.label, program.source, program.name) for program in programs if not program.is_stock]
    costs_us: dict[Case, list[float]] = {case: [] for case in cases}
    second_path_shares: dict[Case, list[float]] = {case: [] for case in cases}
    for _ in range(options.rounds):
        overhead_s, _packets = transfer(cases[0], options.rate, "1K")
        for case in cases:
            seconds, packets = transfer(case, options.rate, f"{options.megabytes}M")
            costs_us[case].append((seconds - overhead_s) / sum(packets) * 1e6)
            second_path_shares[case].append(packets[1] / sum(packets))

    stock_us = statistics.median(costs_us[cases[0]])
    print("| Scheduler | CPU µs per packet, median (range) | Against `linux_default` | Share on path 2 |")
    print("|---|---|---|---|")
    for case, values in costs_us.items():
        median_us = statistics.median(values)
        print(
            f"| {case.label} | {median_us:.1f} ({min(values):.1f}-{max(values):.1f}) | {median_us / stock_us:.2f} "
            f"| {statistics.mean(second_path_shares[case]):.0%} |"
        )


if __name__ == "__main__":
    main()
