# Each target makes its own virtual environment, and needs only Python 3.11 or newer.
PYTHON ?= python3

# Of all that is installed, only the modules in use are byte-compiled, once, when first imported.
unexport PYTHONDONTWRITEBYTECODE
PIP_FLAGS = --quiet --disable-pip-version-check --no-compile

# The tests for AMD's GPUs are skipped without ROCm, or the parts of it that `make rocm` installs.
ROCM = $(CURDIR)/build/rocm
ifneq ($(wildcard $(ROCM)/ready),)
export ROCM_PATH ?= $(ROCM)
endif

.PHONY: demo test test-quick lint docs rocm

demo: .venv-demo/ready
	.venv-demo/bin/secateur solve ta030

test: .venv-test/ready
	.venv-test/bin/python -m pytest -n auto --maxprocesses 8 --dist worksteal

# What needs little or no compiling, and one proof and one heuristic from end to end.
QUICK = tests/common tests/tables tests/results/test_{compare,reports,saving,verify}.py \
	tests/problems/test_{arguments,beam,families,flowshop_files,tsplib}.py \
	tests/studies/test_study_{places,reports}.py \
	tests/exact/test_{ledger,work}.py tests/heuristics/test_neighbourhoods.py \
	tests/cluster/test_coordinator.py tests/runtime/test_energy{,_sensors}.py \
	tests/solver/test_solve.py

test-quick: SHELL = bash
test-quick: .venv-test/ready
	.venv-test/bin/python -m pytest -n auto --maxprocesses 8 --dist worksteal $(QUICK)

lint: .venv-lint/ready
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy
	.venv-lint/bin/lint-imports --no-cache

# Every page is read afresh, because Sphinx repeats no warning for a page that it has cached.
docs: .venv-docs/ready
	.venv-docs/bin/sphinx-build -W --keep-going --fresh-env --quiet docs build/docs

rocm: $(ROCM)/ready

$(ROCM)/ready: .ci/install-rocm
	rm -rf $(ROCM)
	bash .ci/install-rocm $(ROCM)
	touch $@

.venv-test/ready: EXTRA = [test]
.venv-lint/ready: EXTRA = [lint]
.venv-docs/ready: EXTRA = [docs]

.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install $(PIP_FLAGS) --editable ".$(EXTRA)"
	touch $@
