CARGO ?= cargo

.PHONY: build test test-python bless lint bench fuzz install check-install clean

build:
	$(CARGO) build --release --locked

# Needs only Rust. A test whose stock tool is missing shows as ignored, or fails with REQUIRE_TOOLS=1.
test:
	$(CARGO) test --locked --no-fail-fast

# Installs a debug build of the Python package in VENV, then lints and tests it there.
VENV ?= target/python
test-python:
	python3 -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --disable-pip-version-check llvmlite maturin mypy pytest ruff
	$(VENV)/bin/ruff check --no-cache src/python tests
	$(VENV)/bin/ruff format --no-cache --check src/python tests/python tests/tools
	$(VENV)/bin/mypy --cache-dir $(VENV)/cache --strict src/python/ll2mlir tests/tools
	rm -rf $(VENV)/wheel
	$(VENV)/bin/maturin build --quiet --profile dev --interpreter $(VENV)/bin/python --out $(VENV)/wheel
	$(VENV)/bin/pip install --quiet --disable-pip-version-check --force-reinstall $(VENV)/wheel/*.whl
	$(VENV)/bin/python -B -m pytest -q -p no:cacheprovider tests/python

# Rewrites the expected output of the fixtures. Read the diff before you commit it.
bless:
	BLESS=1 $(CARGO) test --locked --test fixtures

lint:
	$(CARGO) fmt --check
	$(CARGO) clippy --locked --all-targets --all-features -- -D warnings
	$(CARGO) clippy --locked --no-default-features -- -D warnings
	RUSTDOCFLAGS='-D warnings' $(CARGO) doc --locked --no-deps --lib

# BENCH holds the benchmark's own arguments; try BENCH=--help.
bench:
	$(CARGO) bench --locked --bench race -- $(BENCH)

# Needs cargo-fuzz.
FUZZ_TARGET ?= translate
FUZZ_SECONDS ?= 900
fuzz:
	mkdir -p tests/fuzz/corpus/$(FUZZ_TARGET)
ifeq ($(FUZZ_TARGET),bitcode)
	for file in $$(find fixtures -name '*.ll'); do \
	    llvm-as-22 $$file -o tests/fuzz/corpus/bitcode/$$(echo $$file | tr / -).bc 2>/dev/null || true; \
	done
endif
	$(CARGO) fuzz run --fuzz-dir tests/fuzz --sanitizer none $(FUZZ_TARGET) tests/fuzz/corpus/$(FUZZ_TARGET) \
	    $(if $(filter bitcode,$(FUZZ_TARGET)),,fixtures) -- -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=8192

install:
	$(CARGO) install --locked --path .

# Installs the committed tree from its crate, its wheel and its git URL, with Cargo and with pip. Each
# program and module translates the example, and any files in INSTALL_INPUTS, outside the checkout.
check-install: export PRINT_FIRST = import ll2mlir, pathlib, sys; \
    print([ll2mlir.translate(pathlib.Path(it)).text for it in sys.argv[1:]][0], end='')
check-install:
	$(CARGO) package --locked
	set -eu; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	version=$$($(CARGO) pkgid | sed 's/.*[#@]//'); \
	tar -xzf "$${CARGO_TARGET_DIR:-target}/package/ll2mlir-$$version.crate" -C "$$scratch"; \
	cp fixtures/examples/sum.ll fixtures/examples/sum.stdout "$$scratch"; \
	cd "$$scratch"; export CARGO_TARGET_DIR="$$scratch/target"; \
	$(CARGO) install --locked --root from-package --path "ll2mlir-$$version"; \
	$(CARGO) install --locked --root from-git --git "file://$(CURDIR)" ll2mlir; \
	for root in from-wheel from-pip-git; do python3 -m venv $$root; done; \
	from-wheel/bin/pip wheel --quiet --wheel-dir wheels "$(CURDIR)"; \
	from-wheel/bin/pip install --quiet wheels/*.whl; \
	from-pip-git/bin/pip install --quiet "git+file://$(CURDIR)"; \
	for root in from-wheel from-pip-git; do \
	    $$root/bin/python -c "$$PRINT_FIRST" sum.ll $(abspath $(INSTALL_INPUTS)) | cmp - sum.stdout; \
	done; \
	for root in from-package from-git from-wheel from-pip-git; do \
	    $$root/bin/ll2mlir sum.ll -o sum.mlir; cmp sum.mlir sum.stdout; rm sum.mlir; \
	    for input in $(abspath $(INSTALL_INPUTS)); do $$root/bin/ll2mlir "$$input" -o other.mlir; done; \
	    echo "$$root: translates"; \
	done

clean:
	$(CARGO) clean
