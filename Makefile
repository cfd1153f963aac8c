PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-quick test-lowest lint docs bench wheel-check

DEMO := runs/demo
demo: $(VENV)/.installed
	@rm -rf $(DEMO)/check  # a check never overwrites the day that an earlier demo added
	@$(BIN)/python examples/simulated_weather.py $(DEMO)
	@echo "1. Checking four weeks of simulated weather stations, in which faults were planted."
	$(BIN)/sortweave check $(DEMO)/stations.csv --out $(DEMO)/check --quiet
	@printf '\n2. Filling in the readings that were missing or faulty.\n'
	$(BIN)/sortweave impute $(DEMO)/check --out $(DEMO)/fill --overwrite --quiet
	@printf '\n3. Forecasting six hours.\n'
	$(BIN)/sortweave forecast $(DEMO)/check/cleaned.csv --horizon 6 --out $(DEMO)/forecast --overwrite --quiet
	@printf '\n4. Adding the next day, on which a thermometer sticks.\n'
	$(BIN)/sortweave update $(DEMO)/check $(DEMO)/next_day.csv
	@printf '%s\n' '' \
	  'All of that was simulated. Open $(DEMO)/check/report.html to review the faults, and compare' \
	  'them with $(DEMO)/planted_faults.csv. The folders fill and forecast have reports too.' \
	  'Then try your own table, or ask whether the layers help on small images:' \
	  '  $(BIN)/sortweave check YOURS.csv' \
	  '  $(BIN)/sortweave study quickstart --scale small'

# A thread for each process. Where a test asks for more, they must not spin while they wait.
PYTEST := OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 2 --dist worksteal
test: $(VENV)/.installed-dev
	$(PYTEST)

# For daily work. The kernels' tests spend minutes compiling, and the examples train in full.
test-quick: $(VENV)/.installed-dev
	$(PYTEST) -m "not slow" --ignore tests/ops --ignore tests/geometric --ignore tests/test_examples.py

# Each floor in pyproject.toml becomes a pin. TORCH may name a build that is at hand instead.
LOWEST := .venv-lowest
TORCH ?= torch==2.11
test-lowest:
	$(PYTHON) -m venv $(LOWEST)
	sed -n '/^dependencies/,/^dev/s/.*"\([^"]*\)>=\([0-9.]*\)".*/\1==\2/p' pyproject.toml | grep -v ^torch= > $(LOWEST)/floors.txt
	$(LOWEST)/bin/pip install --quiet --requirement $(LOWEST)/floors.txt $(TORCH) --editable . hypothesis openpyxl pytest
	OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest tests/io tests/evaluation tests/fitting tests/series tests/release tests/data/test_downloads.py tests/studies/test_function.py

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
	$(BIN)/lint-imports

docs: $(VENV)/.installed-dev
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build
	@echo "To read and search it, run $(BIN)/mkdocs serve"

# With DATA, a folder of the public data sets, it also times the commands. AGAINST may name a commit
# for them to take turns with.
DATA ?= $(wildcard ../shared/data)
bench: $(VENV)/.installed-dev
	$(BIN)/python benchmarks/run_all.py
	$(BIN)/python benchmarks/geometric.py
	$(BIN)/python benchmarks/scale.py
	$(BIN)/python benchmarks/first_call.py
	$(BIN)/python benchmarks/tables.py
	$(BIN)/python benchmarks/files.py
	$(BIN)/python benchmarks/report.py
	$(BIN)/python benchmarks/inference.py
ifneq ($(AGAINST),)
	git archive --prefix=runs/$(AGAINST)/ $(AGAINST) src | tar -x
endif
ifneq ($(DATA),)
	$(BIN)/python benchmarks/commands.py $(DATA) $(if $(AGAINST),--against runs/$(AGAINST))
endif

# Runs a study from the built wheel alone, which shows that it holds every file the command needs.
wheel-check: $(VENV)/.installed-dev
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	$(BIN)/python -m build --outdir "$$scratch/dist" . > "$$scratch/log" 2>&1 || { cat "$$scratch/log"; exit 1; }; \
	$(BIN)/pip install --quiet --no-deps --target "$$scratch/site" "$$scratch"/dist/*.whl; \
	cd "$$scratch"; PYTHONPATH=site site/bin/sortweave study quickstart --seeds 1 --set data.train_limit=64 --workers 1 --quiet

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@ $(VENV)/.installed
