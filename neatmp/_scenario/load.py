"""From what a user names to scenarios: a file, a shipped name or a pattern, perhaps with labels as in `all[id=7]`."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from neatmp._arguments import FilePath, checked
from neatmp._errors import InputError
from neatmp._files import PACKAGE, expand_home, locate, suggest
from neatmp._scenario.files import ID, NamedFiles
from neatmp._scenario.logs.steps import TRACE_KEYS
from neatmp._scenario.overrides import apply_overrides
from neatmp._scenario.scenario import Scenario, Source
from neatmp._scenario.schema import ScenarioTable
from neatmp._scenario.topology import link_tables
from neatmp._toml import Document, read_toml, shorten
from neatmp.configs.universal import training

ScenariosLike = Scenario | FilePath | Sequence[Scenario | FilePath]

_GENERATED = "universal/train"
_LABELLED = re.compile(r'(.+)\[([^\[\]=,"]+=.*)\]')
_BETWEEN_LABELS = re.compile(r',(?=[^\[\]{}=,"]+=)(?![^{]*\})')


@checked
def load_scenarios(scenarios: FilePath | Sequence[FilePath]) -> list[Scenario]:
    """Read scenario files.

    Args:
        scenarios: A file, a shipped name or a pattern such as "train/*.toml", or a list of those. "all.toml[id=7]" is
            one member of a `foreach`, and "wifi_lte[wifi.delay=20ms]" has a setting changed.

    Returns:
        One scenario for each file, or for each match of a file's `foreach`.
    """
    return scenarios_of(scenarios)


def scenarios_of(value: ScenariosLike, base: Path = Path()) -> list[Scenario]:
    items = [value] if isinstance(value, Scenario | str | os.PathLike) else value
    found = [each for item in items for each in ([item] if isinstance(item, Scenario) else read_scenarios(item, base))]
    if not found:
        raise InputError("the list of scenarios is empty", "give at least one")
    by_name: dict[str, Scenario] = {}
    for scenario in found:
        if (first := by_name.setdefault(scenario.name, scenario)) is not scenario and first.digest != scenario.digest:
            raise InputError(f"two different scenarios are named '{scenario.name}'", "give each its own name")
    return found


def read_scenarios(
    spec: FilePath, base: Path = Path(), overrides: Mapping[str, object] | None = None
) -> list[Scenario]:
    """Each is named as its file was typed, followed by what sets it apart, as in `drive[id=7,wifi.delay=20ms]`."""
    pattern, labels = split_labels(os.fspath(spec), base)
    only, settings = labels.pop("id", None), {**labels, **(overrides or {})}
    documents = _documents(pattern, base)
    return [each for name, document in documents for each in build_scenarios(document, name, settings, only)]


def split_labels(spec: str, base: Path = Path()) -> tuple[str, dict[str, str]]:
    """A file that has the whole name goes first."""
    labelled = _LABELLED.fullmatch(spec)
    if not labelled or _exists(spec, base):
        return spec, {}
    labels = (label.partition("=") for label in _BETWEEN_LABELS.split(labelled[2]))
    return labelled[1], {key.strip(): value for key, _, value in labels}


def _documents(pattern: str, base: Path) -> Iterator[tuple[str, Document]]:
    """A config or a notebook has no shell to expand `train/*.toml`. The user's files go before shipped ones."""
    names = [pattern] if _exists(pattern, base) else []
    if "*" in pattern and not names:
        names = sorted(glob.glob(_only_stars(str(expand_home(pattern))), root_dir=base))  # noqa: PTH207
    if not names and (generated := generated_documents(pattern)):
        yield from generated.items()
    elif not names and "*" in pattern:
        raise InputError(f"no file matches '{pattern}'", f"name files in {base.resolve()}")
    else:
        yield from ((name, read_toml(locate("scenario", name, base))) for name in names or [pattern])


def generated_documents(pattern: str) -> dict[str, Document]:
    """Those of the training scenarios of the config `universal` that match. They have no files."""
    folder, _, name = pattern.rpartition("/")
    if not f"/{folder}".endswith(f"/{_GENERATED}"):
        return {}
    tables = training.scenarios()
    matches = fnmatch.filter(tables, _only_stars(name))
    return {f"{folder}/{each}": Document(PACKAGE / "configs" / _GENERATED / each, "", tables[each]) for each in matches}


def _only_stars(pattern: str) -> str:
    return "*".join(map(glob.escape, pattern.split("*")))


def _exists(spec: str, base: Path) -> bool:
    return os.path.exists(base / expand_home(spec))  # noqa: PTH110 (Path.exists raises on a name that is too long)


def build_scenarios(
    original: Document, name: str, overrides: Mapping[str, object] | None = None, only: str | None = None
) -> list[Scenario]:
    """One scenario, or one for each match of `foreach`, or for the match `only`."""
    assert original.file
    document, folder = apply_overrides(original, overrides or {}), original.file.absolute().parent
    table, files = document.validate(ScenarioTable), NamedFiles(document, folder)
    matches: Sequence[str | None] = [None]
    if table.foreach:
        matches = ids = files.ids(table.foreach)
        links = [link for _, link in link_tables(document, table).values()]
        file_names = [table.objective, *(getattr(link, key) for link in links for key in TRACE_KEYS.values())]
        file_names.append((table.workload.model_extra or {}).get("file"))
        if not overrides and not any(ID in str(file_name) for file_name in file_names):
            cause = f"no other file name has {ID} in it, so all the scenarios would be the same"
            raise document.error(("foreach",), cause, f'give a link trace = "{table.foreach}"')
        if only is not None and only not in ids:
            fix = suggest(only, ids, f"choose one of {shorten(', '.join(ids))}")
            raise document.error(("foreach",), f"no match of 'foreach' has the id '{shorten(only)}'", fix)
    elif only is not None:
        raise InputError("this scenario has no 'foreach', and so no ids", f"name it as {name}", document.file)
    sources = (Source(original, folder, name, match, overrides or {}) for match in matches if only in (None, match))
    return [object.__new__(Scenario)._build(source, document, table, files) for source in sources]
