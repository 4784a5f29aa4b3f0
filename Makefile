# `make book` and `make test` each set up .venv first, and need only Python 3.11 or newer.

PYTHON ?= python3
# Where PyTorch comes from. On Linux, PyPI's build brings gigabytes of CUDA libraries;
# TORCH_INDEX=https://download.pytorch.org/whl/cpu gives the CPU build instead.
TORCH_INDEX ?=
# A folder of your own run records, to build the book from in place of the shipped ones.
RECORDS ?=
# What creates the imitation of Colab: micromamba, mamba or conda.
CONDA ?= micromamba

BIN := .venv/bin
STAMP := .venv/.installed

.PHONY: book test lint check-browser check-package check-reading-order check-colab
.PHONY: benchmarks notebooks readme clean

book: $(STAMP)
	$(BIN)/python -m book.build $(if $(RECORDS),--records "$(RECORDS)" --out _build/own)

test: $(STAMP)
	$(BIN)/python -m pytest

lint: $(STAMP)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

check-browser: book
	$(BIN)/python -m pytest $(wildcard tests/readers/test_*browser*.py tests/readers/test_*report*.py)

check-package: $(STAMP)
	TORCH_INDEX=$(TORCH_INDEX) $(BIN)/python -m pytest tests/readers/test_package.py

check-reading-order: $(STAMP)
	TORCH_INDEX=$(TORCH_INDEX) $(BIN)/python -m pytest tests/readers/test_reading_order.py

check-colab: $(STAMP) _build/colab/.created
	$(BIN)/python -m pytest tests/readers/test_colab.py

_build/colab/.created: tests/readers/colab.yml
	rm -rf $(@D)
	$(CONDA) env create --yes --prefix "$(CURDIR)/$(@D)" --file $<
	touch $@

benchmarks: $(STAMP)
	$(BIN)/python -m pip install --quiet -c constraints.txt -e ".[bench]"
	$(BIN)/python -m benchmarks

notebooks: $(STAMP)
	$(BIN)/python -m book.build --notebooks

readme: $(STAMP)
	$(BIN)/python -m book.headline

clean:
	rm -rf _build build dist .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(STAMP): pyproject.toml constraints.txt
	@test -x $(BIN)/pip || $(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || { \
		echo "Python 3.11 or newer is needed, and '$(PYTHON)' is older or missing." \
			"Name another one, as in: make book PYTHON=python3.12" >&2; exit 1; }
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
ifneq ($(TORCH_INDEX),)
	$(BIN)/python -m pip install --no-deps --index-url $(TORCH_INDEX) torch==2.13.0
endif
	$(BIN)/python -m pip install -c constraints.txt torch==2.13.0 -e ".[train,book,dev]"
	touch $@
