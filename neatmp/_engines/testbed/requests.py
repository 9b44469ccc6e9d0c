"""The testbed's line to a workload that reacts to deliveries. The guest's time stands still until it has its answer."""

import os
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

import numpy as np

from neatmp._scenario.client import Client

_PAIR = struct.Struct("qq")  # `struct mark` and `struct answer` in kernel/testbed/traffic.c
_NOTHING_AWAITED = 2**63 - 1
_GUEST_HAS_STOPPED = -1


@contextmanager
def answering(client: Client | None, folder: Path, *, tagged: bool) -> Iterator[None]:
    """Serves the guest that runs meanwhile, through two named pipes."""
    if client is None:
        yield
        return
    (folder / "schedule").touch()
    with _pipe(folder / "deliveries") as deliveries, _pipe(folder / "answers") as answers, ThreadPoolExecutor() as pool:
        serving = pool.submit(_serve, client, deliveries, answers, folder / "schedule", tagged)
        try:
            yield
        finally:
            deliveries.write(_PAIR.pack(0, _GUEST_HAS_STOPPED))
        serving.result()


def _pipe(path: Path) -> FileIO:
    os.mkfifo(path)
    return FileIO(path, "r+")  # so that neither side waits for the other to open it


def _serve(client: Client, deliveries: FileIO, answers: FileIO, schedule: Path, tagged: bool) -> None:
    told = delivered = delivered_bytes = 0
    try:
        while (mark := _PAIR.unpack(deliveries.read(_PAIR.size)))[1] != _GUEST_HAS_STOPPED:
            time_ns, offset = mark
            while (awaited := _end_of(client, delivered, delivered_bytes)) <= offset:
                client.deliver(time_ns)
                delivered, delivered_bytes = delivered + 1, awaited
            rows = [(due_ns, size_bytes, tag if tagged else -1) for due_ns, size_bytes, tag in client.writes[told:]]
            with schedule.open("ab") as file:
                file.write(np.array(rows, np.int64).tobytes())
            told += len(rows)
            answers.write(_PAIR.pack(len(rows), awaited))
    finally:  # after an error, the guest runs to its end without asking again
        answers.write(_PAIR.pack(0, _NOTHING_AWAITED))


def _end_of(client: Client, index: int, start: int) -> int:
    return start + client.writes[index][1] if index < len(client.writes) else _NOTHING_AWAITED
