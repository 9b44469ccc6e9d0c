"""Scenarios from TOML text."""

from pathlib import Path
from textwrap import dedent

from neatmp._scenario import Scenario
from neatmp._scenario.load import build_scenarios
from neatmp._scenario.setup import Setup
from neatmp._toml import parse_toml


def make_scenario(text: str, folder: Path = Path(), overrides: dict[str, str] | None = None) -> Scenario:
    """The text may be indented. Traces are looked for in `folder`."""
    [scenario] = build_scenarios(parse_toml(dedent(text), folder / "test.toml"), "test", overrides)
    return scenario


def make_setup(text: str, seed: int = 1, folder: Path = Path()) -> Setup:
    return make_scenario(text, folder).draw(seed)


def one_path(top: str = "", path: str = "", below: str = "") -> str:
    """A valid scenario with a path `wifi`. A line of `top` is line 2, and one of `path` is line 7."""
    return f'duration = "10s"\n{top}\n[[path]]\nname = "wifi"\nrate = "10Mbit"\ndelay = "5ms"\n{path}\n{below}\n'
