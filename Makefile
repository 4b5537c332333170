PYTHON ?= python3
BIN := .venv/bin
MARKS := not slow
SOURCE := axhub ui orchestrator gateway pii_gateway audit_log tool_pods prompts hub_core
# Parts of libraries that the tests seldom or never load.
RARELY_LOADED := .*/tests|litellm/proxy|phonenumbers/(geo|carrier|tz)data|faker/providers/\w+/[a-z]+_[A-Z]+|mypyc?
RARELY_LOADED := $(RARELY_LOADED)|setuptools|huggingface_hub|pydantic_ai|agents|genai_prices|lang(chain|graph|smith)\w*

.PHONY: up setup test test-all bytecode pytest lint programs bench faults fuzz

# Options go in ARGS: make up ARGS="--port 9000"
up: setup
	@$(BIN)/axhub up $(ARGS)

setup:
	@$(PYTHON) -m scripts.setup_environment $(SYNC_ARGS)

# Side by side, since the downloads and the tests both spend much of their time waiting.
test:
	@$(MAKE) --no-print-directory -j3 lint pytest SYNC_ARGS=--no-compile-bytecode

test-all:
	@ALL_EXAMPLES=1 $(MAKE) --no-print-directory test MARKS=

# Code is compiled once, for the hundreds of processes that the tests start, even where Python is
# set to keep no bytecode. uv would compile every library whole, which takes about twice as long.
# A file that does not compile is left for whatever imports it to report.
bytecode: setup
	-@$(BIN)/python -m compileall -q -x '/site-packages/($(RARELY_LOADED))/' .venv/lib $(SOURCE) bench tests/support

pytest: programs bytecode
	$(BIN)/pytest -ra -m "$(MARKS)" -n auto --maxprocesses 4 --dist loadgroup --no-loadscope-reorder $(ARGS)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy scripts deploy
	$(BIN)/lint-imports
	$(BIN)/axhub tools lint tool_pods

programs:
	@$(PYTHON) -m scripts.system_programs

bench: setup
	@$(BIN)/python -m bench.compare $(ARGS)

faults: programs setup
	@$(BIN)/python -m bench.faults $(ARGS)

fuzz: setup
	@$(BIN)/python -m scripts.fuzz $(ARGS)
