<?php

namespace Tests\Support;

/** The name service of one site, which a test can break in the ways that tests/servers/names.py lists. */
final class NameServer
{
    /** A name that only this server knows. */
    public const NAME = 'party.tally.test';

    private string $folder;

    public function __construct(Site $site)
    {
        $this->folder = Machine::folder('names');
        $this->set('sound');
        $port = Machine::port(); // Only to make an address that no other test has.
        $address = '127.53.' . ($port >> 8) . '.' . ($port & 255);
        $script = Machine::ROOT . '/tests/servers/names.py';
        $server = new Process(['/usr/bin/python3', $script, $this->folder, $address]);
        Machine::waitFor('the name server', $server->output(...));

        file_put_contents("$this->folder/resolv.conf", "nameserver $address\noptions timeout:30\n");
        $mount = 'mount --bind "$0" /etc/resolv.conf && exec "$@"';
        $site->wrapper = ['unshare', '--mount', 'sh', '-c', $mount, "$this->folder/resolv.conf"];
    }

    public function set(string $state): void
    {
        file_put_contents("$this->folder/state", $state);
    }
}
