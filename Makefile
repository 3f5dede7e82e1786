PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DVC_NO_ANALYTICS := 1
# Without cached bytecode, every stage would compile torch and pandas again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: repro test lint install

repro: install
	.venv/bin/dvc repro

test: install
	.venv/bin/pytest -n 2 --dist worksteal

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --no-compile --constraint constraints.txt --editable ".[dev]"
	touch $@
