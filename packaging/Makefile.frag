CARGO_TARGET_DIR ?= $(top_builddir)/target
TALLY_SOURCES := $(shell cd "$(top_srcdir)" && find Cargo.* build.rs src -type f)

# A file with prerequisites, so that `sudo make install` does not run cargo, which root may not have.
modules/tally.so: $(addprefix $(top_srcdir)/,$(TALLY_SOURCES))
	PHP="$(PHP_EXECUTABLE)" PHP_CONFIG="$(TALLY_PHP_CONFIG)" $(CARGO) build --release --locked \
		--manifest-path "$(top_srcdir)/Cargo.toml" --target-dir "$(CARGO_TARGET_DIR)"
	$(mkinstalldirs) modules
	cp "$(CARGO_TARGET_DIR)/release/libtally.so" modules/tally.so
