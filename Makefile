PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Numba's disk cache misses edits to compiled helpers in other files, so key it by the whole core.
export NUMBA_CACHE_DIR := $(abspath $(VENV))/numba/$(firstword \
	$(shell find polars_copula/core -name '*.py' | sort | xargs cat | cksum))

.PHONY: demo test bench calibrate reproduce docs

demo: $(VENV)/with-plot
	$(BIN)/python examples/penguins.py

test: $(VENV)/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2 --dist loadfile

bench: $(VENV)/with-benchmark
	$(BIN)/python -m benchmarks.peers $(ROWS)
	$(BIN)/python -m benchmarks.limits

calibrate: $(VENV)/with-plot
	$(BIN)/python -m studies.calibration

reproduce: $(VENV)/with-plot
	$(BIN)/python -m studies.reproduce

docs: $(VENV)/with-plot
	$(BIN)/python docs/build_api.py

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q --disable-pip-version-check uv

$(VENV)/with-%: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install -q --python $(BIN)/python -e '.[$*]'
	touch $@
