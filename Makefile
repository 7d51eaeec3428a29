PYTHON ?= python3
PYTHON_LATEST ?= python3.13
BIN := .venv/bin
UV := $(BIN)/uv --quiet --no-python-downloads
QUICK_TESTS := tests/cli tests/test_smoke.py tests/data tests/graphs/io tests/graphs/test_edges.py \
	--ignore tests/data/test_real_tables.py --ignore tests/data/guards/test_autosplit.py

.PHONY: demo test test-minimum test-latest lint parity wheel

# uv installs no bytecode, so without this every worker process compiles its imports again.
test-minimum test-latest: export PYTHONDONTWRITEBYTECODE =

demo: .venv/installed
	$(BIN)/graphworth audit digits

test: .venv/dev-installed
	$(BIN)/pytest --ignore tests/models/nn/test_parity.py

# Python 3.11, with each direct dependency at its lower bound in pyproject.toml.
test-minimum: .venv/dev-installed
	$(UV) venv --clear --python 3.11 .venvs/minimum
	$(UV) pip install --python .venvs/minimum --resolution lowest-direct --editable ".[dev]"
	.venvs/minimum/bin/pytest $(QUICK_TESTS)

# Python 3.13, with the newest dependencies. Worker processes see PYTHONWARNINGS, and not -W.
test-latest: .venv/dev-installed
	$(UV) venv --clear --python $(PYTHON_LATEST) .venvs/latest
	$(UV) pip install --python .venvs/latest --editable ".[dev]"
	PYTHONWARNINGS=error::FutureWarning .venvs/latest/bin/pytest -W error::FutureWarning $(QUICK_TESTS)

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The networks against PyTorch Geometric.
parity: .venv/dev-installed
	$(BIN)/pip install --quiet torch==2.13.0 torch-geometric
	$(BIN)/pytest tests/models/nn/test_parity.py tests/graphs

# A built wheel, with only its declared dependencies, audits from an empty directory.
wheel: .venv/installed
	scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir "$$scratch" . && \
	$(PYTHON) -m venv "$$scratch/venv" && "$$scratch/venv/bin/pip" install --quiet "$$scratch"/*.whl && \
	mkdir "$$scratch/empty" && cd "$$scratch/empty" && ../venv/bin/graphworth audit digits

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/dev-installed: .venv/installed
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
