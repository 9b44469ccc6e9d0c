"""A scenario that an importer is putting together."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from neatmp._errors import InputError
from neatmp._toml import Key


@dataclass
class Draft:
    source: Path
    data: dict[str, Any]  # as TOML would give it
    lines: dict[Key, int] = field(default_factory=dict)  # where in the source each new table came from
    warnings: list[str] = field(default_factory=list)

    def append(self, kind: str, table: dict[str, Any], line: int) -> None:
        tables = self.data.setdefault(kind, [])
        self.lines[kind, len(tables)] = line
        tables.append(table)

    def warn(self, line: int, text: str) -> None:
        self.warnings.append(f"{self.source}:{line}: {text}")

    def error(self, line: int, cause: str, fix: str) -> InputError:
        return InputError(cause, fix, self.source, line)
