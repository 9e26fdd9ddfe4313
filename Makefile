PYTHON ?= python3
BIN := .venv/bin

.PHONY: install test lint demo demo-scene reproduce bench docs lock

install: .venv/installed

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv==0.14.0

# The lock lists every package, so nothing is resolved here. Without bytecode, each ns-* command starts in 30 s.
.venv/installed: requirements.lock pyproject.toml | .venv/bin/uv
	$(BIN)/uv pip install --python $(BIN)/python --quiet --compile-bytecode --no-deps -r requirements.lock -e .
	touch $@

# spaCy's English model is on no Python index: it comes from conda-forge where micromamba is present, else from spaCy.
.venv/parser: | .venv/installed
ifneq ($(shell command -v micromamba),)
	micromamba create --quiet --yes --no-deps --prefix $(CURDIR)/.venv/conda -c conda-forge spacy-model-en_core_web_sm=3.8
	dirname $$(find $(CURDIR)/.venv/conda -name 'en_core_web_sm-*.dist-info') > $$(echo .venv/lib/python*/site-packages)/parser.pth
else
	$(BIN)/python -m spacy download en_core_web_sm
endif
	touch $@

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint .venv/parser
	$(BIN)/pytest

demo: install
	$(BIN)/python -m visctrl.examples.demo

demo-scene: install
	$(BIN)/python -m visctrl.examples.scene

# For example: make reproduce ARGS="--cases my-cases --model my-model.safetensors"
reproduce: install .venv/parser
	$(BIN)/python -m visctrl.examples.reproduce $(ARGS)

# ARGS names the rows to run, such as ARGS="photo clip/light"; ARGS=--list shows them.
bench: install .venv/parser
	$(BIN)/python -m benchmarks.interfaces $(ARGS)

docs: install
	$(BIN)/python docs/settings_page.py

lock: | .venv/bin/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group dev --group demo --universal \
		--python-version 3.11 --no-header --no-annotate -o requirements.lock
