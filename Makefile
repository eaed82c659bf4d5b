PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint setup

demo: setup
	$(BIN)/padlab demo --overwrite

# Set-up compiles nothing, so the first test to import a module must be allowed to keep its bytecode.
unexport PYTHONDONTWRITEBYTECODE

test: lint web/node_modules
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --no-compile --editable ".[train,serve,dev]"
	touch $@

web/node_modules: web/package.json
	cd web && npm install --ignore-scripts --no-package-lock --no-audit --no-fund
	touch $@
