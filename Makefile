PYTHON ?= python3
BIN := .venv/bin

.PHONY: install browser demo test lint soak bench requirements

install: .venv/.installed

.venv/.installed: pyproject.toml requirements.txt
	test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/python -m pip install --quiet uv; }
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.txt -e .
	touch $@

demo: install
	$(BIN)/spia demo

# The system's Chromium if there is one or root can install it, else Playwright's own.
browser: install
	command -v chromium >/dev/null \
		|| { test "$$(id -u)" = 0 && apt-get update -qq && apt-get install -y -qq chromium; } \
		|| $(BIN)/playwright install chromium --only-shell

test: browser
	$(BIN)/pytest -q -n 2 -m "not airflow and not soak"
	$(BIN)/pytest -q -m "airflow and not soak"

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: browser
	$(BIN)/pytest -q -m soak --timeout 3600

bench: browser
	$(BIN)/python -m benchmarks $(ONLY)

requirements:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml -o requirements.txt
