"""Evolving a scheduler: from settings to a run's folder with its winner."""

from neatmp._evolution.console import Console
from neatmp._evolution.plan import check_config
from neatmp._evolution.run import evolve

__all__ = ["Console", "check_config", "evolve"]
