PYTHON ?= python3
BIN := .venv/bin
UV := $(shell command -v uv || echo $(BIN)/uv)
NATIVE := neat progmp mptcp fastsim ns3-mptcp tunnel
NATIVE_SOURCES := CMakeLists.txt options.cmake $(shell find $(NATIVE) -type f) $(wildcard schedulers/*.progmp learned/*.progmp)
export PATH := $(CURDIR)/$(BIN):$(PATH)
# Without cached bytecode, every worker process would compile numpy and pydantic anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test test-kernel test-install test-tunnel tunnel tunnel-arm64 lint lint-kernel kernel bench thesis fuzz

setup: build/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(UV) || $(BIN)/python -m pip install --quiet uv
	$(UV) pip install --quiet --python $(BIN)/python -c constraints.txt -r pyproject.toml \
		--extra dask --extra gym --group build --group dev
	touch $@

build/installed: .venv/installed $(NATIVE_SOURCES)
	$(UV) pip install --quiet --python $(BIN)/python --no-deps --no-build-isolation --reinstall \
		-C build-dir=build/native -e .
	touch $@

demo: setup
	rm -rf runs/demo
	$(BIN)/neatmp evolve --config meta2 --out runs/demo

test: setup
	$(BIN)/pytest -q -n auto

test-install: setup
	$(BIN)/pytest -q -m install

# The tunnel alone, without Python.
build_tunnel = cmake -S tunnel -B build/$(1) $(2) && cmake --build build/$(1) --parallel $(JOBS)
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
SANITIZE := -g1 -fsanitize=address,undefined -fno-sanitize-recover=all

tunnel:
	$(call build_tunnel,tunnel)

tunnel-arm64: build/libevent-arm64/usr
	$(call build_tunnel,tunnel-arm64,-DCMAKE_TOOLCHAIN_FILE=arm64.cmake -DCMAKE_PREFIX_PATH=$(CURDIR)/$<)

# Installing this package would remove the native one.
build/libevent-arm64/usr:
	mkdir -p $(@D)
	cd $(@D) && apt-get download libevent-dev:arm64 && dpkg -x libevent-dev_*.deb .

test-tunnel: export NEATMP_TUNNEL := $(CURDIR)/build/tunnel-sanitized/neatmp-tunnel
test-tunnel: setup
	$(call build_tunnel,tunnel-sanitized,-DCMAKE_C_FLAGS='$(SANITIZE)' -DCMAKE_CXX_FLAGS='$(SANITIZE)' \
		-DCMAKE_CXX_STANDARD_LIBRARIES=$(CURDIR)/tests/tunnel/heap_report.cc)
	$(BIN)/pytest -q tests/tunnel
	for script in shaped soak; do \
		PYTHONPATH=tests unshare --map-root-user --net $(BIN)/python tests/tunnel/$$script.py || exit; done

kernel: setup
	$(BIN)/neatmp kernel build

test-kernel: kernel
	$(BIN)/pytest -q -n auto -m kernel

lint-kernel: kernel
	sh kernel/tidy.sh

bench: setup
	$(BIN)/python bench/all.py $(if $(TASKS),--tasks $(TASKS))

thesis: setup
	$(BIN)/python bench/thesis.py

FUZZ_SECONDS ?= 600
fuzz: setup
	for target in compiler machine; do progmp/fuzz/run $$target $(FUZZ_SECONDS) || exit; done
	for target in genome params; do neat/fuzz/run $$target $(FUZZ_SECONDS) || exit; done
	for target in trace scenario import; do tests/fuzz/run $$target $(FUZZ_SECONDS) || exit; done
	tunnel/fuzz/run $(FUZZ_SECONDS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict neatmp run_evolution.py
	git ls-files '*.c' '*.cc' '*.h' | xargs $(BIN)/clang-format --dry-run --Werror
	git ls-files $(foreach folder,$(NATIVE),'$(folder)/*.c' '$(folder)/*.cc') | \
		xargs -P "$$(getconf _NPROCESSORS_ONLN)" -n 1 $(BIN)/clang-tidy --quiet -p build/native
