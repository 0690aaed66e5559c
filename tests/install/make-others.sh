#!/usr/bin/env bash
# Makes the packages that the one under test has to get on with, in a folder. It runs in the project's root.
#
#   first.deb       this extension, with the version, the layout and the maintainer scripts of the first release
#   other-php.deb   a stand-in for a second PHP, 8.99: this PHP with settings and extensions of its own
#   other.deb       Tally for that PHP
set -euo pipefail
deb=$1
folder=$2
php=$(php-config --version | cut -d. -f1,2)

first=$folder/first
dpkg-deb --raw-extract "$deb" "$first"
mv "$first/usr/share/php$php-tally" "$first/usr/share/tally"
install -D -m 644 -t "$first/lib/systemd/system" "$first"/usr/share/tally/systemd/tally-flush.{service,timer}
rm -r "$first/usr/share/tally/systemd" "$first/usr/bin/tally$php" "$first"/DEBIAN/{preinst,postrm}
sed -i 's/^Version: .*/Version: 0.1.0/; /^Breaks: /d' "$first/DEBIAN/control"
ln -s ../share/tally/bin/tally "$first/usr/bin/tally"
for script in postinst prerm; do
    sed "s/@PHP@/$php/g" "tests/install/first-release/$script" > "$first/DEBIAN/$script"
done
dpkg-deb -Znone --root-owner-group --build "$first" "$folder/first.deb"

other=$folder/other-php
mkdir -p "$other"/{DEBIAN,usr/bin,usr/lib/php/8.99/sapi,etc/php/8.99/cli/conf.d}
touch "$other/usr/lib/php/8.99/sapi/cli"
cat > "$other/usr/bin/php8.99" <<SCRIPT
#!/bin/sh
PHP_INI_SCAN_DIR=/etc/php/8.99/cli/conf.d exec /usr/bin/php$php -d extension_dir=/usr/lib/php/20990101 "\$@"
SCRIPT
chmod 755 "$other/usr/bin/php8.99"
cat > "$other/DEBIAN/control" <<CONTROL
Package: php8.99-cli
Version: 1
Architecture: all
Maintainer: Tally maintainers <root@localhost>
Provides: phpapi-20990101
Description: a stand-in for a second PHP
CONTROL
dpkg-deb --root-owner-group --build "$other" "$folder/other-php.deb"

cat > "$folder/php-config" <<'SCRIPT'
#!/bin/sh
case $1 in
    --version) echo 8.99.0 ;;
    --phpapi) echo 20990101 ;;
    --extension-dir) echo /usr/lib/php/20990101 ;;
esac
SCRIPT
chmod 755 "$folder/php-config"
made=$(PHP_CONFIG=$folder/php-config packaging/make-deb target/release/libtally.so "$folder")
mv "$made" "$folder/other.deb"
