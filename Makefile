# `make demo` and `make test` first install what they need, at the pinned versions, into .venv.
PYTHON ?= python3
CORES ?= 2
BIN := .venv/bin
# uv installs several times faster than pip, but does not read pip's settings. Where pip is set to
# use a mirror: make demo PIP=.venv/bin/pip
PIP ?= $(BIN)/uv pip
INSTALL := VIRTUAL_ENV=.venv $(PIP) install --quiet --constraint envs/constraints.txt --editable
# uv leaves it to Python to cache the bytecode of what is imported. Without that, every process
# starts two seconds later.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-long test-cluster lint reference

install: .venv/installed

.venv/installed: pyproject.toml envs/constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint envs/constraints.txt uv
	$(INSTALL) ".[cluster]"
	touch $@

.venv/tools: .venv/installed
	$(INSTALL) ".[test,lint]"
	touch $@

demo: install
	$(BIN)/omicsweave run config/config.yaml --cores $(CORES)

test: .venv/tools
	$(BIN)/pytest --numprocesses $(CORES) --dist loadfile

test-long: .venv/tools
	$(BIN)/pytest --numprocesses $(CORES) -m long

test-cluster: .venv/tools
	$(BIN)/pytest -m cluster

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow/Snakefile workflow/rules
	$(BIN)/snakemake --lint

# Rewrites the config reference, its JSON schema and the API reference from the code.
reference: install
	$(BIN)/python -m omicsweave.config.reference
	$(BIN)/python docs/write_api.py
