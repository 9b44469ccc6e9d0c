# Checks of the runtime that are too slow for CI. Run `make setup` in the project's root first.
BIN := $(abspath ../.venv/bin)
ONLY ?= test_interface or test_congestion or test_races or test_stream

.PHONY: test-qemu test-patch test-modules test-selftests

# The tests of the interface, the congestion controls, races and integrity, on two x86-64 CPUs, with lockdep and KASAN.
test-qemu:
	$(BIN)/python -c 'from neatmp._kernel import build; build.build(build.QEMU)'
	cd .. && NEATMP_TEST_GUEST=qemu $(BIN)/pytest -q -m kernel -k '$(ONLY)' \
		tests/kernel/test_runtime.py tests/kernel/test_integrity.py

# The user's patch applies to Debian's untouched tree, and net/mptcp compiles without warnings.
test-patch:
	PATH="$(BIN):$$PATH" sh check-patch.sh

# Programs as modules, in the full guest.
test-modules:
	cd .. && $(BIN)/pytest -q tests/kernel/modules.py

# Linux's own MPTCP selftests, under its scheduler and under programs. PARTS picks some: PARTS="diag 'mptcp_join -F'".
test-selftests:
	cd .. && $(BIN)/python tests/kernel/selftests.py $(PARTS)
