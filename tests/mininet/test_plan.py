"""What the mininet engine does on the host: its refusals, and the timelines that it hands to the guest."""

from dataclasses import replace

import numpy as np
import pytest
from support.scenario import make_setup

from neatmp._engines.catalog.mininet import ENGINE as mininet
from neatmp._engines.phases import FOREVER_NS
from neatmp._engines.testbed import plan
from neatmp._errors import InputError
from neatmp._scenario.setup import LinkChange, Trace

ONE_PATH = 'duration = "1s"\n[[path]]\nname = "a"\nrate = "10Mbit"\ndelay = "10ms"\n'


@pytest.mark.parametrize("name", ["wvegas", "cmpbbr"])
def test_a_congestion_control_that_linux_lacks_is_refused_by_name(name):
    with pytest.raises(InputError, match=f"'{name}'.*\n.*reno, cubic, bbr, lia, olia, balia"):
        mininet.simulate(make_setup(f'congestion_control = "{name}"\n{ONE_PATH}'), "", None)


def test_a_cross_flows_congestion_control_is_checked_too():
    setup = make_setup(f'{ONE_PATH}[[cross]]\nlinks = ["a"]')
    mininet.check(setup)
    with pytest.raises(InputError, match="'wvegas'"):
        mininet.check(replace(setup, cross=(replace(setup.cross[0], congestion_control="wvegas"),)))


def test_a_buffer_larger_than_the_guest_is_refused():
    with pytest.raises(InputError, match="at most 134,217,728 bytes of send_buffer"):
        mininet.check(replace(make_setup(ONE_PATH), send_buffer_bytes=200 << 20))


def links(count, rate, delay):
    return "".join(f'[link.l{number}]\nrate = "{rate}"\ndelay = "{delay}"\n' for number in range(count))


def flow(table, *numbers, more=""):
    return f"[[{table}]]\nlinks = {[f'l{number}' for number in numbers]}\n{more}\n"


@pytest.mark.parametrize(
    ("within", "beyond", "refusal"),
    [
        (flow("path", 0) + flow("path", 1) + 5 * flow("cross", 0), flow("path", 2), "packets a second, not 2,540,650"),
        (flow("path", 0), flow("cross", 0, more='type = "udp"\nrate = "11.424Gbit"'), "a second, not 1,846,883"),
    ],
)
def test_more_packets_than_the_guests_clock_allows_are_refused(within, beyond, refusal):
    def setup(flows):
        return make_setup(f'duration = "0.1s"\n{flows}{links(3, "10Gbit", "1ms")}')

    mininet.check(setup(within))
    with pytest.raises(InputError, match=refusal):
        mininet.check(setup(within + beyond))


def test_a_round_trip_that_outlasts_linuxs_handshake_is_refused():
    far = links(4, "1Gbit", "10s")
    mininet.check(make_setup(ONE_PATH + flow("path", 0, 1) + flow("cross", 2, 3) + far))
    with pytest.raises(InputError, match="at most 60,000 ms of round trip, not 80,000"):
        mininet.check(make_setup(ONE_PATH + flow("cross", 0, 1, 2, 3) + far))
    with pytest.raises(InputError, match="at most 3,000 ms of round trip on the first path, not 4,000"):
        mininet.check(make_setup(ONE_PATH.replace("10ms", "2s")))


def arrays(setup, folder):
    """The rate steps and the phases of the only link, as the guest reads them."""
    plan.write_testbed(setup, folder, tagged=True, caps_windows=True)
    [command] = [line for line in (folder / "testbed").read_text().splitlines() if line.startswith("link")]
    steps, phases = map(int, command.split()[3:])
    numbers = np.fromfile(folder / "links", np.int64)
    tables = numbers[: 2 * steps].reshape(steps, 2), numbers[2 * steps :].reshape(phases, 5)
    return [list(map(tuple, table.tolist())) for table in tables]


def test_a_trace_starts_at_its_offset_loops_and_ends_at_a_new_rate(tmp_path):
    setup = make_setup(ONE_PATH)
    trace = Trace(np.array([0, 30, 70]), np.array([5.0, 0.0, 9.0]), period_ns=100)
    setup = replace(
        setup,
        duration_ns=300,
        trace_start_ns=240,
        links=(replace(setup.links[0], trace=trace),),
        link_changes=(LinkChange(50, 0, loss=0.5), LinkChange(110, 0, rate_bps=7), LinkChange(400, 0, rate_bps=1)),
    )
    assert arrays(setup, tmp_path)[0] == [(30, 0), (60, 9), (90, 5), (110, 0), (300, 7)]


def test_a_change_keeps_the_settings_that_it_does_not_name(tmp_path):
    changes = (LinkChange(5, 0, delay_ns=3), LinkChange(9, 0, loss=1.0))
    setup = replace(make_setup(ONE_PATH + 'loss = "25%"'), duration_ns=20, link_changes=changes)
    ten_ms = 10_000_000
    assert arrays(setup, tmp_path)[1] == [
        (0, ten_ms, ten_ms, 0, 0),
        (5, ten_ms, ten_ms, 0, 2**51),
        (9, 3, ten_ms, 0, 2**51),
        (FOREVER_NS, 3, ten_ms, 0, 2**53),
    ]
