PYTHON ?= python3
# More than there are cores, since many tests wait for other processes.
PROCESSES ?= 3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock

.PHONY: run quick test test-lowest lint phrases bench lock

run: .venv/installed
	$(BIN)/attention demo

QUICK_TESTS := tests/ledger/rules tests/ledger/domain tests/projections tests/api/locale tests/api/audit \
	tests/ledger/hosts/transcripts tests/ledger/client/test_later_server.py

# The rules, folds and plain units, on SQLite alone.
quick: .venv/installed-dev
	$(BIN)/pytest --numprocesses $(PROCESSES) --quiet -k 'not postgres' $(QUICK_TESTS)

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses $(PROCESSES)

# Between them, these use every dependency. The agents' two libraries are only imported.
LOWEST_TESTS := tests/api/cli/test_demo.py tests/api/cli/test_usage.py tests/api/mcp tests/api/test_openapi.py \
	tests/api/test_operations.py tests/api/test_connections.py tests/ledger/hosts/test_hook.py \
	tests/api/notify/test_keys.py tests/api/notify/test_webhook.py \
	tests/api/web/test_link.py tests/api/web/test_pages.py tests/api/web/test_request_parts.py \
	tests/ledger/client/test_clients.py tests/projections/usage/test_prices.py

# With the lowest version of each dependency that pyproject.toml allows. The test tools are the locked ones.
test-lowest: .venv/installed-dev
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(BIN)/uv pip install --quiet --python .venv/lowest --resolution lowest-direct --compile-bytecode \
		--requirements pyproject.toml --extra claude --extra acp --editable . \
		$$(grep -E '^(pytest|pytest-timeout|pytest-xdist|freezegun|hypothesis|playwright)==' requirements.lock)
	.venv/lowest/bin/python -c 'import ledger.hosts.acp.driver, ledger.hosts.claude.driver'
	.venv/lowest/bin/pytest --numprocesses $(PROCESSES) $(LOWEST_TESTS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform darwin --cache-dir .mypy_cache/darwin
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports

phrases: .venv/installed-dev
	$(BIN)/python -m tests.api.locale.catalogs $(NEW)

bench: .venv/installed-dev
	$(BIN)/python -m tests.benchmarks $(ARGS)

# The lock file holds versions alone, so it serves with any package index.
lock:
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate pyproject.toml --output-file requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/installed
