"""The claims of Frömmgen's DASH study, checked on the results of the `neatmp compare` in docs/studies.md.

It simulates nothing. A difference is paired by network, and its 95% interval is across the networks.
"""

import argparse
import re
from pathlib import Path

import pandas
from common import print_table
from scipy.stats import t

FIELDS = ["bitrate_mbps", "stall_mos", "stall_s", "later_mbps"]  # the last is the bitrate after the first segment
DURATION_S, LOWEST_MBPS = 120, 0.243  # as in the scenario
KEYS = ["player", "segment", "buffer"]
ONE = "scheduler == 'min_rtt'"  # the study had one TCP connection, and so no scheduler
DEFAULTS = f"{ONE} and buffer == '12s'"

# What is compared, among which runs, and the two sides.
CONTRASTS = [
    ("variance 5 against 0, 6 s segments", f"{DEFAULTS} and segment == '6s'", "variance == 5", "variance == 0"),
    ("15 s against 6 s segments, 12 s buffer", DEFAULTS, "segment == '15s'", "segment == '6s'"),
    ("20 s against 5 s of buffer", ONE, "buffer == '20s'", "buffer == '5s'"),
    ("20 s against 12 s of buffer", ONE, "buffer == '20s'", "buffer == '12s'"),
    ("15 s against 1 s segments", ONE, "segment == '15s'", "segment == '1s'"),
    ("6 s against 1 s segments", ONE, "segment == '6s'", "segment == '1s'"),
    ("5 s of buffer and long segments against the rest", ONE, "is_tight", "not is_tight"),
    ("bola against dashjs", ONE, "player == 'bola'", "player == 'dashjs'"),
    ("shaka against dashjs", ONE, "player == 'shaka'", "player == 'dashjs'"),
    ("ecf against min_rtt", "stall_s >= 0", "scheduler == 'ecf'", ONE),
    ("redundant against min_rtt", "stall_s >= 0", "scheduler == 'redundant'", ONE),
]


def read(folder: Path) -> pandas.DataFrame:
    cells = pandas.read_csv(folder / "runs.csv").rename(columns=lambda name: name.removeprefix("sweep.workload."))
    cells[["mean", "variance"]] = cells.scenario.str.extract(r"id=([\d.]+)_([\d.]+)").astype(float)
    is_tight = (cells.buffer == "5s") & cells.segment.isin(["10s", "15s"])
    played_s = DURATION_S - (cells.startup_ms + cells.stall_ms) / 1e3
    first_s = cells.segment.str.removesuffix("s").astype(float)
    later_mbps = (cells.bitrate_mbps * played_s - LOWEST_MBPS * first_s) / (played_s - first_s)
    return cells.assign(stall_s=cells.stall_ms / 1e3, later_mbps=later_mbps, is_tight=is_tight)


def difference(cells: pandas.DataFrame, ours: str, theirs: str) -> list[str]:
    """Where the sides differ in their variance, the pairs are the five means."""
    unit = ["mean"] if "variance" in ours else ["mean", "variance"]
    first, second = (cells.query(side).groupby(unit)[FIELDS].mean() for side in (ours, theirs))
    gaps = first - second
    margins = gaps.sem() * t.ppf(0.975, len(gaps) - 1)
    return [f"{gap:+.2f} ({gap - margins[name]:+.2f}, {gap + margins[name]:+.2f})" for name, gap in gaps.mean().items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the comparison's --out; gets dash_study.svg, the report's plot")
    folder = parser.parse_args().folder
    if not (folder / "figures/trade-off.csv").is_file():
        parser.error(f"{folder} has no DASH sweep: run the command in docs/studies.md first")
    cells = read(folder)
    print_table(["", *FIELDS], ([name, *difference(cells.query(among), *sides)] for name, among, *sides in CONTRASTS))

    for key in ("player", "mean"):
        by_variance = cells.query(CONTRASTS[0][1]).pivot_table("stall_s", "variance", key)
        print(f"Seconds of stalling, with 6 s segments and 12 s of buffer:\n{by_variance.round(1)}\n")
    for key in KEYS:
        print(cells.query(ONE).groupby(key, sort=False)[FIELDS].mean().round(2), end="\n\n")
    means = cells.query(ONE).groupby(KEYS)[FIELDS].mean()
    print(f"Rank correlation of stall_mos and stall_s: {means.corr('spearman').stall_mos.stall_s:.2f}\n")
    front = pandas.read_csv(folder / "figures/trade-off.csv").query("on_front").sort_values("bitrate_mbps")
    print(front[["scheduler", *KEYS, "bitrate_mbps", "stall_mos"]].round(2).to_string(index=False))

    drawings = re.findall(r"<svg.*?</svg>", (folder / "report.html").read_text(), re.DOTALL)
    (folder / "dash_study.svg").write_text(next(each for each in drawings if "stalling MOS" in each) + "\n")


if __name__ == "__main__":
    main()
