PYTHON ?= python3
BIN := .venv/bin
# Many tests start a process, and each would compile all its imports anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test check install

demo: install
	$(BIN)/armsight demo --replace

test: install
	OMP_WAIT_POLICY=passive OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal --durations 20

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python .ci/api_page --check

install: .venv/.installed

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
