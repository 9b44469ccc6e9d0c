"""Finds the command, runs it, and turns whatever goes wrong into a message and an exit status."""

import importlib
import io
import keyword
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from neatmp import __version__
from neatmp._cli.signals import signals_interrupt
from neatmp._errors import InputError, RunError, log, with_flags
from neatmp._files import suggest
from neatmp._outputs import COMMAND

COMMANDS = {
    "evolve": "Learn a scheduler, and write it as a ProgMP program",
    "tune": "Search a hand-written scheduler's constants",
    "translate": "Turn a genome into a ProgMP program, or a program into C",
    "check": "Check programs, scenarios, genomes and parameter files",
    "simulate": "Run one scheduler on a scenario",
    "compare": "Compare schedulers, with confidence intervals",
    "explain": "Show what a learned network decides, and why",
    "import": "Turn a minitopo or minievents file into a scenario",
    "cut": "Cut long logs into a family of scenarios",
    "tunnel": "Carry applications over several paths under a scheduler, on any Linux",
    "deploy": "Load a scheduler into the running kernel",
    "kernel": "Build the ProgMP kernel, run a command in it, or write its patch",
    "list": "Show what is shipped",
    "doctor": "Show what is installed, and how to get the rest",
}
INTERRUPTED = 130  # what a shell reports for Ctrl-C


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        opening = "warning: " * (record.levelno >= logging.WARNING)
        print(opening + with_flags(record.getMessage()), file=sys.stderr, flush=True)


_HANDLER = _ToStderr()


@signals_interrupt()
def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run `neatmp` with these arguments, by default the process's own, and exit."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the cores belong to the simulations
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    words = sys.argv[1:] if arguments is None else arguments
    outer = COMMAND.set(("neatmp", *words))
    log.setLevel(logging.INFO)
    log.addHandler(_HANDLER)
    try:
        try:
            _dispatch(words)
        finally:
            COMMAND.reset(outer)
            log.removeHandler(_HANDLER)
            sys.stdout.flush()
    except InputError as error:
        _fail(f"error: {error}", 2)
    except RunError as error:
        _fail(f"error: {error}", 1)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except BrokenPipeError:
        _discard_stdout()
        sys.exit(1)
    except OSError as error:
        _discard_stdout()
        place = f"{error.filename}: " if error.filename else ""
        _fail(f"error: {place}{error.strerror or error}", 1)
    except MemoryError:
        _fail("error: out of memory", 1)
    except Exception as error:
        if os.environ.get("NEATMP_DEBUG"):
            raise
        _fail(f"internal error: {type(error).__name__}: {error}\n  Set NEATMP_DEBUG=1 to see where it happened.", 1)
    sys.exit(0)


def _dispatch(arguments: Sequence[str]) -> None:
    if not arguments:
        _fail(_usage(), 2)
    name, *rest = arguments
    if name in ("-h", "--help"):
        print(_usage())
    elif name == "--version":
        print(f"neatmp {__version__}")
    elif name == "tunnel":
        from neatmp._cli.tunnel import become

        become(rest)
    elif name in COMMANDS:
        from neatmp._cli.parser import run_command

        reserved = keyword.iskeyword(name) or name == "list"
        run_command(importlib.import_module(f"neatmp._cli.{name}{'_' if reserved else ''}"), name, rest)
    else:
        raise InputError(f"there is no command '{name}'", suggest(name, COMMANDS, "see `neatmp --help`"))


def _usage() -> str:
    commands = "\n".join(f"  {name:<9} {summary}" for name, summary in COMMANDS.items())
    return (
        "Usage: neatmp COMMAND [ARGUMENTS]...\n\n"
        "Learn Multipath TCP schedulers, and run them in Linux as ProgMP programs.\n\n"
        f"Commands:\n{commands}\n\n"
        "`neatmp COMMAND --help` lists a command's flags; `neatmp --version` the version."
    )


def _fail(message: str, status: int) -> NoReturn:
    print(with_flags(message), file=sys.stderr)
    sys.exit(status)


def _discard_stdout() -> None:
    """Keep the interpreter from complaining, as it exits, about output that cannot be written."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
