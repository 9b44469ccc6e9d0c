"""Inserting and removing the modules in a folder."""

import ctypes
import os
from pathlib import Path

from inside.control import counters, error_of, expect, logged, program, traced, use
from inside.network import Network, Stream, libc


def require(status):
    if status:
        raise OSError(ctypes.get_errno(), "")


def insert(folder, name):
    image = Path(folder, f"{name}.ko").read_bytes()
    require(libc.init_module(image, ctypes.c_ulong(len(image)), b""))


def remove(name):
    require(libc.delete_module(name.encode(), os.O_NONBLOCK))


def take_over(folder, source):
    with Network() as network, program(source), network.connection() as (client, server):
        use(client, "mine")
        stream = Stream(client, server, 300_000)
        expect(counters("mine")["native"], 0)
        insert(folder, "mine")
        expect(counters("mine")["native"], 1)
        with traced("mine") as runs:
            stream.verify()
        while_loaded = error_of(remove, "mine")
    return {"prints": runs[-1]["prints"], "unloading": [while_loaded, error_of(remove, "mine")]}


def deliver(folder, source):
    with Network(loss="1%") as network, program(source) as name, network.connection() as (client, server):
        insert(folder, name)
        use(client, name)
        Stream(client, server, 300_000).verify()
        return counters(name)


def refusals(folder, source):
    def refusal(name):
        with logged() as lines:
            error = error_of(insert, folder, name)
        return error, "\n".join(lines)

    found = [refusal("mine")]
    with program(source.replace("MIN", "MAX")):
        found.append(refusal("mine"))
        expect(counters("mine")["native"], 0)
    with program(source):
        return [*found, refusal("other_patch"), refusal("other_release")]
