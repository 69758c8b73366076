# Every target sets up .venv first, at the versions in constraints.txt.
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt --editable

.PHONY: demo test lint gpu constraints

demo: .venv/installed
	$(BIN)/twin demo $(ARGS)

test: .venv/installed-dev
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# On a machine with an NVIDIA GPU. The first line says what is missing on any other.
gpu: .venv/installed-dev
	$(BIN)/twin multiscale propagate --device cuda --budget 100
	$(BIN)/pytest tests/test_devices.py tests/dynamic/test_kernel.py tests/dynamic/test_gpu.py
	$(BIN)/pytest -k cuda tests/diffusion tests/generator tests/learned
	$(BIN)/python -m benchmarks.gpu

# Pins what .venv holds now. A local suffix such as +cpu is dropped, so that any build of that version serves.
# Triton is left to a CUDA build of torch, which names its own.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable --exclude triton | sed 's/+[a-z0-9.]*$$//' > constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev,grafana]'
	touch $@ .venv/installed
