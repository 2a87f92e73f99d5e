# Each target sets up what it needs, in .venv.
PYTHON ?= python3
BIN := .venv/bin
# CMake and Ninja come from PyPI only where the machine has none.
CMAKE := $(shell command -v cmake >/dev/null && command -v ninja >/dev/null || echo ,cmake)

# Many tests wait for other processes, so one more runs than there are cores.
TESTERS = $(shell $(PYTHON) -c 'import os; print(min(8, os.cpu_count() + 1))')

.PHONY: demo test lint e2e dist

demo: .venv/installed
	$(BIN)/air demo

test: .venv/installed
	$(BIN)/pytest --numprocesses $(TESTERS) --dist worksteal $(PYTEST_OPTIONS)

e2e: .venv/installed
	$(BIN)/python -m tests.e2e.run tests/e2e/scenarios --both $(E2E_OPTIONS)

dist: .venv/dist-installed
	.ci/bundle/build $(BIN)/python
	$(BIN)/pytest tests/e2e/test_packages.py $(PYTEST_OPTIONS)

lint: .venv/lint-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("air needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[test$(CMAKE)]'
	touch $@

.venv/%-installed: .venv/installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
