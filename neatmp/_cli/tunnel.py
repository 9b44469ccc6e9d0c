"""`neatmp tunnel` becomes the tunnel's own program, which parses the arguments and has the help."""

import os
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NoReturn

from neatmp._errors import RunError
from neatmp._library import plain_name
from neatmp._program import load_scheduler, split_constants
from neatmp._tunnel import GET_LIBRARIES, NOT_BUILT, tunnel_program

_FLAG = "--scheduler"


def become(arguments: Sequence[str]) -> NoReturn:
    if (program := tunnel_program()) is None:
        raise RunError(f"{NOT_BUILT}\n  fix: {GET_LIBRARIES}")
    words = [part for word in arguments for part in (word.split("=", 1) if word.startswith(f"{_FLAG}=") else [word])]
    words = [_known_to_the_program(word) if flag == _FLAG else word for flag, word in pairwise(["", *words])]
    os.execv(program, [program.name, *words])


def _known_to_the_program(scheduler: str) -> str:
    """It has the library built in, but not the earlier forms, such as `min_rtt_portable`. Those go as an open file."""
    name = split_constants(scheduler)[0]
    if not plain_name(name) or Path(name).is_file():
        return scheduler
    descriptor = os.memfd_create(name, 0)
    os.write(descriptor, load_scheduler(scheduler).source.encode())
    return f"/proc/self/fd/{descriptor}"
