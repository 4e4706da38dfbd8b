PYTHON ?= python3
BIN := .venv/bin
NODE := tests/integration/node
INSTALLED := .venv/.installed
# A file's tests stay in one process, so that they share their servers and fits. Python must keep its bytecode, or
# every process that a test starts would compile the service again.
PYTEST := PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

.PHONY: benchmark install demo test test-integration interop lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet "pip>=25.1"
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[cohort]" --group dev
	touch $@

demo: install
	$(BIN)/cds-service demo

test: install
	$(PYTEST) tests --ignore tests/integration

# Counterparts that we did not write. The FHIR server pins its own libraries, so it gets its own environment.
$(NODE)/node_modules: $(NODE)/package-lock.json
	cd $(NODE) && npm ci --silent --no-audit --no-fund
	touch $@

.venv-sekmet/bin/sekmet:
	$(PYTHON) -m venv .venv-sekmet
	.venv-sekmet/bin/python -m pip install --quiet sekmet-fhir==0.1.1

test-integration: install $(NODE)/node_modules .venv-sekmet/bin/sekmet
	$(PYTEST) tests/integration

# Only `seed` writes, and it asks first. FHIR_URL counts only on the command line, so that it is never an old one.
interop: install $(NODE)/node_modules
	@test "$(origin FHIR_URL)" = "command line" || { echo "Name a sandbox: make interop FHIR_URL=..." >&2; exit 2; }
	@seeded=$$($(BIN)/cds-service seed "$$FHIR_URL" --json) && $(BIN)/python -m tests.support.interop "$$seeded"

# Most of an hour, and 20 GB of temporary files. Run it on a quiet machine.
benchmark: install
	$(BIN)/python -m benchmarks.hooks
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.cohort --ten-times
	$(BIN)/python -m benchmarks.cohort.visits
	$(BIN)/python -m benchmarks.cohort.fit

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy examples/fib4/cds_fib4
	$(BIN)/lint-imports
