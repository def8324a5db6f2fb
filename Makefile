CARGO ?= cargo

.PHONY: build test bless lint bench fuzz install check-install clean

build:
	$(CARGO) build --release --locked

# Needs only Rust. A test whose stock tool is missing shows as ignored, or fails with REQUIRE_TOOLS=1.
test:
	$(CARGO) test --locked --no-fail-fast

# Rewrites the expected output of the fixtures. Read the diff before you commit it.
bless:
	BLESS=1 $(CARGO) test --locked --test fixtures

lint:
	$(CARGO) fmt --check
	$(CARGO) clippy --locked --all-targets -- -D warnings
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
	$(CARGO) fuzz run --fuzz-dir tests/fuzz --sanitizer none $(FUZZ_TARGET) \
	    tests/fuzz/corpus/$(FUZZ_TARGET) fixtures -- -max_total_time=$(FUZZ_SECONDS) -timeout=10 -max_len=8192

install:
	$(CARGO) install --locked --path .

# Installs the committed tree from its package and from its git URL, and has each binary translate
# the example, and any files in INSTALL_INPUTS, in a folder outside the checkout.
check-install:
	$(CARGO) package --locked
	set -eu; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; \
	version=$$($(CARGO) pkgid | sed 's/.*[#@]//'); \
	tar -xzf "$${CARGO_TARGET_DIR:-target}/package/ll2mlir-$$version.crate" -C "$$scratch"; \
	cp fixtures/examples/sum.ll fixtures/examples/sum.stdout "$$scratch"; \
	cd "$$scratch"; export CARGO_TARGET_DIR="$$scratch/target"; \
	$(CARGO) install --locked --root from-package --path "ll2mlir-$$version"; \
	$(CARGO) install --locked --root from-git --git "file://$(CURDIR)" ll2mlir; \
	for root in from-package from-git; do \
	    $$root/bin/ll2mlir sum.ll -o sum.mlir; cmp sum.mlir sum.stdout; rm sum.mlir; \
	    for input in $(abspath $(INSTALL_INPUTS)); do $$root/bin/ll2mlir "$$input" -o other.mlir; done; \
	    echo "$$root: translates"; \
	done

clean:
	$(CARGO) clean
