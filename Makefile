PYTHON ?= python3
PYTHONS ?= python3.11 python3.13
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
# Programs that .ci/install-tools takes from conda-forge land here.
TOOLS := $(CURDIR)/.cache/tools
export PATH := $(PATH):$(TOOLS)/bin
# Without cached bytecode, each of the many processes that tests start imports several times slower.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: help demo test stack faults bench check-install lock servers

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-14s %s\n", $$1, $$2}' Makefile

demo: $(VENV)/.installed ## Run the whole service on a simulated city; needs only Python
	@$(BIN)/whenwhere demo

test: $(VENV)/.installed-dev servers ## Lint, check types and test, on a real Kafka and Redis
	@.ci/install-tools $(TOOLS) openssl kcat chromium
	@.ci/install-tools $(TOOLS) docker-compose kubectl promtool || test -z "$$CI"
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest

stack: $(VENV)/.installed servers ## Start a real Kafka and Redis and print their addresses
	@exec $(BIN)/python -m tests.support.stack

faults: $(VENV)/.installed-dev servers ## Put workers through 100 random faults
	FAULTS=100 $(BIN)/pytest tests/faults/test_random_faults.py

bench: $(VENV)/.installed-bench servers ## Measure speed and memory beside other tools
	$(BIN)/python -m benchmarks

check-install: ## Run the demo from a wheel and from a git install, on each of PYTHONS
	.ci/check-install $(PYTHONS)

lock: | $(BIN)/python ## Pin dependencies in constraints.txt; UPGRADE=1 takes the newest
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --all-extras \
		--no-annotate --custom-compile-command "make lock" --output-file constraints.txt $(if $(UPGRADE),--upgrade)

servers:
	@.ci/install-tools $(TOOLS) java mvn redis-server

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "whenwhere needs Python 3.11 or later. Name one: make PYTHON=python3.11 $(MAKECMDGOALS)" >&2; exit 1; }
	$(PYTHON) -m venv $(VENV) || { rm -f $@; exit 1; }

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing whenwhere in $(VENV), which takes a minute or two the first time."
	$(INSTALL) .
	@touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]'
	@touch $@ $(VENV)/.installed
