"""Learn Multipath TCP schedulers with NEAT, and run them in Linux as ProgMP programs.

The public Python interface is what `__all__` names. Every submodule is private.
"""

__version__ = "0.1.0"

__all__ = ["__version__"]
