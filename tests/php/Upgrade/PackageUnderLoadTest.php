<?php

namespace Tests\Upgrade;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\TestCase;

/** From the package that each release built for itself, with the system's own php-fpm and a queue worker. */
final class PackageUnderLoadTest extends TestCase
{
    /**
     * @testWith ["0.1.0"]
     *           ["0.2.0"]
     */
    public function testAnUpgradeAndAReloadLoseNoHitAndForgetNoAttempt(string $version): void
    {
        $root = Machine::ROOT;
        $packages = Machine::folder('packages');
        copy(Machine::released($version, 'tally.deb'), "$packages/old.deb");
        copy(trim(Process::run(["$root/scripts/package"], seconds: 900)), "$packages/this.deb");

        $machine = Machine::folder('machine');
        $counts = '[tally_hits(), tally_hits("/page"), tally_member(1)["hits"], tally_hits("/job")]';
        $steps = "source \$here/under-load.sh; php -r 'echo json_encode([$counts, tally_status()[\"store\"]]);'";
        $command = ['unshare', '--mount', "$root/tests/install/steps.sh", $machine, $packages, $steps];
        [$stored, $store] = json_decode(Process::run($command, seconds: 200), associative: true);

        $answers = file("$machine/answers", FILE_IGNORE_NEW_LINES);
        $this->assertSame([], preg_grep('/^[\d.]+ ([01]|degraded)$/', $answers, PREG_GREP_INVERT));
        $pages = count($answers);
        $this->assertSame([$pages, $pages, $pages, count(file("$machine/jobs"))], $stored);
        $this->assertSame(2, $store['format']);
        $this->assertCount(1500, preg_grep('/ 1$/', $answers));
        // Only a queue worker of 0.1.0 keeps the store from being migrated, and pages on the interim store.
        $degraded = count(preg_grep('/degraded/', $answers));
        $this->assertSame($version === '0.1.0', $degraded > 0);
        Machine::report("$pages pages through an upgrade from $version, $degraded of them on the interim store");
    }
}
