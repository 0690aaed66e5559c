# A step for steps.sh: upgrades from old.deb to this.deb, and reloads php-fpm, while visitors keep asking for a page.
# It leaves their answers in the file `answers`, one to a line.

# shellcheck shell=bash disable=SC2154
visit_until_done() {
    while [ ! -e finished ]; do
        SCRIPT_FILENAME=/var/page.php REQUEST_METHOD=GET cgi-fcgi -bind -connect "/run/php/php$php-fpm.sock" |
            tail -n 1 >> answers || true
    done
}

# Waits until so many answers have come that match this pattern at their start.
wait_for_answers() {
    timeout 60 sh -c "until [ \$(grep -c '^$2' answers) -ge $1 ]; do sleep 0.1; done"
}

add old
old_version=$(dpkg-deb --field "$packages/old.deb" Version)
cat > /var/page.php <<'PAGE'
<?php
lazyRecordHit();
tally_hit('/page');
tally_member_hit(1);
$cached = [tally_hits(), tally_hits('/page'), tally_top(), tally_member(1)];
$verdict = tally_limit('gate', 1500, 3600);
echo phpversion('tally'), ' ', $verdict->degraded ? 'degraded' : (int) $verdict->allowed, "\n";
PAGE
echo 'tally.auto_flush = 1' > "/etc/php/$php/fpm/conf.d/99-flush.ini"
# A reload then lets each request finish.
sed -i 's/^;process_control_timeout.*/process_control_timeout = 10s/' "/etc/php/$php/fpm/php-fpm.conf"
mkdir -p /run/php
"php-fpm$php" >&2
trap 'touch finished; kill "$(cat "/run/php/php$php-fpm.pid")"' EXIT

touch answers
for _ in 1 2 3 4; do
    visit_until_done &
done
wait_for_answers 500 "$old_version"

# A queue worker, which no reload ends.
php -r 'while (!file_exists("restarted")) { echo (int) tally_hit("/job"), "\n"; usleep(10000); }' > jobs &

# No init system runs here, so this stands in for it.
cat > /usr/local/sbin/invoke-rc.d <<SCRIPT
#!/bin/sh
[ "\$1" = php$php-fpm ] || exit 3
[ "\$2" != reload ] || kill -USR2 "\$(cat /run/php/php$php-fpm.pid)"
SCRIPT
chmod 755 /usr/local/sbin/invoke-rc.d

dpkg --unpack "$packages/this.deb" >&2
# The new command flushes while the old workers still write.
"tally$php" flush --all >&2
dpkg --configure "php$php-tally" >&2
run_service
# From 0.1.0, the package has done this itself.
[ "$old_version" = 0.1.0 ] || invoke-rc.d "php$php-fpm" reload

new_version=$(dpkg-deb --field "$packages/this.deb" Version)
wait_for_answers 300 "$new_version"
touch restarted
wait_for_answers 1200 "$new_version [01]"
touch finished
wait
tally flush >&2
tally verify >&2
