PYTHON ?= python3
PYTHONS ?= $(PYTHON)
VENV ?= .venv
# Tests on servers mostly wait, so there are more processes than a small machine has cores.
TEST_PROCESSES ?= 3
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# Programs that .ci/install-tools takes from conda-forge land here.
TOOLS := $(CURDIR)/.cache/tools
export PATH := $(PATH):$(TOOLS)/bin
# Without cached bytecode, each of the many processes that tests start imports several times slower.
unexport PYTHONDONTWRITEBYTECODE

# Each process of the tests would spin a BLAS thread on every core.
check test faults: export OPENBLAS_NUM_THREADS = 1

.PHONY: help demo lint kernels jars check test stack faults bench check-install lock servers

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-14s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/.installed ## Run the whole service on a simulated city; needs only Python
	@$(BIN)/whenwhere demo

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports --cache-dir .cache/import-linter
	$(BIN)/mypy

# Compiled once here, the kernels are not compiled again by each process of the tests.
kernels: $(VENV)/.installed-dev
	@$(BIN)/python -m whenwhere.offline.compile_ahead

jars: $(VENV)/.installed-dev
	@$(BIN)/python -c 'from tests.support.servers import kafka_jars; kafka_jars()'

check: ## Lint, check types, and run the tests that need no server
	@$(MAKE) --no-print-directory --jobs 2 lint kernels
	$(BIN)/pytest --numprocesses auto --dist loadfile -m "not servers"

test: servers ## The whole check: that, and the tests on a real Kafka and Redis
	@.ci/install-tools $(TOOLS) openssl kcat chromium
	@.ci/install-tools $(TOOLS) docker-compose kubectl promtool || test -z "$$CI"
	@$(MAKE) --no-print-directory --jobs 2 lint kernels jars
	$(BIN)/pytest --numprocesses $(TEST_PROCESSES) --dist loadfile -m "not long"

stack: $(VENV)/.installed servers ## Start a real Kafka and Redis and print their addresses; CLUSTER=1 for a cluster
	@exec $(BIN)/python -m tests.support.stack $(if $(CLUSTER),cluster)

faults: $(VENV)/.installed-dev servers ## The long fault runs, with 100 random faults
	FAULTS=100 $(BIN)/pytest -m long

bench: $(VENV)/.installed-bench servers ## Measure speed and memory beside other tools; takes an hour
	$(BIN)/python -m benchmarks

check-install: ## Run the demo from a wheel and from a git install, on each of PYTHONS
	.ci/check-install $(PYTHONS)

lock: | $(BIN)/python ## Pin dependencies in constraints.txt; UPGRADE=1 takes the newest
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.15 --all-extras \
		--no-annotate --custom-compile-command "make lock" --output-file constraints.txt $(if $(UPGRADE),--upgrade)

servers:
	@.ci/install-tools $(TOOLS) java mvn redis-server

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15))' || \
		{ echo "whenwhere needs Python 3.15 or later. Name one: make PYTHON=python3.15 $(MAKECMDGOALS)" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing whenwhere in $(VENV), which takes a minute or two the first time."
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	@touch $@ $(VENV)/.installed
