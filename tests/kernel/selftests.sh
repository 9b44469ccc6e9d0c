# Appended to a copy of Linux's mptcp_lib.sh by selftests.py. It changes no check.

RANDOM=$SELFTEST_SEED # the scripts draw their sizes, delays and losses

# A new namespace starts with Linux's scheduler.
eval "linux_$(declare -f mptcp_lib_ns_init)"
mptcp_lib_ns_init() {
	linux_mptcp_lib_ns_init "$@"
	local variable
	for variable; do
		ip netns exec "${!variable}" sysctl -q "net.mptcp.scheduler=$SELFTEST_SCHEDULER" || exit
	done
}

# Each subtest's verdict and name, and the program's counters so far.
eval "linux_$(declare -f __mptcp_lib_result_add)"
__mptcp_lib_result_add() {
	linux___mptcp_lib_result_add "$@"
	local counters
	mapfile -t counters <"/proc/net/mptcp_net/rbs/$SELFTEST_PROGRAM/measurements"
	printf '%s\t%s\t%s\n' "$1" "${*:2}" "${counters[*]}" >>verdicts
}

# The scripts look for global symbols to learn what the kernel can do. User Mode Linux lists all of its own as local.
eval "linux_$(declare -f __mptcp_lib_kallsyms_has)"
__mptcp_lib_kallsyms_has() {
	linux___mptcp_lib_kallsyms_has "${1/#T /t }"
}
