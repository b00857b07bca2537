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

# Writes docs/reproduced/README.md from the files beside it. It first runs any STUDIES and takes their files.
# Each is study:budget, as in `make reproduced STUDIES=direction:quick`. Finished cells under OUTPUT are not trained again.
OUTPUT ?= outputs
STUDIES ?=
reproduced: .venv/.installed
	set -e; for one in $(STUDIES); do \
		name=$${one%:*}; from=$(OUTPUT)/report/$$name; to=docs/reproduced/$$name; \
		$(BIN)/hetero-bench study study=$$name budget=$${one#*:} paths.output=$(OUTPUT) $(ARGS); \
		rm -rf $$to; mkdir $$to; cp $$from/study.json $$from/*.csv $$to; rm $$to/cells.csv; \
		if grep -q '"is_cut": false' $$to/study.json && [ -e $$from/figure.png ]; then cp $$from/figure.png $$to; fi; \
	done
	$(BIN)/python -c "import pathlib, hetero_bench.studies.digest as d; d.write_digest(pathlib.Path('docs/reproduced/README.md'), [])"

# Installs nothing: a GPU machine has its own torch, and this needs neither Hydra nor MLflow.
GPU_PYTHON ?= $(if $(wildcard .venv/.installed),$(BIN)/python,$(PYTHON))
gpu-check:
	$(GPU_PYTHON) -m pytest tests/training/test_cuda.py --require=cuda --verbose --tb=line; tested=$$?; \
		$(GPU_PYTHON) -m benchmarks.gpu $(ARGS) && exit $$tested

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@
