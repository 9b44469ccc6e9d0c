"""Delay, loss and signal over time, from logs."""

from neatmp._files import read_text
from neatmp._scenario.logs import read_log
from neatmp._scenario.logs.steps import Query, Series

__all__ = ["Series", "read_series"]


def read_series(query: Query) -> Series:
    if series := read_log(read_text(query.file), query):
        return series
    tools = "the output of ping or irtt, or " * (query.measure != "signal")
    fix = f"give {tools}a log with columns for the time and the {query.measure}"
    raise query.error(1, "the file holds no measurements", fix)
