# An apt that knows one release of Debian alone, from the mirror that this machine uses. It changes nothing on the machine.

# shellcheck shell=bash
script=$(realpath "$0")

# Changes to a scratch folder that goes when the script ends, and defines the command "${apt[@]}".
#
#   start_own_apt deb|deb-src RELEASE [ARCHITECTURE]
start_own_apt() {
    local type=$1 release=$2 architecture=${3:-$(dpkg --print-architecture)} mirror
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    chmod 777 "$scratch"
    cd "$scratch" || exit
    mkdir -p lists/partial cache/archives/partial
    touch status

    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    echo "$type [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $release main" >sources.list
    apt=(apt-get -qq -o "Dir::Etc::SourceList=$scratch/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$scratch/lists" -o "Dir::State::status=$scratch/status" -o "Dir::Cache=$scratch/cache"
        -o "APT::Architecture=$architecture" -o "APT::Architectures=$architecture")
    "${apt[@]}" update
}

# Prints the names of these packages and of all that they depend on.
with_dependencies() {
    "${apt[@]}" install --simulate --no-install-recommends "$@" | awk '$1 == "Inst" { print $2 }'
}

# Unpacks every package that has been downloaded into a new folder.
unpack_downloads() {
    local package
    rm -rf "$1"
    mkdir -p "$1"
    for package in ./*.deb; do
        dpkg-deb --extract "$package" "$1"
    done
}

# Makes the draft $1 the folder $2. It keeps a copy of this script, by which need_unpacked knows whether it is up to date.
put_in_place() {
    cp "$script" "$1/unpacked-by"
    rm -rf "$2.old"
    [ ! -e "$2" ] || mv "$2" "$2.old"
    mv "$1" "$2"
    rm -rf "$2.old"
}
