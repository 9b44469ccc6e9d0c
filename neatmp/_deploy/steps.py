"""Deploying, replacing and removing a program. Each returns what it did, and undoes its steps if one fails."""

import zlib
from contextlib import ExitStack

from neatmp._deploy import api, running
from neatmp._errors import InputError, RunError
from neatmp._files import suggest
from neatmp._program import STOCK, Program

RESERVED_NAMES = ("default", "info", "measurements", "opt", "schedulers", "trace", running.BUILT_IN)


def check_name(program: Program) -> None:
    if program.name in RESERVED_NAMES:
        raise InputError(f"the kernel keeps the name '{program.name}' for itself", "rename the SCHEDULER", program.path)


def copy_name(source: str) -> str:
    """A name under which a program can be loaded beside the one that it replaces."""
    return f"{api.declared_name(source)[:40]}_{zlib.crc32(source.encode()):08x}"


def deploy(program: Program, *, default: bool) -> list[str]:
    if program.is_stock:
        running.set_enabled(False)
        return ["New connections use Linux's own scheduler."]
    name = program.name
    if name not in api.loaded_names():
        running.load(program.source)
        done = [f"Loaded {name}."]
    elif running.source_of(name) == program.source:
        done = [f"{name} is already loaded."]
    else:
        done = _replace(name, program.source)
    if default:
        running.set_default(name)
        running.set_enabled(True)
    if running.is_enabled() and running.default_name() == name:
        return [*done, f"New Multipath TCP connections use {name}, until the next reboot."]
    done.append("It is not the default: add --default, or select it in the application with ProgMp.setScheduler.")
    if not running.is_enabled():
        done.append(f"An application can select it only after: sysctl {running.sysctl_name()}={running.RBS}")
    return done


def _refuse_if_in_use(name: str, fix: str) -> None:
    if count := running.connections(name):
        raise RunError(
            f"{name} is in use by {count} connection{'s' * (count > 1)}, so nothing was changed\n  fix: {fix}"
        )


def _replace(name: str, source: str) -> list[str]:
    """The old program goes only after a copy of the new one has loaded. The copy serves as the default meanwhile."""
    _refuse_if_in_use(name, "close them, or give the new program another SCHEDULER name and deploy it with --default")
    old_source, was_default = running.source_of(name), running.default_name() == name
    copy = copy_name(source)
    with ExitStack() as undo:
        if copy not in api.loaded_names():
            running.load(api.renamed(source, copy))
            undo.callback(running.unload, copy)
        if was_default:
            running.set_default(copy)
            undo.callback(running.set_default, name)
        running.unload(name)
        if old_source is not None:
            undo.callback(running.load, old_source)
        running.load(source)
        undo.pop_all()
    if was_default:
        running.set_default(name)
    try:
        running.unload(copy)
    except RunError:
        return [f"Replaced {name}.", f"A connection that opened meanwhile uses its copy {copy}: remove that later."]
    return [f"Replaced {name}."]


def remove(name: str) -> list[str]:
    loaded = [loaded for loaded in api.loaded_names() if loaded != running.BUILT_IN]
    if name not in loaded:
        raise InputError(f"'{name}' is not a deployed program", suggest(name, loaded, "see `neatmp deploy --status`"))
    _refuse_if_in_use(name, f"run `neatmp deploy {STOCK} --default`, and remove it once they have closed")
    done = [f"Removed {name}."]
    with ExitStack() as undo:
        if running.default_name() == name:
            undo.callback(running.set_enabled, running.is_enabled())
            running.set_enabled(False)
            running.set_default(running.BUILT_IN)
            undo.callback(running.set_default, name)
            done.append("New connections use Linux's own scheduler.")
        running.unload(name)
        undo.pop_all()
    return done


def status() -> list[str]:
    names, default = api.loaded_names(), running.default_name()
    in_use = (
        default if running.is_enabled() else f"Linux's own scheduler ({running.sysctl_name()} is not {running.RBS})"
    )
    width = max(map(len, ["program", *names]))
    rows = [f"{'program':<{width}}  connections"]
    for name in names:
        count = running.connections(name)
        rows.append(f"{name:<{width}}  {'unknown' if count is None else count:>11}{'  default' * (name == default)}")
    return [f"New connections use {in_use}.", "", *rows]
