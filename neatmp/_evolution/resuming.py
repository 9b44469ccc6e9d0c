"""What a resumed run must share with the run that it continues, and naming whatever it does not."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from neatmp import __version__
from neatmp._errors import InputError, log
from neatmp._evolution.checkpoint import Checkpoint
from neatmp._evolution.copies import Copies
from neatmp._evolution.folder import POPULATION, RunFolder
from neatmp._evolution.plan import Plan
from neatmp._evolution.searchable import Learnable
from neatmp._evolution.settings import Choice, Settings
from neatmp._genome import load_genomes
from neatmp._library import as_in_version_1, lasting_text, library_files
from neatmp.translator import read_model

MAX_NAMED = 5


def identity(plan: Plan, blueprint: Learnable, copies: Copies) -> dict[str, Any]:
    """The checkpoint's fields that say which run this is."""
    scenarios, schedulers = plan.problem.scenarios, (*plan.rivals, *plan.goal.anchors)
    return {
        "settings": plan.settings.saved(),
        "fingerprint": _fingerprint(plan, blueprint),
        "contents": {f"the trace '{name}'": digest for each in scenarios for name, digest in each.trace_files.items()}
        | {f"the scenario '{each.name}'": each.digest for each in scenarios}
        | {f"the scheduler '{each.label}'": _digest([lasting_text(each)]) for each in schedulers},
        "copies": copies.settings,
    }


def resumed(checkpoint: Checkpoint, now: dict[str, Any], plan: Plan, folder: RunFolder) -> Checkpoint:
    """Refuse a run that has changed, and else restore its optimiser. `now` is the plan's identity."""
    if keys := [f"`{key}=`" for key, value in now["fingerprint"].items() if checkpoint.fingerprint.get(key) != value]:
        changed = [name for name, old in checkpoint.contents.items() if now["contents"].get(name, old) != old]
        raise InputError(
            f"the run was started with other settings or files for {', '.join(keys)}"
            + "".join(f"\n  {name} has changed" for name in changed[:MAX_NAMED]),
            f"restore them, or begin a new run from its genomes with {folder.as_start}",
            folder.path,
        )
    done = len(checkpoint.history)
    if "generations" in plan.settings.choices and plan.generations < done:
        raise InputError(
            f"the run is already past generation {plan.config.generations}", f"give `generations={done}` or more"
        )
    if checkpoint.neatmp != __version__:
        plan.warnings.add(f"the run was started by neatmp {checkpoint.neatmp}, so it may now take another course")
    if plan.halves and "racing" not in checkpoint.fingerprint:
        plan.warnings.add("the run was started without dropping candidates early, so it now takes another course")
    if not plan.search.restore(checkpoint.optimiser):
        plan.warnings.add("the optimiser did not repeat its earlier candidates, so the run now takes another course")
    log.info(f"Resuming {folder.path} after generation {done}.")
    if plan.budget_s and checkpoint.exhausted_s >= plan.budget_s:
        log.info(f"Its budget of {plan.budget_s:.0f}s is spent, so only a larger `budget=` adds generations.")
    return checkpoint.model_copy(update=now)


def with_copies(settings: Settings, checkpoint: Checkpoint, folder: Path) -> Settings:
    """The run's own copies in place of the files that it was started with."""
    has_networks = checkpoint.fingerprint.get("params") is not None
    copies = checkpoint.copies or (_pool_of_population(folder / POPULATION) if has_networks else {})
    own = {
        key: Choice(value, folder, is_flag=True)
        for key, value in copies.items()
        if settings.value(key) in (None, checkpoint.settings.get(key, {}).get("value"))
    }
    return Settings.of({**settings.choices, **own})


def with_its_library(settings: Settings, checkpoint: Checkpoint) -> Settings:
    """The schedulers' names as the run meant them."""
    choices = dict(settings.choices)
    for key in choices.keys() & {"pool", "reference", "start"} if checkpoint.library == 1 else ():
        base, given = settings.base(key), getattr(settings.config, key)
        if isinstance(given, str):
            choices[key] = replace(choices[key], value=as_in_version_1(given, base))
        else:
            names = [as_in_version_1(each, base) if isinstance(each, str) else each for each in given]
            choices[key] = replace(choices[key], value=names)
    return Settings.of(choices)


def _pool_of_population(file: Path) -> dict[str, str | list[str]]:
    """A checkpoint of version 1 lists no copies."""
    model = read_model(load_genomes(file)[0], file) if file.is_file() else None
    return {"pool": [member.label for member in model.pool]} if model and model.pool else {}


def _fingerprint(plan: Plan, blueprint: Learnable) -> dict[str, Any]:
    """By config key, all that sets the course of the generations. Files count by their content."""
    model, space, config = blueprint.model, blueprint.space, plan.config
    own_anchors = [_digest([each.source]) for each in plan.goal.anchors if each.path not in library_files().values()]
    return {
        "scenarios": _digest(case.scenario.digest for case in plan.goal.cases),
        "objective": _digest(dict.fromkeys(case.objective.digest for case in plan.goal.cases)),
        "mode": blueprint.mode,
        "pool": _digest(map(lasting_text, model.pool)),
        "inputs": list(model.inputs),
        "reference": _digest(lasting_text(program) for program in plan.reference_candidates if config.reference),
        "require": sorted(map(str, [*plan.goal.requirements, *plan.goal.means, *own_anchors])),
        "params": blueprint.params and _digest([blueprint.params.replace("pop_size", 2).to_text()]),
        "start": _digest(blueprint.start_texts if config.start else ()),
        "population": space.population,
        "batch": plan.schedule.batch,
        "engine": [plan.screening_engine, plan.final_engine],
        "extended": model.extended,
        "copies": model.copies or None,  # as in a checkpoint that lacks the key
        "racing": None if config.racing else False,  # likewise
        "search": plan.search.digest,
        "seeds": plan.schedule.seeds,
        **{key: getattr(config, key) for key in ("floor", "worst_share", "seed", "name")},
    }


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="backslashreplace")).hexdigest()
