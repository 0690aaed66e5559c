<?php

namespace Tests\Api;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\TestCase;

/** The load is the whole host's, and so are the cores that it is divided by. */
final class LoadTest extends TestCase
{
    /** @param list<string> $wrapper Leaves the process one core. */
    private function assertLoadIsDividedByAllCores(array $wrapper): void
    {
        $spinner = new Process(['sh', '-c', 'while :; do :; done']);
        Machine::waitFor('some load', fn() => sys_getloadavg()[0] > 0.5, 60);
        $cores = preg_match_all('/^cpu\d/m', file_get_contents('/proc/stat'));
        $isIdle = fn(float $share) => $this
            ->site(settings: ['busy_load' => $share * sys_getloadavg()[0] / $cores])
            ->run(static fn() => \Server::isNotBusy(), $wrapper);
        $this->assertSame([true, false], [$isIdle(1.5), $isIdle(0.5)]);
        $spinner->stop();
    }

    public function testOnOneCoreOfTheHost(): void
    {
        $this->assertLoadIsDividedByAllCores(['taskset', '-c', '0']);
    }

    public function testInAContainerWhoseFilesShowOneCoreAsLxcsDo(): void
    {
        $site = $this->site();
        $stat = $site->write('stat', "cpu  1 0 1 1\ncpu0 1 0 1 1\n");
        $online = $site->write('online', "0\n");
        $mounts = "mount --bind $stat /proc/stat && mount --bind $online /sys/devices/system/cpu/online";
        $container = ['unshare', '--mount', 'sh', '-c', "$mounts && exec \"\$@\"", 'sh', 'taskset', '-c', '0'];
        $this->assertLoadIsDividedByAllCores($container);
    }
}
