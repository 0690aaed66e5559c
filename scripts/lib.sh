# Shared by the scripts in this folder. It changes to the project's root.

# shellcheck shell=bash
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PATH="$PATH:/usr/sbin:/sbin"

BUILD_PACKAGES=(build-essential pkg-config php-cli php-dev libclang-dev libsqlite3-dev libssl-dev)
SERVER_PACKAGES=(php-fpm php-mysql php-sqlite3 mariadb-server nginx-light wrk python3-aiosmtpd openssl)
TEST_PACKAGES=(iproute2 phpunit php-xml php-mbstring php-symfony-rate-limiter apache2-bin libapache2-mod-php libfcgi-bin
    galera-4 rsync git chromium fonts-dejavu-core dpkg-dev strace)

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo --preserve-env env "PATH=$PATH" "$@"; fi
}

# Installs those of the Debian packages that are missing, and says which.
need() {
    local package missing=()
    for package in "$@"; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "Installing: ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

build_release() {
    command -v cargo >/dev/null || { echo "Rust is missing; install it with rustup" >&2; exit 1; }
    cargo build --release --locked
}

# Builds with crash points and overflow checks, into target/$1.
build_for_crashes() {
    cargo build --locked --features crash-points
    mkdir -p "target/$1"
    strip --strip-debug -o "target/$1/libtally.so" target/debug/libtally.so
}
