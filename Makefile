# `make run` trains on a generated graph; ARGS passes overrides, as in `make run ARGS="model=gcn dataset=texas"`.
PYTHON ?= python3
BIN := .venv/bin
ARGS ?=

.PHONY: run test lint bench bench-all gpu-check reproduced

run: .venv/.installed
	$(BIN)/hetero-bench $(ARGS)

test: .venv/.installed
	$(BIN)/pytest --numprocesses=auto --maxprocesses=8 --dist=worksteal -m "not slow" $(ARGS)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.installed
	$(BIN)/python -m benchmarks.epoch $(ARGS)
	$(BIN)/python -m benchmarks.sweep

bench-all: bench
	$(BIN)/python -m benchmarks.profile
	$(BIN)/python -m benchmarks.halving
	$(BIN)/python -m benchmarks.custom
	$(BIN)/python -m benchmarks.significance
	$(BIN)/python -m benchmarks.scale
	$(BIN)/python -m benchmarks.overhead
	$(BIN)/python -m benchmarks.reading

# Each is study:budget, and any overrides after a comma. Finished cells under OUTPUT are not trained again.
OUTPUT ?= outputs
# Table 2 comes twice: first to train its own rows, then to write the page with the other baselines marked as not run.
TABLE2_ROWS := mlp,gin,gat,gcn,gin-control,gat-control,gcn-control,cagnn_gin,cagnn_gat,cagnn_gcn
STUDIES := la_table1:paper la_table2:hour la_figure1a:quick la_table3:quick la_figure2:quick \
	cagnn_table2:paper,study.models=[$(TABLE2_ROWS)] cagnn_table2:paper,study.train=false \
	cagnn_table3:hour cagnn_table4:quick cagnn_figure5:paper cagnn_figure6:quick cagnn_figure7:paper \
	cagnn_figure8:quick metric_power:quick direction:quick
reproduced: .venv/.installed
	set -ef; for one in $(STUDIES); do \
		$(BIN)/hetero-bench study study=$$(echo $$one | sed 's/:/ budget=/; s/,\([a-z_.]*=\)/ \1/g') paths.output=$(OUTPUT); done
	$(BIN)/hetero-bench report paths.output=$(OUTPUT) > /dev/null
	rm -rf docs/reproduced && mkdir docs/reproduced && cp $(OUTPUT)/report/studies.md docs/reproduced/README.md
	cd $(OUTPUT)/report && tar c */figure.png */figure.csv | tar x -C $(CURDIR)/docs/reproduced

# Installs nothing: a GPU machine has its own torch, and this needs neither Hydra nor MLflow.
GPU_PYTHON ?= $(if $(wildcard .venv/.installed),$(BIN)/python,$(PYTHON))
gpu-check:
	$(GPU_PYTHON) -m pytest tests/training/test_cuda.py --require=cuda --verbose --tb=line; tested=$$?; \
		$(GPU_PYTHON) -m benchmarks.gpu $(ARGS) && exit $$tested

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt --editable '.[dev]'
	touch $@
