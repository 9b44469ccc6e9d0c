"""Frames, requests or segments of one size."""

from typing import Annotated

import numpy as np
from pydantic import Field

from neatmp._scenario.limits import MAX_TAG, MAX_TAGS
from neatmp._scenario.setup import WriteSchedule
from neatmp._scenario.workload import Workload


class Objects(Workload):
    """An application that writes one object at each interval, from time 0.

    Args:
        size: Each object's size, such as "25kB". It is required.
        interval: The time between two objects, such as "33ms". It is required.
        deadline: The bound on an object's latency for `on_time_share`, such as "150ms".
        end_register: A register, such as "R2", that is 0 while an object is partly written and 1 once its last byte is.
        tags: Each object's packet tag, from 0 to 31, in rotation.
        coded: Whether any packets will do that have as many bytes as the object, so that each copy is a spare one.
        registers: What the application sets before its first write, such as `{"R1": 1000}`.
    """

    size: Workload.Size
    interval: Workload.Time
    tags: Annotated[list[Annotated[int, Field(ge=0, le=MAX_TAG)]], Field(max_length=MAX_TAGS)] = []  # noqa: RUF012
    coded: bool = False

    @property
    def _coded_bytes(self) -> int:
        return self.size * self.coded

    def writes(self, duration_ns: int, mss: int, rng: np.random.Generator) -> WriteSchedule:
        due_ns = WriteSchedule.every(self.interval, duration_ns)
        return WriteSchedule(due_ns, self.size, np.resize(self.tags, len(due_ns)) if self.tags else 0)
