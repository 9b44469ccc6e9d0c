from pathlib import Path

from neatmp._engines.counters import Counters
from neatmp._scenario.setup import Setup

def simulate(setup: Setup, source: str, log: Path | None) -> Counters: ...
