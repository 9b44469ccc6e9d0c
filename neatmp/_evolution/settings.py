"""What the user asked for. Flags override the config, and both override their like in a run that is resumed."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from neatmp._engines import ENGINES, find_engine
from neatmp._errors import InputError
from neatmp._files import locate, read_text, suggest
from neatmp._scenario import Scenario
from neatmp._scenario.units import parse_time_ns
from neatmp._scheduler import Scheduler
from neatmp._search import MAX_POPULATION
from neatmp._toml import MAX_TOML_BYTES, BadValue, Document, Table, parse_toml
from neatmp.eval import DEFAULT_FLOOR
from neatmp.translator import rules
from neatmp.translator.policies import MODES

MAX_GENERATIONS = 10_000
MAX_SEEDS = 1_000

_OF_ONE_MODE = ("pool", "inputs", "copies")
_HYPHENATED_KEY = re.compile(r"^[^\S\n]*\w+(-\w+)+(?=[^\S\n]*=)", re.MULTILINE)

_OF_ONE_COMMAND = ("jobs", "dask", "out", "resume")  # how and where to run, which a resumed run does not remember
_OBJECTS = (Scenario, Scheduler)


def _text_or_object(value: object) -> object:
    """Only Python can give an object, and its type has been checked there."""
    if not (isinstance(value, (str, *_OBJECTS)) or callable(value)):
        raise BadValue("it must be text", "put it in double quotes")
    return value


def _one_of(*choices: str) -> AfterValidator:
    def check(value: str) -> str:
        if value not in choices:
            raise BadValue(f"'{value}' is not one of {', '.join(choices)}", suggest(value, choices, "choose one"))
        return value

    return AfterValidator(check)


def _duration(value: str) -> str:
    if not parse_time_ns(value):
        raise BadValue("it leaves no time", 'give a time such as "10min"')
    return value


_Listed = BeforeValidator(lambda value: [value] if isinstance(value, (str, *_OBJECTS)) else value)
_Given = PlainValidator(_text_or_object)
Names = Annotated[list[str], _Listed]
NamesOrObjects = Annotated[list[Annotated[Any, _Given]], _Listed]
Code = Annotated[str | Callable[..., Any], _Given]
Kernel = Annotated[str, _one_of(*(name for name in ENGINES if find_engine(name).real_kernel))]


class Config(Table):
    """One key for each flag of `neatmp evolve`. docs/evolve.md describes them."""

    scenarios: NamesOrObjects = Field(["ddumbbell_1", "ddumbbell_2"])
    mode: Annotated[str, _one_of(*sorted([*MODES, rules.MODE]))] | None = None
    pool: NamesOrObjects = Field([])
    inputs: Names = Field([])
    copies: bool = False
    objective: Code | None = None
    require: Names = Field([])
    floor: float = Field(DEFAULT_FLOOR, ge=0, le=1)
    reference: NamesOrObjects = Field([])
    worst_share: float = Field(0.0, ge=0, le=1)
    test: NamesOrObjects = Field([])
    test_share: float | None = Field(None, ge=0, lt=1)
    params: str = "steady"
    start: str | None = None
    search: Code = "neat"  # some modes have their own
    population: int | None = Field(None, ge=2, le=MAX_POPULATION)
    generations: int = Field(100, ge=1, le=MAX_GENERATIONS)
    budget: Annotated[str, AfterValidator(_duration)] | None = None
    target_fitness: float | None = Field(None, gt=0)
    batch: int | None = Field(None, ge=1)
    seeds: int = Field(5, ge=1, le=MAX_SEEDS)
    racing: bool = True
    final_seeds: int | None = Field(None, ge=2, le=MAX_SEEDS)
    seed: int = Field(1, ge=0, lt=2**63)
    engine: Annotated[str, _one_of("hybrid", "ns3", "fast")] = "hybrid"
    jobs: int | None = Field(None, ge=1, le=1024)
    dask: str | None = None
    validate_in: Kernel | None = Field(None, alias="validate")
    extended: bool = False
    name: str = "learned"
    out: str | None = Field(None, min_length=1)
    resume: bool = False

    def plain(self) -> dict[str, Any]:
        """What a run records of its settings."""
        values = {info.alias or name: getattr(self, name) for name, info in Config.model_fields.items()}
        return {key: _named(value) for key, value in values.items() if key not in _OF_ONE_COMMAND}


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

    def value(self, key: str) -> Any:
        """As it was given, or None."""
        return self.choices[key].value if key in self.choices else None

    def saved(self) -> dict[str, Any]:
        """What a resumed run starts from. Of an object only the name is kept."""
        return {
            key: {"value": _named(choice.value), "base": str(choice.base.resolve()), "flag": choice.is_flag}
            | ({} if _can_be_loaded(choice.value) else {"object": True})
            for key, choice in self.choices.items()
            if key not in _OF_ONE_COMMAND
        }

    def over_saved(self, saved: Mapping[str, Any]) -> "Settings":
        """A flag of the earlier command still overrides the config. Paths whose folder has gone start here."""
        choices = dict(self.choices)
        for key, entry in saved.items():
            if key in choices and (choices[key].is_flag or not entry.get("flag")):
                continue
            if entry.get("object"):
                cause = f"the run was started with a Python object for `{key}=`, which no checkpoint can hold"
                raise InputError(cause, "give it again, from Python")
            base = Path(entry["base"])
            choices[key] = Choice(entry["value"], base if base.is_dir() else Path(), is_flag=entry.get("flag", False))
        return Settings.of(choices)


def load_settings(config: str | None, flags: Mapping[str, Any]) -> Settings:
    """A flag or argument that was not given is None."""
    choices = _config_choices(config) if config is not None else {}
    given = {key: list(value) if type(value) is tuple else value for key, value in flags.items() if value is not None}
    try:
        Document(Path(), "", given).validate(Config)
    except InputError as error:
        raise InputError(re.sub(r"^'(\w+)'", r"`\1=`", error.cause), error.fix) from None
    if "mode" in given and "mode" in choices and given["mode"] != choices["mode"].value:
        choices = {key: choice for key, choice in choices.items() if key not in _OF_ONE_MODE}
    return Settings.of(choices | {key: Choice(value, Path(), is_flag=True) for key, value in given.items()})


def _can_be_loaded(value: Any) -> bool:
    """Whether its name leads back to it. A scenario from a file is named after that."""
    if isinstance(value, list):
        return all(map(_can_be_loaded, value))
    return value.file is not None if isinstance(value, Scenario) else _named(value) == value


def _named(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_named, value))
    if isinstance(value, _OBJECTS):
        return value.name
    return getattr(value, "__name__", type(value).__name__) if callable(value) else value


def _config_choices(spec: str) -> dict[str, Choice]:
    path = locate("config", spec)
    text = _HYPHENATED_KEY.sub(lambda key: key[0].replace("-", "_"), read_text(path, MAX_TOML_BYTES))
    document = parse_toml(text, path)
    document.validate(Config)
    if not document.data:
        raise InputError("the config sets nothing", 'add a line such as scenarios = ["wifi_lte"]', path, 1)
    return {key: Choice(value, path.parent, document) for key, value in document.data.items()}
