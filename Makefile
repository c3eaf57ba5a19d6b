PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test check bench screenshot

run: .venv/installed
	$(BIN)/lmplay

test: .venv/installed-dev
	$(BIN)/pytest -q -n 2 --dist loadgroup

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# About 30 minutes. docs/measurements.md lists the benchmarks that need outside data.
bench: .venv/installed-dev
	$(BIN)/python -m tests.benchmarks.screens
	$(BIN)/python -m tests.benchmarks.features
	$(BIN)/python -m tests.benchmarks.library
	$(BIN)/python -m tests.benchmarks.classroom
	$(BIN)/python -m tests.benchmarks.guests
	$(BIN)/python -m tests.benchmarks.families

screenshot: .venv/installed-dev
	$(BIN)/python -m tests.screenshot

.venv/installed: requirements.txt pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt -e .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/pip install -q -r requirements-dev.txt
	touch $@
