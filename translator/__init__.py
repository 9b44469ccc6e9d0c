"""Genome and pool in, ProgMP program out. Private to neatmp."""
