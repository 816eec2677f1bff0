VERSION := $(shell cat .python-version)
PYTHON ?= $(firstword $(foreach name,python$(VERSION) python3 python,$(if $(call is_right,$(name)),$(name))))
is_right = $(shell $(1) -c 'import sys; print("%d.%d" % sys.version_info[:2])' 2>/dev/null | grep -Fx $(VERSION))
NO_PYTHON := Install Python $(VERSION), or name it with make PYTHON=...: nutpie and h5py have no build for a later one yet
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: verify test quick lint bench-setup

verify: .venv/.base
	$(BIN)/closed-form verify

test: .venv/.dev
	$(BIN)/pytest --numprocesses=auto --dist=loadgroup

quick: .venv/.dev
	$(BIN)/pytest --numprocesses=auto --dist=loadgroup -m 'not slow'

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench-setup: .venv/.dev
	$(INSTALL) '.[bench]'

# An environment from another version of Python is built again.
$(BIN)/python$(VERSION):
	$(if $(and $(PYTHON),$(call is_right,$(PYTHON))),,$(error $(NO_PYTHON)))
	$(PYTHON) -m venv --clear .venv

.venv/.base: pyproject.toml constraints.txt | $(BIN)/python$(VERSION)
	$(INSTALL) .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python$(VERSION)
	$(INSTALL) '.[dev]'
	@touch $@ .venv/.base
