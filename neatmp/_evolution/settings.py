"""What the user asked for. Flags override the config, and both override their like in a run that is resumed."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from neatmp._errors import InputError
from neatmp._files import expand_home, locate, read_text
from neatmp._toml import MAX_TOML_BYTES, Document, Table, parse_toml
from neatmp.eval import DEFAULT_FLOOR

MAX_POPULATION = 20_000
MAX_GENERATIONS = 10_000
MAX_SEEDS = 1_000

_OF_ONE_MODE = ("pool", "inputs", "copies")
_HYPHENATED_KEY = re.compile(r"^[^\S\n]*\w+(-\w+)+(?=[^\S\n]*=)", re.MULTILINE)

Names = Annotated[list[str], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class Config(Table):
    """One key for each flag of `neatmp evolve`. docs/evolve.md describes them."""

    scenarios: Names = Field(["ddumbbell_1", "ddumbbell_2"], min_length=1)
    mode: Literal["meta", "static"] | None = None
    pool: Names = Field([])
    inputs: Names = Field([])
    copies: bool = False
    objective: str | None = None
    require: Names = Field([])
    floor: float = Field(DEFAULT_FLOOR, ge=0, le=1)
    reference: Names = Field([])
    worst_share: float = Field(0.0, ge=0, le=1)
    test: Names = Field([])
    params: str = "steady"
    start: str | None = None
    search: Literal["neat", "random"] = "neat"
    population: int | None = Field(None, ge=2, le=MAX_POPULATION)
    generations: int = Field(100, ge=1, le=MAX_GENERATIONS)
    target_fitness: float | None = Field(None, gt=0)
    batch: int | None = Field(None, ge=1)
    seeds: int = Field(5, ge=1, le=MAX_SEEDS)
    final_seeds: int | None = Field(None, ge=2, le=MAX_SEEDS)
    seed: int = Field(1, ge=0, lt=2**63)
    engine: Literal["hybrid", "ns3", "fast"] = "hybrid"
    jobs: int | None = Field(None, ge=1, le=1024)
    dask: str | None = None
    validate_in: Literal["mininet"] | None = Field(None, alias="validate")
    extended: bool = False
    name: str = "learned"
    out: str | None = Field(None, min_length=1)
    resume: bool = False


@dataclass(frozen=True)
class Choice:
    """One key's value, and where it was written."""

    value: Any
    base: Path  # where its relative paths start
    document: Document | None = None
    is_flag: bool = False


@dataclass(frozen=True)
class Settings:
    config: Config
    choices: Mapping[str, Choice] = field(default_factory=dict)  # by key, without the defaults

    @classmethod
    def of(cls, choices: Mapping[str, Choice]) -> "Settings":
        return cls(Config.model_validate({key: choice.value for key, choice in choices.items()}), choices)

    def base(self, key: str) -> Path:
        return self.choices[key].base if key in self.choices else Path()

    @contextmanager
    def blaming(self, key: str) -> Iterator[None]:
        """Give an error that names no file the config's file and line, if that is where the key was set."""
        try:
            yield
        except InputError as error:
            document = self.choices[key].document if key in self.choices else None
            if error.file is not None or document is None:
                raise
            raise document.error((key,), error.cause, error.fix) from None

    def saved(self) -> dict[str, Any]:
        """What a resumed run starts from. How and where to run is for each command to say."""
        return {
            key: {"value": choice.value, "base": str(choice.base.resolve()), "flag": choice.is_flag}
            for key, choice in self.choices.items()
            if key not in ("jobs", "dask", "out", "resume")
        }

    def over_saved(self, saved: Mapping[str, Any]) -> "Settings":
        """A flag of the earlier command still overrides the config. Paths whose folder has gone start here."""
        choices = dict(self.choices)
        for key, entry in saved.items():
            base = Path(entry["base"])
            earlier = Choice(entry["value"], base if base.is_dir() else Path(), is_flag=entry.get("flag", False))
            if key not in choices or (earlier.is_flag and not choices[key].is_flag):
                choices[key] = earlier
        return Settings.of(choices)


def load_settings(config: str | None, flags: Mapping[str, Any]) -> Settings:
    """A flag that was not given is None."""
    choices = _config_choices(config) if config is not None else {}
    given = {key: value for key, value in flags.items() if value is not None}
    try:
        Document(Path(), "", given).validate(Config)
    except InputError as error:
        cause = re.sub(r"^'(\w+)'", lambda key: flag_name(key[1]), error.cause)
        raise InputError(cause, error.fix) from None
    if "mode" in given and "mode" in choices and given["mode"] != choices["mode"].value:
        choices = {key: choice for key, choice in choices.items() if key not in _OF_ONE_MODE}
    return Settings.of(choices | {key: Choice(value, Path(), is_flag=True) for key, value in given.items()})


def flag_name(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def expand_patterns(specs: Iterable[str], base: Path) -> list[str]:
    """A config has no shell to expand `train/*.toml`."""
    return [match for spec in specs for match in _matches(spec, base)]


def _matches(spec: str, base: Path) -> list[str]:
    if "*" not in spec or os.path.exists(base / expand_home(spec)):  # noqa: PTH110 (Path raises on a long name)
        return [spec]
    pattern = "*".join(map(glob.escape, str(expand_home(spec)).split("*")))
    if not (matches := sorted(glob.glob(pattern, root_dir=base))):  # noqa: PTH207
        raise InputError(f"no file matches '{spec}'", f"name files in {base.resolve()}")
    return matches


def _config_choices(spec: str) -> dict[str, Choice]:
    path = locate("config", spec)
    text = _HYPHENATED_KEY.sub(lambda key: key[0].replace("-", "_"), read_text(path, MAX_TOML_BYTES))
    document = parse_toml(text, path)
    document.validate(Config)
    if not document.data:
        raise InputError("the config sets nothing", 'add a line such as scenarios = ["wifi_lte"]', path, 1)
    return {key: Choice(value, path.parent, document) for key, value in document.data.items()}
