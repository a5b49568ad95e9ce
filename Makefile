PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test oldest check docs benchmarks

demo: .venv/.has-routelearn
	$(BIN)/routelearn analyze city --out city-report

# Hundreds of tests start a process, which would compile the sources anew where no .pyc is written.
test: .venv/.has-test
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses logical --maxprocesses 4 --dist worksteal

# A quick set of tests, on the lowest version of each dependency that pyproject.toml allows.
oldest: .venv-oldest/.has-routelearn
	NUMBA_CACHE_DIR=$(CURDIR)/.venv-oldest/kernels .venv-oldest/bin/pytest tests/cli/test_smoke.py

.venv-oldest/.has-routelearn: pyproject.toml
	$(PYTHON) -m venv .venv-oldest
	sed -n '/^dependencies/,/^]/s/^  "\([^>]*\)>=\([0-9.]*\).*/\1==\2/p' $< > .venv-oldest/pins.txt
	.venv-oldest/bin/python -m pip install --quiet -c .venv-oldest/pins.txt -e . hypothesis pytest
	touch $@

check: .venv/.has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.has-dev
	$(BIN)/mkdocs build --strict

benchmarks: .venv/.has-gis .venv-peers/.has-peers
	$(BIN)/python benchmarks/run.py $(ROUTELEARN_DATA) .venv-peers/bin/python

# The peers have an environment of their own: routelearn never imports them, and one is GPL.
.venv-peers/.has-peers:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/python -m pip install --quiet 'aequilibrae>=2' pynamicalsys
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.has-routelearn: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
