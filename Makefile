# Every target first sets up what it needs in .venv. PYTHON must be 3.11 or later.
PYTHON ?= python3
# The release that the project is tested with. `make TORCH=torch demo` takes the newest.
TORCH ?= torch==2.13.0

BIN := .venv/bin
# Compiling every module of torch and the rest ahead of use would take most of the set-up's time.
# Those that get used are compiled once, so Python must be allowed to keep the result.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/pip install --quiet --no-compile "$(TORCH)" --editable
CLIENT := clients/js
# Without node, the tests of the JavaScript client are skipped.
CLIENT_PACKAGES := $(if $(shell command -v npm),$(CLIENT)/node_modules/.package-lock.json)

# Where `make test-floors` installs the oldest releases that pyproject.toml allows, and what it passes to pytest.
FLOORS ?= build/floors
FLOOR_TESTS ?= --numprocesses auto --maxprocesses 4 --dist loadfile

# The Home Assistant that the gateway is tested against, and a Python of 3.14 or later for it.
HOME_ASSISTANT ?= build/home-assistant
HOME_ASSISTANT_PYTHON ?= python3.14

.PHONY: demo phone setup test test-floors test-home-assistant lint

demo: .venv/has-train
	$(BIN)/cars-train --model aenn --dir demo
	$(BIN)/cars-export --model aenn --dir demo
	@printf '\nUser 1, walking on a clear Tuesday morning:\n'
	$(BIN)/cars-recommend demo 1 -k 5 time=2025-06-03T09:15+02:00 weather=clear activity=walking
	@printf '\nThe same user on a rainy Saturday night:\n'
	$(BIN)/cars-recommend demo 1 -k 5 time=2025-06-07T22:30+02:00 weather=rain activity=still
	@printf '\nOn this machine:\n'
	$(BIN)/cars-bench demo

phone: .venv/has-train | demo/aenn-int8
	$(BIN)/python examples/phone/serve.py demo

demo/aenn-int8: | .venv/has-train
	$(MAKE) demo

setup: .venv/has-dev $(CLIENT_PACKAGES)

test: setup
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-floors: $(CLIENT_PACKAGES)
	$(PYTHON) -m venv $(FLOORS)
	grep -oE '"[a-z0-9-]+>=[0-9.]+"' pyproject.toml | tr -d '"' | sed 's/>=/==/' > $(FLOORS)/floors.txt
	$(FLOORS)/bin/pip install --quiet --no-compile --constraint $(FLOORS)/floors.txt "$(TORCH)" --editable ".[train,gateway,dev]"
	$(FLOORS)/bin/pytest $(FLOOR_TESTS)

test-home-assistant: setup $(HOME_ASSISTANT)/installed
	CARS_HOME_ASSISTANT=$(abspath $(HOME_ASSISTANT))/bin/python $(BIN)/pytest tests/gateway/test_home_assistant.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(if $(CLIENT_PACKAGES),cd $(CLIENT) && npm run check)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/has-train: pyproject.toml | $(BIN)/pip
	$(INSTALL) ".[train]"
	touch $@

.venv/has-dev: pyproject.toml | $(BIN)/pip
	$(INSTALL) ".[train,gateway,dev]"
	touch $@ .venv/has-train

$(HOME_ASSISTANT)/installed: tests/gateway/home_assistant/requirements.txt
	$(HOME_ASSISTANT_PYTHON) -m venv $(HOME_ASSISTANT)
	$(HOME_ASSISTANT)/bin/pip install --quiet --no-compile --requirement $<
	touch $@

$(CLIENT)/node_modules/.package-lock.json: $(CLIENT)/package-lock.json
	cd $(CLIENT) && npm ci --ignore-scripts
