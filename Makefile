VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: install test test-lowest lint demo demo-scene reproduce bench docs lock

install: .venv/installed

.venv/bin/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv==0.14.1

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

# Two workers with a thread each: most tests are too small to use a second one, and each worker holds its own models.
test: lint .venv/parser
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

# Only the packages that differ from the lock, laid over the environment.
.venv/lowest/installed: requirements-lowest.lock | .venv/installed
	rm -rf $(@D)
	$(BIN)/uv pip install --python $(BIN)/python --quiet --no-config --no-deps --target $(@D) -r $<
	touch $@

# Quick tests that between them call every library whose lowest version differs from the lock's.
QUICK := tests/multiview/test_settings.py tests/visctrl/test_dependencies.py \
	tests/visctrl/test_api.py::test_a_photo_is_edited_and_reported tests/visctrl/evaluation \
	tests/scenes/media/test_pictures.py tests/scenes/splats/test_files.py \
	tests/scenes/capture/test_captures.py::test_every_common_colmap_model \
	tests/scenes/capture/test_captures.py::test_bare_photos_and_videos_are_posed tests/scenes/raster \
	tests/multiview/subjects/test_detr.py tests/editors/diffusion/test_language.py

# pytest would look for the newer packages' plugins inside the older ones.
test-lowest: export PYTEST_DISABLE_PLUGIN_AUTOLOAD := 1
test-lowest: .venv/lowest/installed .venv/parser
	PYTHONPATH=$(CURDIR)/.venv/lowest NUMBA_CACHE_DIR=$(CURDIR)/.venv/lowest/compiled $(BIN)/pytest $(QUICK)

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

FOR_CI := $(BIN)/uv pip compile --no-config --python-version $(VERSION) --python-platform x86_64-manylinux_2_36 --no-header --no-annotate

lock: | .venv/bin/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --all-extras --group dev --group demo --universal \
		--python-version $(VERSION) --no-header --no-annotate -o requirements.lock
	$(FOR_CI) requirements.lock --no-deps > .venv/newest.txt
	cp .venv/newest.txt .venv/lowest.txt
	$(BIN)/python -m tests.lower_bounds | $(FOR_CI) - --no-emit-package opencv-python -o .venv/lowest.txt > /dev/null
	grep -vxFf .venv/newest.txt .venv/lowest.txt | grep == > requirements-lowest.lock
