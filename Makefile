# Each target makes its own virtual environment, and needs only Python 3.11 or newer.
PYTHON ?= python3

.PHONY: demo test lint

demo: .venv-demo/ready
	.venv-demo/bin/secateur solve ta030

test: .venv-test/ready
	.venv-test/bin/python -m pytest -n auto --maxprocesses 8 --dist worksteal

lint: .venv-lint/ready
	.venv-lint/bin/ruff check .
	.venv-lint/bin/ruff format --check .
	.venv-lint/bin/mypy

.venv-test/ready: EXTRA = [test]
.venv-lint/ready: EXTRA = [lint]

.venv-%/ready: pyproject.toml
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --disable-pip-version-check --editable ".$(EXTRA)"
	touch $@
