PYTHON ?= python3
VENV ?= .venv
LOWEST ?= .venv-lowest
BIN = $(VENV)/bin
# A process for each core, each with one thread.
PYTEST = -q -n auto --maxprocesses 4 --dist loadfile
test test-lowest: export OMP_NUM_THREADS = 1

.PHONY: demo test test-lowest check clean

demo: $(VENV)/.installed
	$(BIN)/nodewise demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest $(PYTEST)

# The tests, or those named in TESTS, with every dependency at its lower bound.
test-lowest:
	$(PYTHON) -m venv $(LOWEST)
	$(LOWEST)/bin/python .ci/lowest.py > $(LOWEST)/constraints.txt
	$(LOWEST)/bin/pip install --quiet -c $(LOWEST)/constraints.txt -e ".[dev]"
	$(LOWEST)/bin/pytest $(PYTEST) $(TESTS)

check: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

$(VENV)/.installed-dev: $(VENV)/.installed
	$(BIN)/pip install --quiet -c constraints.txt -e ".[dev]"
	touch $@

clean:
	rm -rf $(VENV) $(LOWEST) nodewise-demo
