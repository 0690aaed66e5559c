#!/usr/bin/env bash
# Installs Tally as a user would, and prints what happens. It must run in a mount namespace of its own: it lays
# overlays on the system's folders, so that the real machine stays as it is.
#
#   machine.sh SCRATCH deb FILE   or   machine.sh SCRATCH clone FOLDER
set -euo pipefail
scratch=$1 way=$2 source=$3
php=$(php -r 'echo PHP_MAJOR_VERSION, ".", PHP_MINOR_VERSION;')
here=$(realpath "$(dirname "$0")")
cd "$scratch"
source "$here/overlays.sh"

if [ "$way" = deb ]; then
    dpkg --install "$source" >&2
    examples=/usr/share/tally/examples
    echo "timer $(ls /etc/systemd/system/timers.target.wants | grep tally)"
else
    make -C "$source" install CARGO=false >&2 # Under sudo, there is no Rust.
    install -d -g www-data -m 3771 /var/lib/tally
    echo extension=tally > "/etc/php/$php/mods-available/tally.ini"
    phpenmod tally
    ln -s "$source/php/bin/tally" /usr/bin/tally
    examples=$source/php/examples
fi
cat > "/etc/php/$php/mods-available/site.ini" <<INI
tally.admin_email=admin@example.org
sendmail_path="cat >> /run/mail"
INI
phpenmod site
install -m 666 /dev/null /run/mail

# A second pool, under a user of its own.
useradd --user-group shopkeeper
install -d -o shopkeeper -g shopkeeper -m 2770 /var/lib/tally/shop
install -D -m 644 <(echo 'tally.site = shop') /etc/tally/shop.ini
install -m 644 <(echo '<?php echo (int) is_readable("/var/lib/tally/$_GET[site]/store");') /run/peek.php
cat > fpm.conf <<CONF
[global]
error_log=$scratch/fpm.log
[www]
user=www-data
listen=/run/www.sock
pm=static
pm.max_children=2
[shop]
user=shopkeeper
listen=/run/shop.sock
pm=static
pm.max_children=1
php_admin_value[tally.config]=/etc/tally/shop.ini
CONF
"php-fpm$php" --nodaemonize --fpm-config fpm.conf &
trap 'kill %1' EXIT
timeout 10 sh -c 'until [ -S /run/shop.sock ]; do sleep 0.1; done'
get() {
    env -i REQUEST_METHOD=GET SCRIPT_FILENAME="$2" QUERY_STRING="${3:-}" "$(command -v cgi-fcgi)" -bind -connect "/run/$1.sock" | tail -n 1
}

for _ in 1 2 3; do get www "$examples/contact.php" message=Hello >/dev/null; done
get shop "$examples/index.php" >/dev/null
(umask 077 && env -i /usr/bin/tally flush --all --quiet)
echo "visitor $(get www "$examples/index.php" | grep -oP '(?<=<b>)\d+')"
echo "readable $(get www /run/peek.php site=default)$(get www /run/peek.php site=shop)" \
    "$(get shop /run/peek.php site=shop)$(get shop /run/peek.php site=default)"
tally check | sed -n 1p
echo "mails $(grep -c '^Subject: New adm msg' /run/mail)"

[ "$way" = clone ] && tally flush --quiet || dpkg --purge "php$php-tally" >&2
echo "loaded $(php -r 'echo (int) extension_loaded("tally");')"
for site in default shop; do
    php -r "echo 'rows ', (new PDO('sqlite:/var/lib/tally/$site/tally.sqlite'))->query('SELECT SUM(count) FROM site_hits')->fetchColumn(), PHP_EOL;"
done
