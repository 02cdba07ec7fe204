PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: benchmark test test-windows lint floors bench

benchmark: $(VENV)/has-callmark
	$(BIN)/callmark run

test: $(VENV)/has-test
	$(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist worksteal -q

# The first tests run in Windows' Python, and the second carry results between it and Linux's.
test-windows: $(VENV)/has-test
	PYTHON=$(BIN)/python .ci/wine --install
	.ci/wine -m pytest tests/windows -q
	CALLMARK_TEST_WINE=1 $(BIN)/pytest tests/windows -q

lint: $(VENV)/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(abspath $(BIN)):$$PATH" bash .ci/typecheck

# pip can't choose the lowest versions, and uv can.
floors:
	$(PYTHON) -m venv --clear $(VENV)-floors
	$(VENV)-floors/bin/python -m pip install --quiet uv
	$(VENV)-floors/bin/uv pip install --quiet --python $(VENV)-floors --resolution lowest-direct --editable '$(extras-test)'
	$(VENV)-floors/bin/pytest --numprocesses auto --maxprocesses 8 --dist worksteal -q

# callmark and its peers get what a worker gets: one thread, and an allocator that keeps freed memory.
bench: $(VENV)/has-peers
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 PJRT_NPROC=1 NPROC=1 \
	MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=134217728 \
	$(BIN)/pytest tests/benchmarks -q --benchmark-quiet $(BENCH)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("callmark needs Python 3.11 or later: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)

extras-callmark = .
extras-test = .[cluster,kaggle,test]
extras-lint = .[cluster,kaggle,test,lint]
extras-peers = .[birdnet,test,peers]

$(VENV)/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '$(extras-$*)'
	touch $@
