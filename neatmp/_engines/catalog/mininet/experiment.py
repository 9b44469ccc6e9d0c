"""One run of the `mininet` engine, inside the guest. neatmp/_engines/testbed/hosts.py lies beside it there."""

# mypy: ignore-errors

import json
import os
import socket

import progmp_api as api
from hosts import SERVER, Flow, await_connecting, build_network, cross_flows, read, sysctl, testbed, write
from progmp_api import ProgMp

TRACE_FAILED = 3
LEAST_LOGGED_SHARE = 0.85  # of the trace's bytes: its lines differ a little from the log's, whose limits are exact
JUST_BEFORE_NS = -1_000_000
TRACE_INTERVAL_NS = 100_012_345  # out of step with the round times at which traffic and links change


def prepare_receiver(receiver, plan):
    receiver.enter()
    ample_bytes = 8 * plan["receive_buffer_bytes"] + (1 << 20)  # the testbed caps the window itself
    sysctl("ipv4/tcp_rmem", f"4096 {ample_bytes} {ample_bytes}")
    # A client may join only once the server has answered its last handshake packet. Announcing an address does that.
    receiver.ip("mptcp endpoint add 10.0.0.2 signal")
    receiver.finish_commands()


def prepare_sender(sender, plan):
    sender.enter()
    # The connection's buffer is the first number plus its subflows' buffers. The testbed caps Q + QU itself.
    ample_bytes = 4 * plan["send_buffer_bytes"] + (4 << 20)
    sysctl("ipv4/tcp_wmem", f"{ample_bytes} 16384 {max(ample_bytes, 1 << 28)}")
    sysctl("ipv4/tcp_congestion_control", plan["congestion_control"])
    if plan["source"]:
        ProgMp.loadScheduler(plan["source"])
        sysctl("mptcp/scheduler", "rbs")


def stop_for_trace(cause):
    print(cause, flush=True)
    os._exit(TRACE_FAILED)


def trace_copier(limits):
    """A function that empties the kernel's trace of runs into a file, and ends the experiment if it cannot."""
    allowance_bytes, line_bytes, max_bytes = limits or (0, 0, 0)
    # The read that finds nothing takes virtual time. So a run without a log makes it too, from an empty pipe.
    trace = os.open(f"{api.FOLDER}/trace", os.O_RDONLY | os.O_NONBLOCK) if limits else os.pipe2(os.O_NONBLOCK)[0]
    copy = os.open("trace", os.O_WRONLY | os.O_CREAT)
    size_bytes = lines = 0

    def copy_trace():
        nonlocal size_bytes, lines
        try:
            while text := os.read(trace, 1 << 16):
                size_bytes, lines = size_bytes + len(text), lines + text.count(b"\n")
                if b'{"lost"' in text:
                    stop_for_trace("lost")
                if size_bytes * LEAST_LOGGED_SHARE > min(allowance_bytes + (lines + 1) * line_bytes, max_bytes):
                    stop_for_trace("overflow")
                while text:
                    text = text[os.write(copy, text) :]
        except BlockingIOError:
            return
        except OSError as error:
            stop_for_trace(error.strerror)

    return copy_trace


def timed_actions(plan, sender, connection, copy_trace):
    """Each is a time, a function and its arguments."""
    for number, path in enumerate(plan["paths"], 1):
        endpoint = f"10.0.{number}.1 dev sender-eth{number - 1} {'subflow' * (number > 1)} {'backup' * path['backup']}"
        yield path["join_begins_ns"], sender.ip, [f"mptcp endpoint add {endpoint}"]
        for flips, at_ns in enumerate(path["backup_flips_ns"], 1 + path["backup"]):
            yield at_ns, sender.ip, [f"mptcp endpoint change 10.0.{number}.1 {'backup' if flips % 2 else 'nobackup'}"]
        if path["cost"] and ("COST" in plan["source"] or plan["log_limits"]):  # the call takes virtual time
            yield JUST_BEFORE_NS, ProgMp.setCost, [connection, number, path["cost"]]
    for at_ns, number, reading in plan["signals"]:
        yield at_ns or JUST_BEFORE_NS, ProgMp.setSignal, [connection, number, reading]
    if plan["source"]:
        # As in the simulators, the program's first run sees the first write, and none of the handshakes.
        yield JUST_BEFORE_NS, ProgMp.setScheduler, [connection, api.declared_name(plan["source"])]
    for at_ns, index, value in plan["register_changes"]:
        yield at_ns or JUST_BEFORE_NS, ProgMp.setRegister, [connection, index, value]
    # Waking at the same times with and without a log keeps the result the same.
    for at_ns in range(TRACE_INTERVAL_NS, plan["duration_ns"], TRACE_INTERVAL_NS):
        yield at_ns, copy_trace, []


def main():
    plan = json.loads(read("plan.json"))
    limits = f"mptcp limits set subflows {len(plan['paths']) - 1} add_addr_accepted 0"
    hosts = sender, receiver = build_network(plan, limits)
    prepare_receiver(receiver, plan)
    prepare_sender(sender, plan)
    copy_trace = trace_copier(plan["log_limits"])

    await_connecting(plan)
    connection = Flow(hosts, SERVER, plan["command"], protocol=socket.IPPROTO_MPTCP)
    for flow in (connection, *cross_flows(hosts, plan)):
        flow.start()

    actions = timed_actions(plan, sender, connection.sender, copy_trace)
    for at_ns, action, arguments in sorted(actions, key=lambda timed: timed[0]):
        testbed(f"sleep {at_ns}")
        action(*arguments)
    testbed("report")
    if plan["source"]:
        write("info", read(f"{api.FOLDER}/{api.declared_name(plan['source'])}/info"))
    copy_trace()
    sender.finish_commands()
    os._exit(0)  # the guest stops, so there is nothing to take down


if __name__ == "__main__":
    main()
