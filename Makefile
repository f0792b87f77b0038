# Every path here is relative, so the checkout may lie in a path with spaces.
PYTHON ?= python3
BIN := .venv/bin
PYTEST = PATH="$$PWD/$(BIN):$$PATH" $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

.PHONY: run demo test test-slow guards lint requirements

run: .venv/base.installed ## serve; ARGS="--port 8000" passes options
	@exec $(BIN)/baton serve $(ARGS)

demo: .venv/base.installed
	@exec $(BIN)/baton demo $(ARGS)

test: .venv/dev.installed
	$(PYTEST) -m "not slow" $(ARGS)

test-slow: .venv/dev.installed ## a browser, Gitea, PgBouncer, backups, upgrades, killed servers and long random trials
	$(PYTEST) -m slow $(ARGS)

guards: .venv/dev.installed ## take each guard out in turn, and show that tests fail
	$(BIN)/python -m tests.guards $(ARGS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run

requirements: ## pin again after a change to pyproject.toml; needs uv
	uv pip compile --quiet --universal --no-header --python-version 3.11 pyproject.toml -o requirements/base.txt
	uv pip compile --quiet --universal --no-header --python-version 3.11 pyproject.toml --all-extras -o requirements/dev.txt

.venv/%.installed: requirements/%.txt pyproject.toml | $(BIN)/pip
	@echo "Installing $< into .venv"
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement $< --editable .
	@$(BIN)/python -m compileall -q tracker reviews
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Baton needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
