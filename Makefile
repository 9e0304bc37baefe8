# Each target makes the virtual environment that it needs, in .venv.
PYTHON ?= python3
TESTS ?=

BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check
KERNELS := src/pusu/kernels
KERNEL_SOURCES := $(wildcard $(KERNELS)/*.pyx $(KERNELS)/*.px[di] $(KERNELS)/c/*)

.PHONY: demo docs test bench lint sanitize clean
# Two pips must not write to one environment at once.
.NOTPARALLEL:

demo: .venv/with-pusu
	mkdir -p demo
	$(BIN)/pusu train examples/penguins.csv --target sex -o demo/penguins.pusu --report demo/report.html
	$(BIN)/pusu explain demo/penguins.pusu examples/penguins.csv --row 1

test: .venv/with-pusu .venv/with-test
	$(BIN)/python -m pytest -n 2 $(TESTS)

# The site is in build/site. A broken link is an error.
docs: .venv/with-pusu .venv/with-docs
	$(BIN)/mkdocs build

bench: .venv/with-pusu .venv/with-test
	$(BIN)/python -m benchmarks.speed

# mypy reads the types of the optional libraries, which come with the tests' extra.
lint: .venv/with-pusu .venv/with-test .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs GCC on Linux. Python is not built with the sanitizer, so its runtime is loaded first,
# with the C++ runtime whose exceptions it hooks. Python leaks by design.
SANITIZED := $(CURDIR)/build/sanitize/lib
RUNTIMES = $(foreach name,libasan.so libstdc++.so.6,$(shell $(CC) -print-file-name=$(name)))
SANITIZED_PYTHON = PYTHONPATH="$(SANITIZED)" PUSU_KERNELS=compiled PYTHONMALLOC=malloc \
	LD_PRELOAD="$(RUNTIMES)" ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1 \
	$(BIN)/python

sanitize: .venv/with-pusu .venv/with-test .venv/with-build
	PUSU_SANITIZE=1 PUSU_KERNELS=compiled $(BIN)/python setup.py --quiet \
		build --build-lib "$(SANITIZED)" --build-temp build/sanitize/temp
	$(SANITIZED_PYTHON) -c 'from pusu.kernels import loops; print(loops.__file__)' \
		| grep -F "$(SANITIZED)"
	$(SANITIZED_PYTHON) -m pytest --capture=sys tests/kernels tests/core/test_tokenizer.py

clean:
	rm -rf .venv build dist demo src/*.egg-info .hypothesis .*_cache $(KERNELS)/*.so
	find . -name __pycache__ -prune -exec rm -rf {} +

.venv/created: pyproject.toml
	$(PYTHON) -m venv --clear .venv
	touch $@

.venv/with-pusu: .venv/created setup.py $(KERNEL_SOURCES)
	$(PIP) --editable .
	$(BIN)/python -m compileall -q src
	touch $@

# Listed from pyproject.toml, because installing ".[test]" would compile the kernels once more.
.venv/with-test .venv/with-lint .venv/with-docs .venv/with-build: .venv/with-%: .venv/created
	$(BIN)/python -c "$$LIST_REQUIREMENTS" $* > $@.txt
	$(PIP) --requirement $@.txt
	touch $@

define LIST_REQUIREMENTS
import pathlib, sys, tomllib
settings = tomllib.loads(pathlib.Path("pyproject.toml").read_text("utf-8"))
groups = settings["project"]["optional-dependencies"]
groups["build"] = settings["build-system"]["requires"]
def show(names):
    for name in names.split(","):
        for item in groups[name]:
            show(item[5:-1]) if item.startswith("pusu[") else print(item)
show(sys.argv[1])
endef
export LIST_REQUIREMENTS
