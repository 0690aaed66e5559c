# Shared by the scripts in this folder. It changes to the project's root.

# shellcheck shell=bash
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# Only once, however deep the scripts call each other: any change of PATH has cargo build the extension again.
[[ $PATH = *:/usr/sbin:/sbin ]] || export PATH="$PATH:/usr/sbin:/sbin"

BUILD_PACKAGES=(build-essential pkg-config php-cli php-dev libclang-dev libsqlite3-dev)
SERVER_PACKAGES=(php-fpm php-mysql php-sqlite3 mariadb-server nginx-light wrk python3-aiosmtpd openssl
    postgresql pgbouncer php-pgsql)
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

declare -A RELEASE_COMMITS=([0.1.0]=05a9256 [0.2.0]=9dfa7a5)

# Builds a release's extension and package from the history into target/releases/$1, unless they are there already.
build_old_release() {
    local commit=${RELEASE_COMMITS[$1]} folder=$PWD/target/releases/$1 deb
    [ ! -f "$folder/tally.deb" ] || return 0
    if ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
        echo "release $1 is built from commit $commit, which git cannot find here;" \
            "use a full clone, or run git fetch --unshallow" >&2
        exit 1
    fi
    rm -rf "$folder"
    mkdir -p "$folder/source"
    git archive "$commit" | tar -x -C "$folder/source"
    deb=$(CARGO_TARGET_DIR=$folder/source/target "$folder/source/scripts/package") || exit 1
    mv "$folder/source/target/release/libtally.so" "$folder/libtally.so"
    mv "$deb" "$folder/tally.deb"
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

need_valkey() {
    need patchelf
    need_unpacked "$TOOLS/valkey-8" scripts/unpack-valkey
}

# Installs packages of conda-forge into a folder in $TOOLS, unless they are there already.
need_from_conda() {
    local folder=$TOOLS/$1
    shift
    command -v micromamba >/dev/null || { echo "this needs micromamba on the PATH, to install $*" >&2; exit 1; }
    [ -d "$folder/bin" ] || as_root micromamba create -y -q -p "$folder" -c conda-forge "$@"
}
