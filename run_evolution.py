#!/usr/bin/env python3
"""The same as `neatmp evolve`."""

import sys

from neatmp._cli import main

if __name__ == "__main__":
    main(["evolve", *sys.argv[1:]])
