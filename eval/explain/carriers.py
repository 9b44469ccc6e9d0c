"""Which paths have carried the packets in QU. A log gives only that queue's length."""

from collections.abc import Sequence
from itertools import islice

from neatmp.translator.words import LogLine


class Carriers:
    """It has to note every run that pushed. Acknowledgements are cumulative, so QU holds the newest packets."""

    def __init__(self) -> None:
        self._paths: dict[int, set[str]] = {}  # by sequence number, in the order of the first pushes
        self._pushes = 0

    @property
    def repeated_share(self) -> float:
        return 1 - len(self._paths) / self._pushes if self._pushes else 0.0

    def note(self, line: LogLine) -> None:
        for action in line["actions"]:
            if action["action"] == "push":
                self._paths.setdefault(action["seq"], set()).add(action["path"])
                self._pushes += 1

    def able_to_copy(self, line: LogLine, with_room: Sequence[int]) -> list[int]:
        """The IDs of those with room that lack a packet, in a run that has nothing else to send."""
        queues = line["queues"]
        if queues["Q"] or queues["RQ"]:
            return []
        unacked = list(islice(reversed(self._paths.values()), queues["QU"]))
        return [
            s["ID"]
            for s in line["subflows"]
            if s["ID"] in with_room and any(s["path"] not in paths for paths in unacked)
        ]
