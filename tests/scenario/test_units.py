import pytest

from neatmp._scenario.units import parse_rate_bps, parse_share, parse_size_bytes, parse_time_ns
from neatmp._toml import BadValue


@pytest.mark.parametrize(
    ("parse", "value", "spellings"),
    [
        (parse_rate_bps, 1e7, "10Mbit|10Mbps|10 Mbit/s|10mbit|10 mbps|10Mb/s|10 Mbits/sec|1e7bps|0.01Gbit|10000 kb/s"),
        (parse_rate_bps, 1e7, "1.25MB/s|1.25MBps|1250 kB/s|1.25 megabytes per second|1250000 B/s| 10 MBIT/S "),
        (parse_rate_bps, 8192, "1KiB/s|8Kibit"),
        (parse_time_ns, 1_500_000, "1.5ms|1500us|1500 \u00b5s|0.0015s|1.5 MS|.0015 seconds"),
        (parse_time_ns, 90 * 10**9, "1.5min|90 sec"),
        (parse_size_bytes, 4 << 20, "4MiB|4096 KiB|4194304B|4194304 bytes"),
        (parse_size_bytes, 64_000, "64kB|64KB|512kbit"),
        (parse_share, 0.0001, "0.01%|0.01 %|1e-2 percent"),
    ],
)
def test_usual_spellings_give_exactly_the_same_value(parse, value, spellings):
    assert {parse(text) for text in spellings.split("|")} == {value}


@pytest.mark.parametrize(
    ("parse", "value", "words"),
    [
        (parse_rate_bps, 10, '"10Mbit/s"'),
        (parse_rate_bps, "10M", "not a unit of rate"),
        (parse_rate_bps, "10MB", "not a unit of rate"),
        (parse_rate_bps, "10 mb/s", "bits or bytes"),
        (parse_rate_bps, "10 MB/S", "bits or bytes"),
        (parse_size_bytes, "4mb", "bits or bytes"),
        (parse_size_bytes, "4Mbps", "not a unit of size"),
        (parse_time_ns, "5", '"5ms"'),
        (parse_time_ns, "5m", "not a unit of time"),
        (parse_time_ns, "-5ms", "negative"),
        (parse_time_ns, "0,5s", "decimal point"),
        (parse_time_ns, True, "not a time"),
        (parse_time_ns, float("nan"), "not a time"),
        (parse_share, 0.01, '"1%"'),
    ],
)
def test_nothing_is_guessed(parse, value, words):
    with pytest.raises(BadValue) as raised:
        parse(value)
    assert words in f"{raised.value.cause} {raised.value.fix}"
