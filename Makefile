PYTHON ?= python3
BIN := .venv/bin

.PHONY: install test lint demo lock

install: .venv/installed

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv==0.14.0

# The lock lists every package, so nothing is resolved here. Without bytecode, each ns-* command starts in 30 s.
.venv/installed: requirements.lock pyproject.toml | .venv/bin/uv
	$(BIN)/uv pip install --python $(BIN)/python --quiet --compile-bytecode --no-deps -r requirements.lock -e .
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest

lock: | .venv/bin/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group dev --group demo --universal \
		--python-version 3.11 --no-header --no-annotate -o requirements.lock
