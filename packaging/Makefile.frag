CARGO_TARGET_DIR ?= $(top_builddir)/target

.PHONY: tally-module
tally-module:
	PHP="$(PHP_EXECUTABLE)" PHP_CONFIG="$(TALLY_PHP_CONFIG)" $(CARGO) build --release --locked \
		--manifest-path "$(top_srcdir)/Cargo.toml" --target-dir "$(CARGO_TARGET_DIR)"
	$(mkinstalldirs) modules
	cp "$(CARGO_TARGET_DIR)/release/libtally.so" modules/tally.so
