# Builds for, and tests on, PHP 8.4, a thread-safe PHP and 64-bit ARM. For the other scripts, after lib.sh.

# shellcheck shell=bash
THREADED=$TOOLS/threaded
ARM=$TOOLS/arm
PHP_84=$TOOLS/php-8.4

# Builds for PHP 8.4, with cargo's options, into target/php-8.4.
build_for_php_84() {
    need patchelf
    need_unpacked "$PHP_84" scripts/unpack-php
    PHP=$PHP_84/php PHP_CONFIG=$PHP_84/php-config cargo build --locked --target-dir target/php-8.4 "$@"
}

build_for_php_84_crashes() {
    build_for_php_84 --features crash-points
    strip --strip-debug -o target/php-8.4/libtally.so target/php-8.4/debug/libtally.so
}

# Runs phpunit, with these options, on PHP 8.4 and the newest frameworks. To exclude a group replaces phpunit.xml's.
phpunit_on_php_84() {
    as_root env TALLY_FRAMEWORKS=forky TALLY_PHP="$PHP_84/php" \
        TALLY_EXTENSION="${TALLY_EXTENSION:-$PWD/target/php-8.4/libtally.so}" phpunit --exclude-group none "$@"
}

# Builds for the thread-safe PHP, with cargo's options, into target/threaded.
build_threaded() {
    need apache2-dev
    [ -f "$THREADED/libphp.so" ] || as_root scripts/build-threaded-php "$THREADED"
    PHP=$THREADED/bin/php PHP_CONFIG=$THREADED/bin/php-config cargo build --locked --target-dir target/threaded "$@"
}

build_threaded_for_crashes() {
    build_threaded --features crash-points
    strip --strip-debug -o target/threaded/libtally.so target/threaded/debug/libtally.so
}

run_on_threads() {
    build_threaded_for_crashes
    as_root phpunit tests/php/Threads
    as_root env TALLY_PHP="$THREADED/bin/php" TALLY_EXTENSION="$PWD/target/threaded/libtally.so" \
        phpunit --testsuite api,database --exclude-group fpm
}

# Runs a command of cargo's for ARM. rustup need not have that target, since the compiler is conda-forge's.
cargo_for_arm() {
    local command=$1 libraries=$ARM/usr/lib/aarch64-linux-gnu
    shift
    PATH=$TOOLS/rust-arm/bin:$PATH \
        PHP_CONFIG=$ARM/php-config \
        PKG_CONFIG_ALLOW_CROSS=1 PKG_CONFIG_SYSROOT_DIR=$ARM PKG_CONFIG_LIBDIR=$libraries/pkgconfig \
        CFLAGS_aarch64_unknown_linux_gnu=--sysroot=$ARM BINDGEN_EXTRA_CLANG_ARGS=--sysroot=$ARM \
        CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
        CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUSTFLAGS="-C link-arg=--sysroot=$ARM" \
        CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64-static -L $ARM" \
        CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc \
        cargo "$command" --locked --target aarch64-unknown-linux-gnu --target-dir target/arm "$@"
}

build_for_arm() {
    need qemu-user-static gcc-aarch64-linux-gnu
    need_from_conda rust-arm rust=1.94 rust-std-aarch64-unknown-linux-gnu=1.94
    need_unpacked "$ARM" scripts/unpack-arm
    # Emulated code that is not optimised at all is too slow for the tests' time limits.
    CARGO_PROFILE_DEV_OPT_LEVEL=1 cargo_for_arm build --features crash-points
    aarch64-linux-gnu-strip --strip-debug -o target/arm/libtally.so target/arm/aarch64-*/debug/libtally.so
}

run_on_arm() {
    build_for_arm
    as_root phpunit tests/php/Arm
    as_root env TALLY_PHP="$ARM/php" TALLY_EXTENSION="$PWD/target/arm/libtally.so" \
        phpunit --testsuite api --exclude-group fpm
}

# Emulation has this machine's memory order, so a model checker tries ARM's.
check_orderings() {
    cargo test --locked --no-default-features --features model-check --lib store::orderings
}
