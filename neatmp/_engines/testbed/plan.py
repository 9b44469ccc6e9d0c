"""A setup as the guest takes it: commands and arrays for kernel/testbed/, and a plan for hosts.py."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from neatmp._engines.phases import Phases, link_phases, peak_rates_bps, rate_steps
from neatmp._scenario.setup import DSS_OPTION_BYTES, TCP_HEADER_BYTES, UDP_HEADER_BYTES, CrossSetup, Setup

_LOSS_SCALE = 2**53
_WRITES_AT_A_TIME = 1 << 16
_WRITES_ENDLESS, _WRITES_FROM_HOST = -1, -2  # as in kernel/testbed/traffic.c
_CROSS_UNSENT_PACKETS = 16
_CROSS_BUFFER_BYTES = 256 << 20  # only its congestion window limits a cross flow
_SYN_BYTES = 80
_SYSTEM_MB = 128
_SYSTEM_SPARE_MB = 64
_RATE_STEP_BYTES = 16
_STEPS_IN_A_PHASE = 5  # by size, for both directions


def routes(setup: Setup) -> list[tuple[int, ...]]:
    """The links of each flow: the paths, then the cross flows."""
    return [path.links for path in setup.paths] + [flow.links for flow in setup.cross]


def tcp_cross_flows(setup: Setup) -> list[CrossSetup]:
    return [flow for flow in setup.cross if flow.udp_rate_bps is None]


def tcp_routes(setup: Setup) -> list[tuple[int, ...]]:
    return [path.links for path in setup.paths] + [flow.links for flow in tcp_cross_flows(setup)]


def _peak_bps(setup: Setup, route: tuple[int, ...]) -> float:
    peaks_bps = peak_rates_bps(setup)
    return min(peaks_bps[index] for index in route)


def packets_per_second(setup: Setup) -> float:
    """What the senders send when TCP fills each flow's narrowest link."""
    peaks_bps = peak_rates_bps(setup)
    narrowest = {min(route, key=peaks_bps.__getitem__) for route in tcp_routes(setup)}
    tcp_bps = sum(peaks_bps[index] for index in narrowest)
    udp_bps = sum(flow.udp_rate_bps or 0 for flow in setup.cross)
    return (tcp_bps / (setup.mss + TCP_HEADER_BYTES + DSS_OPTION_BYTES) + udp_bps / (setup.mss + UDP_HEADER_BYTES)) / 8


def memory_mb(setup: Setup) -> int:
    """Room for every buffer and queue to fill. A packet takes about a kilobyte more than its bytes."""
    packet_bytes = setup.mss + 1024
    buffer_bytes = (setup.send_buffer_bytes + setup.receive_buffer_bytes) * len(setup.paths)
    in_transit_bytes = sum(_peak_bps(setup, route) * round_trip_ns(setup, route) / 8e9 for route in routes(setup))
    packets = (buffer_bytes + 4 * in_transit_bytes) / setup.mss + 2 * sum(link.queue_packets for link in setup.links)

    # Most scenarios' share of these fits in what the system leaves of its memory.
    steps = sum(len(ends_ns) for index in range(len(setup.links)) for ends_ns, _ in rate_steps(setup, index))
    further_packets = max(_most_in_transit_bytes(setup) - 4 * in_transit_bytes, 0) / setup.mss
    steps += _STEPS_IN_A_PHASE * sum(len(variation.starts_ns) for variation in setup.variations)
    further_mb = int(steps * _RATE_STEP_BYTES + further_packets * packet_bytes) // 2**20
    return _SYSTEM_MB + max(further_mb - _SYSTEM_SPARE_MB, 0) + int(packets * packet_bytes) // 2**20


def _most_in_transit_bytes(setup: Setup) -> float:
    """With every link at its longest delay. UDP fills the links before its narrowest one too."""
    longest_s = [
        int((phases["delay_ns"] + phases["jitter_ns"] + phases["return_delay_ns"]).max()) / 1e9
        for phases in link_phases(setup)
    ]
    udp_rates_bps = [None] * len(setup.paths) + [flow.udp_rate_bps for flow in setup.cross]
    return sum(
        (min(udp_bps, _peak_bps(setup, route[:1])) if udp_bps else 4 * _peak_bps(setup, route))
        * sum(longest_s[index] for index in route)
        / 8
        for route, udp_bps in zip(routes(setup), udp_rates_bps, strict=True)
    )


def time_limit_s(setup: Setup) -> float:
    """Far more of the host's time than a run takes, even on a crowded machine."""
    total_bps = sum(_peak_bps(setup, route) for route in routes(setup))
    total_bps += sum(flow.udp_rate_bps or 0 for flow in setup.cross)
    packets = total_bps / 8 / setup.mss * setup.duration_ns / 1e9
    return 300 + setup.duration_ns / 1e9 + packets * 0.002


def write_testbed(setup: Setup, folder: Path, *, tagged: bool, caps_windows: bool) -> None:
    """The commands, and the files that they read. Those are rows of 64-bit integers, as the testbed's structs are."""
    lines = [f"spool {folder}", f"experiment {setup.seed} {setup.duration_ns}"]
    with (folder / "links").open("wb") as file:
        lines += _write_links(setup, file)
    for number, route in enumerate(routes(setup)):
        window_bytes = setup.receive_buffer_bytes if caps_windows and number < len(setup.paths) else _CROSS_BUFFER_BYTES
        lines.append(f"route {window_bytes} {' '.join(map(str, route))}")
    (folder / "testbed").write_text("\n".join(lines) + "\n", encoding="utf-8")
    if writes := setup.writes:
        tags = writes.tags if tagged and writes.tags.any() else np.broadcast_to(-1, writes.tags.shape)
        with (folder / "schedule").open("wb") as file:
            for start in range(0, len(tags), _WRITES_AT_A_TIME):
                part = slice(start, start + _WRITES_AT_A_TIME)
                _write_rows(file, writes.due_ns[part], writes.sizes_bytes[part], tags[part])


def _write_links(setup: Setup, file: BinaryIO) -> Iterator[str]:
    """Yields the commands that read what it writes."""
    phases, count = link_phases(setup), len(setup.links)
    for index, link in enumerate(setup.links):
        steps = sum(_write_rows(file, ends_ns, rates.round()) for ends_ns, rates in rate_steps(setup, index))
        yield f"link {max(round(link.rate_bps), 1)} {link.queue_packets} {steps} {_write_phases(file, phases[index])}"
        if link.aqm or link.queue_bytes or link.reorder:
            sizes = f"{link.queue_bytes} {setup.mss + TCP_HEADER_BYTES + DSS_OPTION_BYTES}"
            yield f"manage {link.aqm} {sizes} {math.ceil(link.reorder * _LOSS_SCALE)} {link.reorder_delay_ns}"
    if phases[count:]:
        yield f"returns {count}"
        for link, back in zip(setup.links, phases[count:], strict=True):
            rate_bps = round(back["rate_bps"][0])
            steps = _write_rows(file, np.array([setup.duration_ns]), np.array([rate_bps]))
            yield f"link {rate_bps} {link.return_queue_packets} {steps} {_write_phases(file, back)}"


def _write_phases(file: BinaryIO, phases: Phases) -> int:
    times_ns = (phases[name] for name in ("end_ns", "delay_ns", "return_delay_ns", "jitter_ns"))
    return _write_rows(file, *times_ns, np.ceil(phases["loss"] * _LOSS_SCALE))


def _write_rows(file: BinaryIO, *columns: NDArray[Any]) -> int:
    file.write(np.stack(columns, axis=1, dtype=np.int64, casting="unsafe").tobytes())
    return len(columns[0])


def round_trip_ns(setup: Setup, route: tuple[int, ...], packet_bytes: int = _SYN_BYTES) -> int:
    """Of a handshake's packets."""
    links = [setup.links[index] for index in route]
    return sum(
        link.delay_ns + link.return_delay_ns + round(packet_bytes * 8e9 / max(link.rate_bps, 1)) for link in links
    )


def longest_round_trip_ns(setup: Setup, packet_bytes: int = _SYN_BYTES) -> int:
    return max(round_trip_ns(setup, route, packet_bytes) for route in routes(setup))


def traffic(setup: Setup, buffer_bytes: int, end_register: int | None) -> dict[str, Any]:
    """What every experiment reads. Each flow's `command` is the testbed's, with {} for the sockets."""
    reacts = setup.workload._reacts
    writes = len(setup.writes.due_ns) if setup.writes else _WRITES_FROM_HOST if reacts else _WRITES_ENDLESS
    return {
        "duration_ns": setup.duration_ns,
        "congestion_control": setup.congestion_control,
        "mtus": [setup.mss + TCP_HEADER_BYTES + DSS_OPTION_BYTES] * len(setup.paths),
        "command": f"workload {{}} {setup.mss} {buffer_bytes} {writes} {-1 if end_register is None else end_register}",
        "cross": [_cross_flow(setup, flow) for flow in setup.cross],
    }


def signal_readings(setup: Setup, source: str, logs: bool = False) -> list[tuple[int, int, int]]:
    """Each with its time and its path's number. Setting them takes virtual time, so there are none if nobody looks."""
    if "SIGNAL" not in source and not (logs and source):
        return []
    signals = [(number, path.signal) for number, path in enumerate(setup.paths, 1) if path.signal]
    return sorted(
        (at_ns, number, int(reading))
        for number, signal in signals
        for at_ns, reading in zip(signal.starts_ns.tolist(), signal.values.tolist(), strict=True)
    )


def _cross_flow(setup: Setup, flow: CrossSetup) -> dict[str, Any]:
    times = f"{setup.mss} {flow.start_ns} {min(flow.stop_ns, setup.duration_ns)}"
    if flow.udp_rate_bps is not None:
        return {"mtu": setup.mss + UDP_HEADER_BYTES, "command": f"udp {{}} {times} {max(round(flow.udp_rate_bps), 1)}"}
    return {
        "mtu": setup.mss + TCP_HEADER_BYTES,
        "command": f"tcp {{}} {times}",
        "congestion_control": flow.congestion_control,
        "buffer_bytes": _CROSS_BUFFER_BYTES,
        "unsent_bytes": _CROSS_UNSENT_PACKETS * setup.mss,
    }
