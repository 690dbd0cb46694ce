# Every target installs what it needs into .venv.
PYTHON ?= python3
BIN := .venv/bin
CAPTURE_BIN := .venv-capture/bin
PYTEST := $(BIN)/python -m pytest

.PHONY: run test test-capture test-packaged lint bench fuzz screenshots installer installer-test install qt-libraries

run: install qt-libraries
	$(BIN)/etstudio --demo

test: install qt-libraries
	$(PYTEST) -n auto

test-capture: install qt-libraries .venv-capture/.installed
	$(PYTEST) -m capture -n 2 --dist loadfile

test-packaged: installer
	$(PYTEST) -m packaged

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.installed

qt-libraries: install
	@sh packaging/linux/system-packages.sh qt

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "etstudio needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	@touch $@

# torch comes first, so that executorch keeps it.
.venv-capture/.installed:
	$(PYTHON) -m venv .venv-capture
	$(CAPTURE_BIN)/python -m pip install --quiet torch==2.13.0
	$(CAPTURE_BIN)/python -m pip install --quiet executorch==1.5.1
	@touch $@
