# Each target sets up .venv on first use, and rebuilds the core when the C++ has changed.
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
CPP := $(shell find cpp bindings -name '*.cpp' -o -name '*.hpp')
BENCHMARKS ?= benchmarks
BENCH = $(BIN)/pytest $(BENCHMARKS) --benchmark-columns=median,mean,iqr,rounds --benchmark-sort=mean
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all
SITE = $(shell $(BIN)/python -c 'import site; print(site.getsitepackages()[0])')
STUBS := $(BIN)/pybind11-stubgen heeler._core --exit-code --output-dir
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo test test-emulated lint format stubs api bench bench-compare bench-memory race race-ppo race-vamp sanitize install

demo: install
	$(BIN)/heeler demo

test: install .venv/group-test
	$(BIN)/pytest

bench: install .venv/group-bench
	$(BENCH) --benchmark-autosave

bench-memory: install
	$(BIN)/python -m benchmarks.memory

# Against the last saved run, or AGAINST=0003. Medians move by up to a third on a shared machine.
bench-compare: install .venv/group-bench
	$(BENCH) --benchmark-compare$(if $(AGAINST),=$(AGAINST)) --benchmark-compare-fail=median:50%

# SCENARIOS=FILE.scen adds the longer half of a MovingAI file.
race: install .venv/group-bench
	$(BIN)/python -m benchmarks.race_planners $(SCENARIOS)

race-vamp: install .venv/group-bench
	$(BIN)/python benchmarks/peers/race_vamp.py

race-ppo: install .venv/group-bench
	$(BIN)/python -m benchmarks.race_ppo

lint: install .venv/group-lint .venv/group-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/clang-format --dry-run --Werror $(CPP) tests/core/*.cpp
	$(BIN)/cmake -S . -B build/lint -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
		-DHEELER_WERROR=ON -DPython_EXECUTABLE=$(CURDIR)/$(BIN)/python \
		-Dpybind11_DIR="$$($(BIN)/pybind11-config --cmakedir)"
	$(BIN)/cmake --build build/lint
	$(STUBS) build/stubs
	diff -r build/stubs/heeler/_core python/heeler/_core || { echo 'Run: make stubs'; exit 1; }

# For GCC on Linux. Python's -S keeps the usual build out, and TESTS=FOLDER picks some tests.
sanitize: install .venv/group-test
	mkdir -p build/sanitize
	$(CXX) -std=c++20 -O1 -g -fsanitize=thread -Icpp tests/core/pool_stress.cpp \
		cpp/heeler/core/thread_pool.cpp -o build/sanitize/pool_stress
	setarch --addr-no-randomize build/sanitize/pool_stress
	$(PIP) --no-build-isolation --no-deps --upgrade --target build/sanitize/site . \
		-Cbuild-dir=build/sanitize/cmake -Ccmake.build-type=None -Cinstall.strip=false \
		-Ccmake.define.CMAKE_CXX_FLAGS="-O1 -g1 $(SANITIZERS)"
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONPATH=$(CURDIR)/build/sanitize/site:$(SITE) \
		LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
		$(BIN)/python -S -m pytest --capture=sys $(TESTS)

test-emulated: install .venv/group-test
	tests/emulate.sh

format: .venv/group-lint
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(CPP) tests/core/*.cpp

stubs: install .venv/group-lint
	$(STUBS) python

api: install .venv/group-test
	$(BIN)/python docs/api/generate.py

install: .venv/installed

.venv/installed: .venv/group-build CMakeLists.txt $(CPP)
	@echo "Installing heeler and building its core. The first time takes a few minutes."
	$(PIP) --no-build-isolation --config-settings build-dir=build/editable --editable .
	touch $@

.venv/group-%: .venv/created pyproject.toml constraints.txt
	$(PIP) --group $*
	touch $@

.venv/created:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("heeler needs Python 3.11 or newer: run make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(PIP) 'pip>=25.1'
	touch $@
