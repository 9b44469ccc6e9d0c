"""Genomes, connection states and a mock connection for the translator's tests and benchmark."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from neatmp._neat import Gene, Genome, NodeGene, Role
from neatmp._progmp import Machine, Packet, Subflow
from neatmp._program import Program
from neatmp.translator import Model, make_model, meter, original_model, start_genome, translate
from neatmp.translator.meter import CLOCK_MS
from neatmp.translator.pool import USER_SLOTS
from neatmp.translator.reference import Evaluator
from neatmp.translator.words import MAX_PACKETS

WORD = 2**32 - 1
METER_SLOTS = dict(zip(meter.STATE, reversed(USER_SLOTS), strict=False))  # where the compiler puts them
AGES = ("LAST_RTT_MS", "QUIET_MS", "OLDEST_MS", "IDLE_MS")
NEAR_TIE = 0.002  # a lead below this share of the winning output


def subflow(number: int, rtt_ms: float = 20, cwnd: int = 10, in_flight: int = 0, **others: int) -> Subflow:
    rtt = int(rtt_ms * 8000)
    usual = {"ID": number, "RTT": rtt, "RTT_MIN": rtt, "RTT_VAR": 200_000, "CWND": cwnd, "SKBS_IN_FLIGHT": in_flight}
    return Subflow(**usual | {"PACKETS_IN_FLIGHT": in_flight} | others)


def connect(source: str, *subflows: Subflow, queued: int = 200) -> Machine:
    """The subflows are given oldest first."""
    machine = Machine(source)
    machine.subflows = list(reversed(subflows))
    machine.send_window = 2**22
    machine.q = [Packet(seq=1400 * number) for number in range(queued)]
    return machine


def pushes(machine: Machine, runs: int = 1) -> list[int | None]:
    """The IDs pushed to in some runs, none of which may wrap."""
    results = [machine.run() for _ in range(runs)]
    assert not any(run.wrapped_line or run.step_limit for run in results)
    return [action.subflow for run in results for action in run.actions if action.kind == "push"]


def program(body: str, name: str = "member") -> Program:
    return Program(name, f"SCHEDULER {name};\n{body}")


def announcer(index: int) -> Program:
    """A pool member that says when it runs, and sends if the newest subflow has room."""
    return program(
        f'PRINT("{index}"); VAR s = SUBFLOWS.GET(0); IF (s.CWND > s.SKBS_IN_FLIGHT + s.QUEUED) {{ s.PUSH(Q.POP()); }}',
        f"member{index}",
    )


def wire(model: Model, *links: tuple[Any, ...]) -> Genome:
    """A genome from (source, target, weight[, recurrent]): inputs by name, outputs by index, hidden nodes as 'h1'."""
    start = start_genome(model)
    ids: dict[str | int, int] = dict(zip((item.name for item in model.sensors), start.inputs, strict=True))
    ids |= dict(zip(["bias"], start.biases, strict=False))
    ids.update(enumerate(start.outputs))
    hidden = [end for end in dict.fromkeys(end for link in links for end in link[:2]) if end not in ids]
    assert all(name[0] == "h" for name in hidden), hidden
    ids |= {name: 1000 + number for number, name in enumerate(hidden)}
    nodes = start.nodes + [NodeGene(ids[name], Role.HIDDEN) for name in hidden]
    return Genome(nodes, [Gene(ids[source], ids[target], *rest) for source, target, *rest in links])


def random_genome(model: Model, rng: random.Random, hidden: int = 0, recurrent: int = 0) -> Genome:
    """Fully connected, with weights anywhere in NEAT's range."""
    start = start_genome(model)
    sensors, extra = start.biases + start.inputs, [1000 + number for number in range(hidden)]
    ends = [(gene.source, gene.target, False) for gene in start.genes]
    for number, node in enumerate(extra):
        ends += [(source, node, False) for source in rng.sample(sensors + extra[:number], 2)]
        ends.append((node, rng.choice(start.outputs + extra[number + 1 :]), False))
    neurons = start.outputs + extra
    ends += [(rng.choice(neurons), rng.choice(neurons), True) for _ in range(recurrent)]
    genes = [
        Gene(source, target, rng.uniform(-1, 1) * rng.choice((1, 2.5, 8)), delayed)
        for source, target, delayed in dict.fromkeys(ends)
    ]
    return Genome(start.nodes + [NodeGene(node, Role.HIDDEN) for node in extra], genes)


def random_state(rng: random.Random) -> dict[str, Any]:
    """A line like those of `simulate --log`."""
    subflows = []
    for number in sorted(rng.sample(range(1, 5), rng.choice((1, 2, 2, 3, 4))), reverse=True):
        least, cwnd = int(8000 * 2 ** rng.uniform(1, 9)), int(2 ** rng.uniform(1, 8))
        in_flight = rng.choice((0, cwnd, rng.randrange(cwnd), rng.randrange(cwnd)))
        subflows.append(
            {
                "ID": number,
                "RTT": int(least * rng.uniform(1, 3)),
                "RTT_MIN": least,
                "RTT_MDEV": int(least * rng.random() / 2),
                "RTT_VAR": rng.choice((200_000, 200_000, rng.randrange(200_000, 900_000))),
                "CWND": cwnd,
                "SKBS_IN_FLIGHT": in_flight,
                "PACKETS_IN_FLIGHT": rng.choice((in_flight, in_flight, rng.randint(0, in_flight))),
                "QUEUED": rng.choice((0, 0, 0, 1)),
                "LOST_SKBS": rng.choice((0, 0, 0, 1, 5)),
                "IS_BACKUP": int(rng.random() < 0.3),
            }
        )
    times = random.Random(subflows[0]["RTT"])  # of its own, so that the other figures stay as they are
    for properties in subflows:
        properties |= {name: int(2 ** times.uniform(0, 8)) for name in AGES}
        properties |= {"PACE_US": int(2 ** times.uniform(6, 13)), "COST": times.choice((0, 0, 0, 1000))}
    radio = random.Random(subflows[0]["RTT_MIN"])
    for properties in subflows:
        has_signal = radio.random() < 0.7
        properties |= {
            "SIGNAL": has_signal * radio.randint(20, 160),
            "SIGNAL_TREND": has_signal * radio.randint(140, 220),
        }
    return {
        "age_ms": times.randrange(200),
        "time_ms": 0,
        "subflows": subflows,
        "queues": {"Q": rng.choice((1, 2, 5, 40)), "QU": rng.randrange(40), "RQ": 0},
        "registers": [rng.choice((0, 1, 3, 8, 9, 700, 50_000)) for _ in range(6)],
        "send_window": rng.randrange(200_000),
        "tag": rng.choice((0, 1, 2, 31)),
    }


def random_states(rng: random.Random, count: int) -> list[dict[str, Any]]:
    """Time passes between them, beyond where the meter's clock turns over. In some, no new data waits."""
    states, time_ms = [], CLOCK_MS - 10.0 * count
    for _ in range(count):
        time_ms += rng.expovariate(1 / rng.choice((1, 10, 100)))
        state = random_state(rng) | {"time_ms": time_ms}
        state["queues"]["Q"] *= rng.random() < 0.8
        states.append(state)
    return states


def extreme_state(rng: random.Random) -> dict[str, Any]:
    state = random_state(rng)
    for properties in state["subflows"]:
        for name in ("RTT", "RTT_MIN", "RTT_MDEV", "RTT_VAR"):
            properties[name] = rng.choice((0, 1, WORD, WORD))
        for name in ("SKBS_IN_FLIGHT", "PACKETS_IN_FLIGHT", "QUEUED", "LOST_SKBS"):
            properties[name] = rng.choice((0, 0, MAX_PACKETS))
        properties["CWND"] = rng.choice((1, MAX_PACKETS))
        properties |= {name: 1_000_000 if properties[name] % 2 else 1 for name in (*AGES, "PACE_US")}
    state["queues"]["Q"] = rng.choice((0, 1, 1, 40))
    return state | {
        "time_ms": rng.choice((0, CLOCK_MS - 1, CLOCK_MS, WORD, WORD + 1, 2**63, rng.randrange(2**40))),
        "registers": [rng.choice((0, WORD)) for _ in range(6)],
        "send_window": rng.choice((0, WORD)),
    }


class Replay:
    """Puts a mock connection into one logged state after another. The program's own state carries over."""

    _PACKETS = tuple(Packet(seq=number) for number in range(4000))

    def __init__(self, source: str, application_registers: Sequence[str] = ()) -> None:
        self.machine = Machine(source)
        self._shared = [int(name[1:]) - 1 for name in application_registers]
        self._subflows: dict[int, Subflow] = {}

    def enter(self, state: dict[str, Any]) -> Machine:
        machine = self.machine
        for properties in state["subflows"]:
            mock = self._subflows.setdefault(properties["ID"], Subflow())
            for name, value in properties.items():
                if name not in ("path", "state", "RTT_MS", "USER"):
                    mock[METER_SLOTS.get(name, name)] = int(value)
        machine.subflows = [self._subflows[properties["ID"]] for properties in state["subflows"]]
        machine.q = [Packet(user=state.get("tag", 0), age_ms=state.get("age_ms", 0)), *self._PACKETS][
            : state["queues"]["Q"]
        ]
        machine.qu = list(self._PACKETS[: state["queues"]["QU"]])
        machine.now_ms = int(state["time_ms"])
        machine.send_window = state.get("send_window", 0)
        machine.registers = [
            state["registers"][index] if index in self._shared else value
            for index, value in enumerate(machine.registers)
        ]
        return machine


def agreement(genome: Genome, model: Model, states: Iterable[dict[str, Any]]) -> Counter[str]:
    """Counts decisions that are the `same`, `different` or a `near_tie`, and runs that `wrapped` or `copied`.

    A meta model's pool must be announcers. Only the meter sees the states that hold no decision. No subflow has carried
    any packet in QU, so each can copy.
    """
    replay = Replay(translate(genome, model), model.resources.pool.application_registers)
    network, counts = Evaluator(genome, model), Counter[str]()
    for state in states:
        has_room, queues = model.with_room(state), state["queues"]
        if not has_room or not (queues["Q"] or (model.copies and queues["QU"])):
            if model.resources.is_metered:
                network.observe(state)
                counts["wrapped"] += replay.enter(state).run().wrapped_line is not None
            continue
        decision, run = network.decide(state), replay.enter(state).run()
        if model.mode == "meta":
            same = run.prints == [str(decision.choice)]
        else:
            copiers = (s["ID"] for s, row in zip(model.rows(state), decision.outputs, strict=True) if row[-1] > 0)
            willing = [decision.choice] if queues["Q"] else copiers
            same = [action.subflow for action in run.actions] == [key for key in willing if key in has_room][:1]
        counts["copied"] += bool(run.actions) and not queues["Q"]
        counts["near_tie" if queues["Q"] and decision.margin < NEAR_TIE else "same" if same else "different"] += 1
        counts["wrapped"] += run.wrapped_line is not None
        if run.actions:
            network.advance()
    return counts


def models() -> dict[str, Model]:
    """The original's layouts, and evolved models with ordinary, extended and metered inputs."""
    pool = [announcer(index) for index in range(3)]
    wide = ["queueing", "rtt_dev", "rate_relative", "is_backup", "send_window", "tag", "r1", "r2_large"]
    delays = ["base_delay", "queue_delay", "window_delay", "silence"]
    own = ["late=s.RTT - s.RTT_MIN; half=400000", "pace=s.RTT_MS / s.LOST_SKBS; limit=300", "few=Q.COUNT < 4"]
    return {
        **{layout: original_model(layout) for layout in ("single", "double", "triple")},
        "meta": original_model("meta", pool),
        "meta, default": make_model("meta", pool=pool),
        "meta, cost": make_model("meta", pool=pool, objective="cost"),
        "static, 2 slots": make_model("static", slots=2),
        "static, any paths": make_model("static", objective="latency"),
        "static, extended": make_model("static", wide, slots=3),
        "static, any paths, extended": make_model("static", wide),
        "meta, metered": make_model("meta", ["fastest_queue_delay", "slowest_silence", "primary_window_delay"], pool),
        "static, 2 slots, metered": make_model("static", delays, slots=2),
        "static, any paths, metered": make_model("static", delays),
        "static, copies": make_model("static", copies=True),
        "static, any paths, own": make_model("static", own),
        "static, 2 slots, own": make_model("static", own, slots=2),
    }
