"""Evolving a scheduler: from settings to a run's folder with its winner."""

from neatmp._evolution.console import Console
from neatmp._evolution.run import evolve

__all__ = ["Console", "evolve"]
