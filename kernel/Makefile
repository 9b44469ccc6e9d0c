# Checks of the runtime that are too slow for CI. Run `make setup` in the project's root first.
BIN := $(abspath ../.venv/bin)
ONLY ?= test_interface or test_stream

.PHONY: test-qemu test-patch test-modules

# The load, delete and integrity tests on two x86-64 CPUs, with lockdep and KASAN.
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
