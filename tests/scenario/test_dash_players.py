"""The players' rules, on deliveries whose outcome was worked out on paper."""

import math

import numpy as np
import pytest

from neatmp import Dash, Deliveries

SECOND = 10**9
LADDER = [f"{mbps}Mbit" for mbps in range(1, 11)]


def play(throughputs_mbps, **keys):
    """When each request leaves in s, and its bitrate in Mbit/s, if the segments arrive at these rates."""
    player = Dash(**{"bitrates": LADDER} | keys)
    requests = player.requests(1000 * SECOND, 1400, None)
    asked = [next(requests)]
    for mbps in throughputs_mbps:
        asked.append(requests.send(int(asked[-1].due_ns[0]) + round(asked[-1].sizes_bytes[0] * 8e3 / mbps)))
    return [each.due_ns[0] / SECOND for each in asked], [each.sizes_bytes[0] * 8e3 / player.segment for each in asked]


def test_dashjs_takes_nine_tenths_of_the_mean_of_four():
    # Once the buffer has filled, the means are 10.5, 8.375, 6.25, 4.125 and 2.
    assert play([10.5] * 200 + [2] * 4, player="dashjs")[1][-5:] == [9, 7, 5, 3, 1]


def test_shaka_follows_its_quick_average_down_and_its_slow_one_up():
    # 10 s at 2, then 2 s at 10: the slow average gives the second a weight of (1 - 2^-0.4) / (1 - 2^-2.4) = 0.299,
    # and so is 4.39. The quick one is 6.06.
    assert play([2, 10], player="shaka", bitrates=LADDER[1:], segment="10s", buffer="1s")[1] == [2, 2, 4]
    # 2 s at 10, then 28.6 s at 3.15: the quick average is 3.150 and the slow one 3.182. Only the latter affords 3.
    assert play([10, 3.15], player="shaka", bitrates=LADDER[1:], segment="10s", buffer="1s")[1] == [2, 9, 2]


def test_shaka_keeps_a_choice_for_eight_seconds():
    times_s, bitrates = play([4.5] + [20] * 15, player="shaka", segment="1s", buffer="1s")
    changed = next(index for index, mbps in enumerate(bitrates) if mbps > 4)
    assert set(bitrates[1:changed]) == {4}
    assert times_s[changed - 1] < times_s[1] + 8 <= times_s[changed]


def test_bola_rises_at_the_buffer_levels_of_its_closed_form():
    """With sizes that double, bitrate m gives way to the next at V (5 + (m - 1) ln 2), counting from 0."""
    v_s = 30 / (5 + math.log(8))
    levels_s = [v_s * (5 + (m - 1) * math.log(2)) for m in range(3)]  # 18.25, 21.19 and 24.13
    _, bitrates = play([1e5] * 30, player="bola", bitrates=["1Mbit", "2Mbit", "4Mbit", "8Mbit"], segment="1s")
    assert [bitrates.index(mbps) for mbps in (2, 4, 8)] == list(map(math.ceil, levels_s))


def test_bola_does_not_rise_above_its_throughput():
    assert max(play([3.5] * 60, player="bola", segment="1s", buffer="10s")[1]) == 3


@pytest.mark.parametrize("player", ["bola", "dashjs"])
def test_no_segment_is_asked_for_that_would_be_late(player):
    # 5 s of buffer at 8.5 Mbit/s fetch 10 s of 4.25.
    assert play([8.5, 8.5], player=player, segment="10s", buffer="5s")[1] == [1, 4, 4]


@pytest.mark.parametrize(
    ("player", "held_s"), [("rate", 8), ("buffer", 8), ("dashjs", 12), ("shaka", 12), ("bola", 12)]
)
def test_a_full_player_asks_when_it_has_room_or_is_at_its_target(player, held_s):
    times_s, _ = play([1e5] * 10, player=player, segment="4s", buffer="12s")
    assert times_s[10] == pytest.approx(10 * 4 - held_s, abs=0.01)


def test_the_default_reservoir_and_cushion_shrink_to_fit():
    throughputs = [1e5] * 12
    fitted = play(throughputs, segment="1s", buffer="7s")
    assert fitted == play(throughputs, segment="1s", buffer="7s", reservoir="2s", cushion="4s")
    assert fitted[1][:7] == [1, 1, 1, 3, 5, 7, 9]


@pytest.mark.parametrize(("delivered_s", "mos"), [([1, 2], 5), ([1, 34], 4.042), ([], 1.535)])
def test_the_stalling_score(delivered_s, mos):
    """One stall of 3 s in a minute gives 1.5 + 3.5 exp(-0.64 / 2), and one of 60 s has 9.19 in place of 0.64."""
    delivered_ns = np.array(delivered_s, dtype=np.int64) * SECOND
    run = Deliveries(np.zeros(2), np.full(2, 10**6), delivered_ns, 0, 60 * SECOND)
    found = Dash(player="bola", segment="30s").measure(run)["stall_mos"]
    assert found == pytest.approx(mos, abs=0.002)
