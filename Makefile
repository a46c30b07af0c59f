PYTHON ?= python3
BIN := .venv/bin
# uv installs several times faster than pip. Compiled bytecode saves seconds on every start.
INSTALL := $(BIN)/uv pip install --quiet --system-certs --python $(BIN)/python --compile-bytecode --constraint constraints.txt

.PHONY: install demo test lint pytest benchmark

install: .venv/installed

demo: .venv/installed
	$(BIN)/timecut demo

# A first run of mypy takes minutes, so it runs beside the tests.
test: .venv/installed-dev .venv/python3.11/installed
	@$(MAKE) --no-print-directory --jobs 2 lint pytest

lint: .venv/installed-dev
	@for folder in flows tasks expectations; do \
	  test -f src/timecut/$$folder/__init__.py || { echo "The link src/timecut/$$folder is broken, so mypy would skip it."; exit 1; }; \
	done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

pytest: .venv/installed-dev .venv/python3.11/installed
	$(BIN)/pytest -q -n 2 --dist worksteal

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks

# Importing timecut with an older Python prints the one-line version error.
$(BIN)/uv: .python-version
	@PYTHONPATH=src $(PYTHON) -B -c "import timecut"
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv
	@touch $@

.venv/installed: pyproject.toml constraints.txt .python-version | $(BIN)/uv
	$(INSTALL) --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev]'
	@touch $@

# An older environment, in which the tests run external models through `targets.*.python`.
.venv/python3.11/installed: tests/stored/requirements-python3.11.txt .python-version | $(BIN)/uv
	$(BIN)/uv venv --quiet --system-certs --clear --no-project --python 3.11 $(@D)
	$(BIN)/uv pip install --quiet --system-certs --python $(@D) --compile-bytecode --requirement $<
	@touch $@
