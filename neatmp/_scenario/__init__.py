"""Scenario files, and the setups drawn from them."""

from neatmp._scenario.load import load_scenarios
from neatmp._scenario.scenario import Scenario, Stretch
from neatmp._scenario.stretches import trace_overlap
from neatmp._scenario.traces import shipped_traces

__all__ = ["Scenario", "Stretch", "load_scenarios", "shipped_traces", "trace_overlap"]
