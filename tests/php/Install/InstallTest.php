<?php

namespace Tests\Install;

use Tests\Support\Machine;
use Tests\Support\Process;
use Tests\Support\TestCase;

final class InstallTest extends TestCase
{
    private const SERVED = "visitor 4\nreadable 10 10\nTALLY OK\nmails 2\n";

    private function install(string $way, string $source): string
    {
        return Process::run([
            'unshare',
            '--mount',
            Machine::ROOT . '/tests/install/machine.sh',
            Machine::folder('machine'),
            $way,
            $source
        ], seconds: 600);
    }

    public function testTheDebianPackageServesTheSiteAndItsRemovalKeepsTheData(): void
    {
        $lines = explode("\n", trim(Process::run([Machine::ROOT . '/scripts/package'], seconds: 900)));
        $this->assertSame("timer tally-flush.timer\n" . self::SERVED . "loaded 0\nrows 4\nrows 1\n", $this->install(
            'deb',
            end($lines)
        ));
    }

    public function testPiesSequenceWorksFromAClone(): void
    {
        $clone = Machine::folder('clone');
        Process::run([
            'git',
            '-c',
            'safe.directory=*',
            'clone',
            '--quiet',
            'file://' . realpath(Machine::ROOT),
            $clone
        ]);
        // The compiled dependencies are lent to it, which saves minutes. Tally itself is built from the clone.
        Process::run([
            'sh',
            '-c',
            'mkdir target && cp -a "$0/target/release" target && rm target/release/libtally.so',
            Machine::ROOT
        ], cwd: $clone);
        Process::run(['sh', '-c', 'phpize && ./configure && make'], seconds: 1200, cwd: $clone);
        $this->assertSame('', Process::run(['git', 'status', '--porcelain'], cwd: $clone));
        $this->assertSame(self::SERVED . "loaded 1\nrows 4\nrows 1\n", $this->install('clone', $clone));
        $this->assertSame('php-ext', json_decode(file_get_contents("$clone/composer.json"))->type);
    }
}
