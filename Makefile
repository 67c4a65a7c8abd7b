PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: .venv/requirements.installed
	$(BIN)/python -m experiments.main --config=quickstart

test: lint
	$(BIN)/pytest --numprocesses=auto --dist=loadfile --durations=10

lint: .venv/requirements-test.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/requirements.installed
	$(BIN)/python -m benchmarks.gswm

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/%.installed: %.txt requirements.txt pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --requirement $<
	touch $@
