PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint soak requirements

install: .venv/.installed

.venv/.installed: pyproject.toml requirements.txt
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.txt -e .
	touch $@

demo: install
	$(BIN)/spia demo

test: install
	$(BIN)/pytest -q -n 2 -m "not airflow and not soak"
	$(BIN)/pytest -q -m "airflow and not soak"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: install
	$(BIN)/pytest -q -m soak --timeout 3600

requirements:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml -o requirements.txt
