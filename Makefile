PYTHON ?= python3
BIN := .venv/bin
NATIVE := hatch_build.py $(shell find classifiers transforms -name '*.pyx' -o -name '*.pxd' -o -name '*.h')
CONFIG = tiny
OUT = runs/$(notdir $(abspath $(DATA)))-$(basename $(notdir $(CONFIG)))
FUZZ_TARGETS = warc jsonl html mathml splitters
FUZZ_SECONDS = 720

ASAN_TESTS = tests/fuzz tests/classifiers/test_scan.py tests/transforms/html tests/transforms/text \
	--ignore tests/transforms/html/test_network.py
ASAN_SETTINGS = ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc
# A copy of the packages in the folder $(1), compiled with the sanitizers $(2).
sanitized = rm -rf $(1) && CRAWLMILL_CFLAGS="-O1 -g -fsanitize=$(2)" \
	$(BIN)/uv build --quiet --wheel --python .venv --build-constraint constraints.txt --out-dir $(1) \
	&& $(BIN)/python -m zipfile --extract $(1)/*.whl $(1)

.PHONY: setup demo test lint asan fuzz pretrain posttrain bench bench-gpu docs constraints

setup: .venv/installed

.venv/installed: pyproject.toml constraints.txt $(NATIVE)
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "crawlmill needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	test -x $(BIN)/uv || $(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --constraint constraints.txt \
		--build-constraint constraints.txt --reinstall-package crawlmill \
		--editable '.[train,classifiers,s3,dev]'
	touch $@

demo: setup
	rm -rf build/demo
	$(BIN)/python -m pipeline.sample build/demo/crawl
	$(BIN)/crawlmill curate build/demo/crawl --out build/demo/corpus
	$(BIN)/crawlmill pretrain --data build/demo/corpus --out build/demo/run --config tiny
	$(BIN)/crawlmill generate build/demo/run "A river"

test: setup
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(filter %.pyx %.pxd,$(NATIVE))
	$(BIN)/mypy
	$(BIN)/lint-imports

asan: setup
	export CC=gcc; $(call sanitized,build/asan,address)
	$(ASAN_SETTINGS) LD_PRELOAD="$$(gcc -print-file-name=libasan.so) libstdc++.so.6" \
		$(BIN)/python -m pytest --capture sys -o pythonpath="build/asan ." $(ASAN_TESTS)

# Needs clang. A failing input is saved in build/fuzz/TARGET.
fuzz: setup
	export CC=clang; $(call sanitized,build/fuzz/site,address -fsanitize=fuzzer-no-link)
	$(BIN)/uv pip install --quiet --python .venv --target build/fuzz/site atheris==3.0.0
	for target in $(FUZZ_TARGETS); do \
		$(ASAN_SETTINGS) LD_PRELOAD=build/fuzz/site/asan_with_fuzzer.so PYTHONPATH=build/fuzz/site:. \
		$(BIN)/python -P -m tests.fuzz $$target build/fuzz/$$target \
		-max_total_time=$(FUZZ_SECONDS) || exit; \
	done
	@! ls build/fuzz/*/crash-* 2>/dev/null

pretrain: setup
	$(if $(DATA),,$(error name the corpus: make pretrain DATA=DIR [OUT=RUN] [CONFIG=NAME|FILE] [NPROC=N]))
	$(BIN)/crawlmill pretrain --data "$(DATA)" --out "$(OUT)" --config "$(CONFIG)" $(if $(NPROC),--nproc $(NPROC))

posttrain: OUT = runs/$(notdir $(abspath $(MODEL)))-$(basename $(notdir $(CONFIG)))
posttrain: setup
	$(if $(and $(MODEL),$(filter-out tiny,$(CONFIG))),,$(error name both: make posttrain MODEL=RUN CONFIG=FILE [OUT=DIR] [NPROC=N]))
	$(BIN)/crawlmill posttrain "$(MODEL)" --config "$(CONFIG)" --out "$(OUT)" $(if $(NPROC),--nproc $(NPROC))

bench: setup
	$(BIN)/python -m benchmarks.cost $(CASES)

bench-gpu: setup
	$(BIN)/python -m benchmarks.train_gpu

docs: setup
	$(BIN)/python -m pipeline.cli.reference > docs/reference.md

constraints: setup
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header \
		--no-annotate --output-file constraints.txt pyproject.toml

-include deploy/deploy.mk
