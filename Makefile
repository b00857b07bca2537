# `make run` trains on a generated graph; ARGS passes overrides, as in `make run ARGS="model=gcn dataset=texas"`.
PYTHON ?= python3
BIN := .venv/bin
ARGS ?=

.PHONY: run test lint docs reference bench bench-all gpu-check reproduced

run: .venv/.installed
	$(BIN)/hetero-bench $(ARGS)

test: .venv/.installed
	$(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal -m "not slow" $(ARGS)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# A broken link or anchor is a warning, and so a failure. Sphinx would not check the links of unchanged pages.
docs: .venv/.installed
	rm -rf site
	$(BIN)/sphinx-build --quiet --fail-on-warning --builder html --conf-dir docs . site
	cp site/README.html site/index.html
	@echo Open site/index.html

reference: .venv/.installed
	$(BIN)/python docs/reference.py

bench: .venv/.installed
	$(BIN)/python -m benchmarks.epoch $(ARGS)
	$(BIN)/python -m benchmarks.sweep

bench-all: bench
	$(BIN)/python -m benchmarks.grid
	$(BIN)/python -m benchmarks.profile
	$(BIN)/python -m benchmarks.halving
	$(BIN)/python -m benchmarks.custom
	$(BIN)/python -m benchmarks.significance
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.scale bytes
	$(BIN)/python -m benchmarks.scale race
	$(BIN)/python -m benchmarks.scale job
	$(BIN)/python -m benchmarks.spill
	$(BIN)/python -m benchmarks.overhead
	$(BIN)/python -m benchmarks.reading

# Runs any STUDIES at budget=one_seed, adds each finished cell to the package, and writes docs/reproduced.
# Cells that ship are trained again only with RENEW=1, and those that are finished under OUTPUT never.
# With a budget of its own, as in STUDIES=direction:quick, a study adds no cells, and only its page is taken.
OUTPUT ?= outputs/reproduced
reproduced: .venv/.installed
	$(BIN)/python -m reproduce add $(STUDIES) --models $(MODELS) --graphs $(GRAPHS) --keys $(ARGS) \
		--output $(OUTPUT) $(if $(RENEW),--renew)

# Installs nothing: a GPU machine has its own torch, and this needs neither Hydra nor MLflow.
GPU_PYTHON ?= $(if $(wildcard .venv/.installed),$(BIN)/python,$(PYTHON))
gpu-check:
	$(GPU_PYTHON) -m pytest tests/training/test_cuda.py --require=cuda --verbose --tb=line; tested=$$?; \
		$(GPU_PYTHON) -m benchmarks.gpu $(ARGS) && exit $$tested

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@
