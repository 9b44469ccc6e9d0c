"""Comparison, statistics and reports. Private to neatmp."""
