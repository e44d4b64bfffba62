PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed
# A new folder each time, since nothing overwrites a run.
DEMO := demo-$(shell date +%Y%m%d-%H%M%S)
# With `worksteal`, each worker takes tests in a row, so they share fixtures, and both end together.
PYTEST := $(BIN)/python -m pytest -q -n 2 --dist worksteal
# Many containers set this, and each process that a test starts would compile our sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo check test lint install benchmark

demo: $(INSTALLED)
	$(BIN)/python train.py --minutes 2 --out runs/$(DEMO)
	$(BIN)/python evaluate.py trained=runs/$(DEMO) champion greedy casual --out results/$(DEMO)

check: lint
	$(PYTEST) -m "not slow"

test: lint
	$(PYTEST)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(INSTALLED)

benchmark: .venv/installed-benchmark
	$(BIN)/python -m benchmarks

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -c constraints.txt -e .
	touch $@

$(INSTALLED)-%: $(INSTALLED)
	$(BIN)/python -m pip install -q -c constraints.txt -e ".[$*]"
	touch $@
