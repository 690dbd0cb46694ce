# Every target installs what it needs into .venv.
PYTHON ?= python3
COMPRESSION ?= best
SECONDS_EACH ?= 600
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

installer: install
	@sh packaging/linux/system-packages.sh installer
	$(BIN)/python -m pip install --quiet --editable '.[installer]'
	$(BIN)/python packaging/build.py --compression $(COMPRESSION)

test-packaged: installer .venv-capture/.installed
	$(PYTEST) -m packaged

installer-test: installer
	@sh packaging/linux/system-packages.sh installer-test
	$(PYTEST) -m installed --capture=no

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
	$(CAPTURE_BIN)/python -m pip install --quiet 'executorch[ethos-u]==1.5.1' transformers pillow
	@touch $@

bench: install .venv-capture/.installed
	@sh packaging/linux/system-packages.sh installer
	xvfb-run -a -s '-screen 0 1920x1080x24' $(BIN)/python -m tests.benchmarks $(ONLY)

fuzz: install
	$(BIN)/python -m pip install --quiet atheris
	for reader in dump record program xnnpack-blob console-log config manifest outputs vela; do \
		$(BIN)/python -m tests.benchmarks.fuzz $$reader $(SECONDS_EACH) || exit 1; done

screenshots: install qt-libraries
	$(BIN)/python -m tests.make_screenshots
