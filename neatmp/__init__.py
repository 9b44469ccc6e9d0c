"""Learn Multipath TCP schedulers with NEAT, and run them in Linux as ProgMP programs.

The public Python interface is what `__all__` names. Every submodule is private.
"""

from neatmp._deploy.api import ProgMP, ProgMp

__version__ = "0.1.0"

__all__ = ["ProgMP", "ProgMp", "__version__"]
