# Every target installs what it needs into .venv.
PYTHON ?= python3
COMPRESSION ?= best
SECONDS_EACH ?= 600
BIN := .venv/bin
CAPTURE_BIN := .venv-capture/bin
RUNNER_SOURCES := $(wildcard resources/runner/*.cpp resources/runner/*.h)
ETSTUDIO_QEMU ?= .venv-qemu/bin/qemu-execve-aarch64
PYTEST := $(BIN)/python -m pytest
WINE := packaging/windows/wine.sh

.PHONY: run test test-capture test-runner runners test-packaged lint bench fuzz screenshots installer installer-test installer-windows test-windows install qt-libraries

run: install qt-libraries
	$(BIN)/etstudio --demo

test: install qt-libraries
	$(PYTEST) -n auto

test-capture: install qt-libraries .venv-capture/.installed
	$(PYTEST) -m capture -n 2 --dist loadfile

test-runner: runners $(ETSTUDIO_QEMU) .venv-capture/.installed
	@sh packaging/linux/system-packages.sh runner-test
	$(BIN)/python -m pip install --quiet --editable '.[runner-lint]'
	$(BIN)/clang-format --dry-run --Werror $(RUNNER_SOURCES)
	include=$$(echo .venv-capture/lib/*/site-packages/executorch/include); \
	echo $(filter %.cpp,$(RUNNER_SOURCES)) | xargs -n 1 -P 2 sh -c '$(BIN)/clang-tidy --quiet "$$1" -- \
		--target=aarch64-linux-gnu -std=c++17 -Wall -Wextra -DC10_USING_CUSTOM_GENERATED_MACROS \
		-isystem "$$0" -isystem "$$0/executorch/runtime/core/portable_type/c10"' "$$include"
	ETSTUDIO_QEMU=$(abspath $(ETSTUDIO_QEMU)) $(PYTEST) -m runner -n 2 tests/runner

runners: build/runners/.built

build/runners/.built: $(RUNNER_SOURCES) etstudio/capture/builtin/building.py etstudio/capture/runner_packages.py | install
	@sh packaging/linux/system-packages.sh runners
	rm -rf build/runners
	echo aarch64 x86_64 | CXXFLAGS=-Werror ETSTUDIO_RUNNERS=build/runners xargs -n 1 -P 2 $(BIN)/etstudio runners
	@touch $@

# Debian 12's QEMU has no SME2.
.venv-qemu/bin/qemu-execve-aarch64:
	micromamba create --quiet --yes --prefix $(abspath .venv-qemu) --channel conda-forge qemu-execve-aarch64=10.2.2

installer: install
	@sh packaging/linux/system-packages.sh installer
	@sh packaging/linux/system-packages.sh runners
	$(BIN)/python -m pip install --quiet --editable '.[installer]'
	$(BIN)/python packaging/build.py --compression $(COMPRESSION)

test-packaged: installer .venv-capture/.installed
	$(PYTEST) -m packaged

installer-test: installer
	@sh packaging/linux/system-packages.sh installer-test
	$(PYTEST) -m installed --capture=no

installer-windows: .venv-wine/python/.installed
	@sh packaging/linux/system-packages.sh wine
	$(BIN)/python packaging/build.py --wine --compression $(COMPRESSION)

test-windows: installer-windows
	$(PYTEST) -m windows
	xvfb-run -a -s '-screen 0 1920x1080x24' $(WINE) python -m pytest -n auto

.venv-wine/.installed:
	@sh packaging/linux/system-packages.sh wine
	$(WINE) make-system
	@touch $@

.venv-wine/python/.installed: .venv-wine/.installed pyproject.toml | install
	$(WINE) make-python
	@touch $@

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
	for reader in $(or $(ONLY),$$($(BIN)/python -c 'from tests.fuzzing import TARGETS; print(*TARGETS)')); do \
		$(BIN)/python -m tests.benchmarks.fuzz $$reader $(SECONDS_EACH) || exit 1; done

screenshots: install qt-libraries
	$(BIN)/python -m tests.make_screenshots
