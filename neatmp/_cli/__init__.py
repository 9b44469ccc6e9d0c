"""The command line. Each command is a module of this package, imported only when it is used."""

from neatmp._cli.dispatch import main

__all__ = ["main"]
