# `make run` trains on a generated graph; ARGS passes overrides, as in `make run ARGS="model=gcn dataset=texas"`.
PYTHON ?= python3
BIN := .venv/bin
ARGS ?=

.PHONY: run test lint bench bench-all gpu-check

run: .venv/.installed
	$(BIN)/hetero-bench $(ARGS)

test: .venv/.installed
	$(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal $(ARGS)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.installed
	$(BIN)/python -m benchmarks.epoch $(ARGS)

bench-all: bench
	$(BIN)/python -m benchmarks.profile
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.overhead

# Installs nothing: a GPU machine has its own torch, and this needs neither Hydra nor MLflow.
GPU_PYTHON ?= $(if $(wildcard .venv/.installed),$(BIN)/python,$(PYTHON))
gpu-check:
	$(GPU_PYTHON) -m pytest tests/training/test_cuda.py --require=cuda
	$(GPU_PYTHON) -m benchmarks.epoch --device cuda $(ARGS)

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@
