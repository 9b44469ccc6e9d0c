"""Linux's own MPTCP selftests in the full guest, with programs as the scheduler: `make -C kernel test-selftests`.

Fails if a subtest passes under Linux's scheduler and not under a program, or if the program did not schedule it.
"""

import argparse
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from neatmp._deploy.api import declared_name
from neatmp._errors import RunError
from neatmp._kernel import build, guest, tree
from neatmp._program import load_scheduler

LINUX = "linux_default"
SCRIPTS = (
    "pm_netlink",
    "diag",
    "mptcp_sockopt",
    "userspace_pm",
    "simult_flows",
    "mptcp_connect",
    "mptcp_connect_mmap",
    "mptcp_connect_sendfile",
    "mptcp_connect_checksum",
    "mptcp_join",
)
HELPERS = ("mptcp_connect", "pm_nl_ctl", "mptcp_sockopt", "mptcp_inq")
PACKAGE_OF_TOOL = {"iptables": "iptables", "nft": "nftables", "ping": "iputils-ping", "ethtool": "ethtool"}
LIMIT_S = 3600

# In these scripts a subtest is a transfer, so the program must push in each, but for those without an MPTCP connection.
TRANSFERS = re.compile("simult_flows|mptcp_connect|mptcp_join")
NO_DATA = re.compile(r"\bTCP\b|ping tests|blocked via sysctl|must not accept mpc")
NO_CONNECTIONS = "pm_netlink"

# These check that a backup path stays unused. universal weighs it as a costly path, and uses it under load.
BY_DESIGN = {
    "universal": (
        "backup subflow unused, link failure",
        "backup flow used, multi links fail",
        "backup flow used, bidi, link failure",
    )
}

# The program must be free of connections once the script's namespaces are gone.
IN_GUEST = """
cd /proc/net/mptcp_net/rbs
if [ "$SELFTEST_SCHEDULER" = rbs ]; then
    dd if=/run/scratch/program of=schedulers bs=256k status=none && echo "$SELFTEST_PROGRAM" >default || exit
fi
cd /run/scratch
bash "$@" 2>&1
status=$?
sleep 180
cp "/proc/net/mptcp_net/rbs/$SELFTEST_PROGRAM/info" info
exit $status
"""


@dataclass(frozen=True)
class Subtest:
    verdict: str  # "passed", "failed" or "skipped"
    pushes: int


@dataclass(frozen=True)
class Run:
    subtests: dict[str, Subtest]
    status: int  # the script's
    info: dict[str, int]  # the program's, at the end
    cpu_seconds: float
    output: str

    def names(self, verdict):
        return [name for name, subtest in self.subtests.items() if subtest.verdict == verdict]

    def missed_only_link_usage(self, name):
        """mptcp_join prints a numbered title for each subtest, and then a line for each check."""
        checks = re.search(rf"^\d{{3}} {re.escape(name)}\n(.*?)(?=^\d{{3}} |\Z)", self.output, re.MULTILINE | re.DOTALL)
        return bool(checks) and re.findall(r"^ *(.*?) *\[FAIL\]", checks[1], re.MULTILINE) == ["link usage"]

    def pushes(self):
        return sum(subtest.pushes for subtest in self.subtests.values())


def prepare(folder):
    """Copies the scripts from Linux's source and compiles their helpers. Returns the scripts' folder."""
    linux = tree.Tree(build.cache_folder()).path
    source, scripts = linux / "tools/testing/selftests/net", folder / "mptcp"
    shutil.copytree(source / "mptcp", scripts)
    for name in ("lib.sh", "net_helper.sh"):
        shutil.copy(source / name, folder)
    with (scripts / "mptcp_lib.sh").open("a") as library:
        library.write(Path(__file__).with_suffix(".sh").read_text())
    (folder / "linux").mkdir()
    for header in linux.glob("include/uapi/linux/mptcp*.h"):  # the system's may be older
        shutil.copy(header, folder / "linux")
    for name in HELPERS:
        subprocess.run(["gcc", "-O1", "-w", f"-I{folder}", "-o", name, f"{name}.c"], cwd=scripts, check=True)
    return scripts


def counters(text):
    words = text.split()
    return dict(zip(words[::2], map(int, words[1::2]), strict=True))


def read_subtests(text):
    subtests, pushed = {}, 0
    for line in text.splitlines():
        result, title, measurements = line.split("\t")
        name, _, remark = title.partition(" # ")
        verdict = "skipped" if remark == "SKIP" else "passed" if result == "ok" else "failed"
        pushes = counters(measurements)["pushes"] - pushed
        pushed += pushes
        while name in subtests:
            name += " again"
        subtests[name] = Subtest(verdict, pushes)
    return subtests


def run(scripts, part, scheduler, seed, log):
    """A boot for each. `part` is a script's name, perhaps with its arguments."""
    script, *arguments = shlex.split(part)
    source = "" if scheduler == LINUX else load_scheduler(scheduler).source
    (scripts / "program").write_text(source)
    (scripts / "verdicts").write_text("")
    (scripts / "info").unlink(missing_ok=True)
    finished = guest.run(
        ["sh", "-c", IN_GUEST, "sh", f"./{script}.sh", *arguments],
        cwd=scripts,
        readable=[scripts.parent],
        env={
            "SELFTEST_SCHEDULER": "rbs" if source else "default",
            "SELFTEST_PROGRAM": declared_name(source) if source else "simple",
            "SELFTEST_SEED": str(seed),
            "SELFTESTS_MPTCP_LIB_OVERRIDE_FLAKY": "1",  # or a flaky subtest would pass whatever happens
            "LANG": "C",
        },
        seed=seed,
        limit_s=LIMIT_S,
        flavour=build.FULL,
    )
    log.write_text(finished.stdout + finished.stderr + finished.log)
    if not (scripts / "info").exists():
        raise RunError(f"{part} could not run under {scheduler}: see {log}")
    subtests = read_subtests((scripts / "verdicts").read_text())
    info = counters((scripts / "info").read_text())
    return Run(subtests, finished.status, info, finished.cpu_seconds, finished.stdout)


def regressions(linux, ours, excused):
    for name, theirs in linux.subtests.items():
        verdict = ours.subtests[name].verdict if name in ours.subtests else "did not run"
        if theirs.verdict == "passed" != verdict and not (name in excused and ours.missed_only_link_usage(name)):
            yield f"passes only under Linux's scheduler: {name}"
    if ours.status and not linux.status and not ours.names("failed"):
        yield f"the script ended with status {ours.status}"


def program_faults(part, ours):
    """Signs that the program did not schedule the connections, or did so badly."""
    for name, subtest in ours.subtests.items():
        if subtest.verdict == "passed" and not subtest.pushes and TRANSFERS.match(part) and not NO_DATA.search(name):
            yield f"the program pushed nothing: {name}"
    if part != NO_CONNECTIONS and not ours.pushes():
        yield "the program pushed nothing"
    for key in ("connections", "dropped_unsent", "step_limits"):
        if ours.info[key]:
            yield f"the program ended with {key} at {ours.info[key]}"


def compare(scripts, part, options):
    """Prints each run's counts, and its subtests that did not pass. Returns the faults."""

    @cache
    def under(scheduler):
        log = options.logs / re.sub(r"[^\w.]+", "-", f"{part}-{scheduler}.log")
        done = run(scripts, part, scheduler, options.seed, log)
        counts = ", ".join(f"{len(done.names(verdict))} {verdict}" for verdict in ("passed", "failed", "skipped"))
        lines = [f"{part}, {scheduler}: {counts}; {done.pushes()} pushes; {done.cpu_seconds:.0f} CPU s"]
        lines += [f"    {verdict}: {name}" for verdict in ("failed", "skipped") for name in done.names(verdict)]
        print("\n".join(lines), flush=True)
        return done

    faults = []
    for scheduler in options.schedulers:
        ours = under(scheduler)
        found = [] if ours.names("passed") else ["no subtest passed"]
        if scheduler != LINUX:
            found += program_faults(part, ours)
            if ours.status or ours.names("failed") or ours.names("skipped"):
                found += regressions(under(LINUX), ours, BY_DESIGN.get(scheduler, ()))
        faults += [f"{part}, {scheduler}: {fault}" for fault in found]
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=SCRIPTS, help="scripts, perhaps with arguments: 'mptcp_join -F'")
    parser.add_argument(
        "--schedulers",
        nargs="+",
        default=[LINUX, "min_rtt", "universal"],
        help=f"if {LINUX} is left out, it runs only the scripts in which a subtest did not pass",
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--logs", type=Path, default=Path("build/selftests"), help="for the scripts' output")
    options = parser.parse_args()
    if missing := [name for tool, name in PACKAGE_OF_TOOL.items() if not shutil.which(tool, path="/usr/sbin:/usr/bin")]:
        sys.exit(f"the selftests need more tools\n  fix: sudo apt install {' '.join(missing)}")
    options.logs.mkdir(parents=True, exist_ok=True)
    build.build(build.FULL)
    with guest.scratch() as folder:
        scripts = prepare(folder)
        faults = [fault for part in options.parts for fault in compare(scripts, part, options)]
    if faults:
        sys.exit("\n".join([*faults, f"The scripts' output is in {options.logs}"]))


if __name__ == "__main__":
    main()
