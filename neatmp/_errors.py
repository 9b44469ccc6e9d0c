"""The two kinds of failure that the command line reports without a traceback."""

from pathlib import Path


class InputError(Exception):
    """Something that the user wrote is wrong. The command exits with status 2."""

    def __init__(
        self,
        cause: str,
        fix: str = "",
        file: str | Path | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> None:
        super().__init__(cause, fix, file, line, column)
        self.cause, self.fix, self.file, self.line, self.column = cause, fix, file, line, column

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)
        message = f"{place}: {self.cause}" if place else self.cause
        return f"{message}\n  fix: {self.fix}" if self.fix else message


class RunError(Exception):
    """The input was fine, but the work failed. The command exits with status 1."""
