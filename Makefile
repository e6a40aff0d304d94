# Each target sets up what it needs, in .venv. Only Python 3.11+ and Rust must be installed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/installed
BUILT := $(VENV)/built
RUST := Cargo.toml Cargo.lock $(shell find rust -name '*.rs' -o -name Cargo.toml)

export PATH := $(abspath $(BIN)):$(PATH)
export PYO3_PYTHON := $(abspath $(BIN)/python)

.PHONY: demo test lint bench wheel

demo: $(BUILT)
	$(BIN)/python examples/demo.py

test: $(BUILT)
	cargo test --release --package pnn-core
	@# Idle BLAS and OpenMP threads would spin, and take the cores from the other test processes.
	OPENBLAS_THREAD_TIMEOUT=4 OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses auto --maxprocesses 4

lint: $(BUILT)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/python -m mypy.stubtest pnn_fast._pnn_fast
	$(BIN)/lint-imports
	cargo fmt --check
	cargo clippy --all-targets -- --deny warnings

# All of them, or some: make bench ONLY="scoring ito"
bench: $(BUILT)
	$(BIN)/pip install --quiet catboost "lightgbm>=4.7" shap
	@# This rival asks for Python 3.12, but runs on 3.11.
	$(BIN)/pip install --quiet --no-deps --ignore-requires-python probabilisticnn
	$(BIN)/python -m benches $(ONLY)

wheel: $(INSTALLED)
	$(BIN)/pip install --quiet --group wheel
	$(BIN)/maturin build --release --zig --sdist --out dist

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/pip install --quiet --group dev
	touch $@

$(BUILT): $(INSTALLED) $(RUST)
	@echo "Building the Rust core, which takes a few minutes the first time."
	$(BIN)/pip install --quiet --no-build-isolation --editable ".[app,dask]"
	touch $@
