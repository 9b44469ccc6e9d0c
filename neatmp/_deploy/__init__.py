"""Putting a scheduler into a running kernel, through ProgMP's proc files."""
