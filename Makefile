PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST_POLARS := $(shell sed -n 's/.*"polars>=\([0-9.]*\).*/\1/p' pyproject.toml)
WHEEL_TESTS := methods/test_reference_values.py methods/test_transform.py frame/test_stacking.py

# Numba's disk cache misses edits to compiled helpers in other files, so key it by the whole core.
export NUMBA_CACHE_DIR := $(abspath $(VENV))/numba/$(firstword \
	$(shell find polars_copula/core -name '*.py' | sort | xargs cat | cksum))

.PHONY: demo test wheel-check bench calibrate reproduce docs

demo: $(VENV)/with-plot
	$(BIN)/python examples/penguins.py

test: $(VENV)/with-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2 --dist loadfile

# The built wheel alone, with the oldest Polars that it declares, away from the source tree.
wheel-check: $(VENV)/with-test
	rm -rf build/wheel
	$(BIN)/uv build -q --python $(BIN)/python --wheel --out-dir build/wheel
	$(BIN)/uv venv -q --python $(BIN)/python build/wheel/venv
	$(BIN)/uv pip install -q --python build/wheel/venv build/wheel/*.whl 'polars==$(OLDEST_POLARS)' pytest
	cd build/wheel && venv/bin/python ../../examples/penguins.py
	cd build/wheel && venv/bin/pytest -q -o pythonpath=tests --noconftest $(addprefix ../../tests/,$(WHEEL_TESTS))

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
