#!/usr/bin/env bash
# Runs an owner's steps with the packages in a folder. It must run in a mount namespace of its own.
#
#   steps.sh SCRATCH PACKAGES STEPS
set -euo pipefail
here=$(realpath "$(dirname "$0")")
packages=$2
php=$(php-config --version | cut -d. -f1,2)
cd "$1"
source "$here/overlays.sh"

add() {
    for name in "$@"; do
        dpkg --install "$packages/$name.deb" >&2
    done
}

remove() {
    dpkg --remove "php$1-tally" >&2
}

purge() {
    dpkg --purge "php$1-tally" >&2
}

# systemctl on the files alone, since no systemd runs here.
timer() {
    systemctl --root=/ "$1" tally-flush.timer
}

run_service() {
    env -i sh -c "$(sed -n 's/^ExecStart=//p' /lib/systemd/system/tally-flush.service)"
}

is_loaded_in() {
    if [[ $("$1" -m) = *tally* ]]; then echo on; else echo off; fi
}

# Prints which PHP the shared command and library belong to, and what is switched on.
report() {
    local command library
    command=$(head -n 1 /usr/bin/tally 2>/dev/null || echo none)
    library=$(head -n 1 /usr/share/tally/bin/tally 2>/dev/null || echo none)
    [ "$command" = "$library" ] || echo "the library is that of $library"
    local timer_state=none
    if [ -e /lib/systemd/system/tally-flush.timer ]; then
        timer_state=$(timer is-enabled || true)
    fi
    command=${command#*/php}
    echo "command ${command/$php/this}, cli $(is_loaded_in "php$php"), fpm $(is_loaded_in "php-fpm$php"), timer $timer_state"
}

eval "$3"
