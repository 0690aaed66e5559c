# Shared by the scripts in this folder. It changes to the project's root.

# shellcheck shell=bash
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# Only once, however deep the scripts call each other: any change of PATH has cargo build the extension again.
[[ $PATH = *:/usr/sbin:/sbin ]] || export PATH="$PATH:/usr/sbin:/sbin"

BUILD_PACKAGES=(build-essential pkg-config php-cli php-dev libclang-dev libsqlite3-dev libssl-dev)
SERVER_PACKAGES=(php-fpm php-mysql php-sqlite3 mariadb-server nginx-light wrk python3-aiosmtpd openssl)
TEST_PACKAGES=(iproute2 phpunit php-xml php-mbstring php-symfony-rate-limiter apache2-bin libapache2-mod-php libfcgi-bin
    galera-4 rsync git chromium chromium-driver fonts-dejavu-core dpkg-dev strace php-apcu zip unzip php-intl composer
    libphp-embed redis-server php-redis)

# Not in a home folder, since the tests run what is here as other users.
TOOLS=/opt/tally-tests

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

need_rust() {
    command -v cargo >/dev/null || { echo "Rust is missing; install it with rustup" >&2; exit 1; }
}

build_release() {
    need_rust
    cargo build --release --locked
}

# Puts the source of commit $1 into $2/source, and nothing else into $2.
unpack_release() {
    if ! git cat-file -e "$1^{commit}" 2>/dev/null; then
        echo "an earlier release is built from commit $1, which git cannot find here;" \
            "use a full clone, or run git fetch --unshallow" >&2
        exit 1
    fi
    need_rust
    rm -rf "$2"
    mkdir -p "$2/source"
    git archive "$1" | tar -x -C "$2/source"
}

FIRST_RELEASE=05a9256

# Builds the first release and its package from the history into target/first-release, unless they are there already.
build_first_release() {
    local folder=$PWD/target/first-release
    [ ! -f "$folder/first.deb" ] || return 0
    unpack_release "$FIRST_RELEASE" "$folder"
    local deb
    deb=$(CARGO_TARGET_DIR=$folder/source/target "$folder/source/scripts/package") || exit 1
    mv "$folder/source/target/release/libtally.so" "$folder/libtally.so"
    mv "$deb" "$folder/first.deb"
    rm -rf "$folder/source"
}

LAST_RELEASE=9dfa7a5

# Builds the extension of the last release from the history into target/last-release, unless it is there already.
build_last_release() {
    local folder=$PWD/target/last-release
    [ ! -f "$folder/libtally.so" ] || return 0
    unpack_release "$LAST_RELEASE" "$folder"
    (cd "$folder/source" && CARGO_TARGET_DIR=target cargo build --release --locked) || exit 1
    mv "$folder/source/target/release/libtally.so" "$folder/libtally.so"
    rm -rf "$folder/source"
}

# Builds with crash points and overflow checks, into target/$1.
build_for_crashes() {
    cargo build --locked --features crash-points
    mkdir -p "target/$1"
    strip --strip-debug -o "target/$1/libtally.so" target/debug/libtally.so
}

# Has a script unpack into a folder, unless that script, as it is now, has done so already.
#
#   need_unpacked FOLDER SCRIPT [ARGUMENT]...
need_unpacked() {
    local folder=$1
    shift
    cmp --silent "$1" "$folder/unpacked-by" || as_root "$@" "$folder"
}

# Puts the frameworks of a Debian release, bookworm, trixie or forky, into $TOOLS.
need_frameworks() {
    need_unpacked "$TOOLS/$1" scripts/unpack-frameworks "$1"
}

# Installs packages of conda-forge into a folder in $TOOLS, unless they are there already.
need_from_conda() {
    local folder=$TOOLS/$1
    shift
    command -v micromamba >/dev/null || { echo "this needs micromamba on the PATH, to install $*" >&2; exit 1; }
    [ -d "$folder/bin" ] || as_root micromamba create -y -q -p "$folder" -c conda-forge "$@"
}
