PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export DVC_NO_ANALYTICS := 1
# Without cached bytecode, every stage would compile torch and pandas again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: repro test lint wheel install

repro: install
	.venv/bin/dvc repro

test: install
	.venv/bin/pytest -n 2 --dist worksteal

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

wheel: install
	scripts/try_wheel.sh

install: .venv/installed

# uv unpacks torch far sooner than pip. With its cache on the same disk, it links and never copies.
.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint constraints.txt uv
	.venv/bin/uv pip install --quiet --python .venv --cache-dir .venv/cache \
		--constraint constraints.txt --editable ".[dev]"
	touch $@
