"""The public face of a program."""

from dataclasses import replace
from pathlib import Path

from neatmp._arguments import FilePath, checked
from neatmp._errors import InputError
from neatmp._files import expand_home, write_atomically
from neatmp._program import Program, load_scheduler, parse_scheduler


class Scheduler:
    """A ProgMP program. Wherever one is wanted, a shipped name or a file's path will do too.

    Args:
        spec: A shipped name or a file, perhaps with constants, as in "tap:R1=1000".
        source: The program's text, in place of `spec`.
        name: What tables call it. The default is `spec`, or the name that the text declares.
    """

    @checked
    def __init__(self, spec: FilePath | None = None, *, source: str | None = None, name: str | None = None) -> None:
        if (spec is None) == (source is None):
            raise InputError("a scheduler needs either `spec=` or `source=`", "give one of them")
        program = load_scheduler(str(spec)) if source is None else parse_scheduler(source)
        self._program = replace(program, label=name or program.label)

    @property
    def name(self) -> str:
        """What tables call it."""
        return self._program.label

    @property
    def source(self) -> str:
        """The program's text, with its constants written in. It is empty for "linux_default"."""
        return self._program.source

    @checked
    def save(self, file: FilePath) -> None:
        """Write the program's text to a file, which is replaced if it exists."""
        if self._program.is_stock:
            raise InputError(f"{self.name} is part of Linux, and has no text to save", "save another scheduler")
        write_atomically(expand_home(str(file)), self.source)

    def to_c(self, out: FilePath | None = None) -> str:
        """The program as one C file, which builds as a kernel module, or as a library for simulators and tunnel.

        Args:
            out: A file to write it to as well. Its name must end in `.c`.
        """
        from neatmp._precompiled import as_c

        if self._program.is_stock:
            raise InputError(f"{self.name} is part of Linux, and has no text to write as C", "name another scheduler")
        file = None if out is None else expand_home(str(out))
        if file and file.suffix != ".c":
            raise InputError("this is no name for a C file", "give `out=` a name that ends in .c", file)
        text = as_c(self.source)
        if file:
            write_atomically(file, text)
        return text

    def __repr__(self) -> str:
        return f"<Scheduler {self.name}>"


SchedulerLike = Scheduler | FilePath


def program_of(scheduler: SchedulerLike, base: Path = Path()) -> Program:
    return scheduler._program if isinstance(scheduler, Scheduler) else load_scheduler(str(scheduler), base)


def scheduler_of(program: Program) -> Scheduler:
    scheduler = object.__new__(Scheduler)
    scheduler._program = program
    return scheduler
