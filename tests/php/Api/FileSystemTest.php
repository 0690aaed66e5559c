<?php

namespace Tests\Api;

use Tests\Support\Machine;
use Tests\Support\Site;
use Tests\Support\TestCase;

/** File systems that lack a system call, as strace makes this one seem to. */
final class FileSystemTest extends TestCase
{
    private function lacking(Site $site, string $call, string $error): array
    {
        // Detached, so that the process that a test waits for is PHP itself.
        $trace = ['-D', '-A', '-o', "$site->folder/trace", '-e', "trace=$call,pwrite64"];
        return ['strace', ...$trace, '-e', "inject=$call:error=$error"];
    }

    /**
     * @testWith ["EINVAL"]
     *           ["ENOSYS"]
     */
    public function testRacingCreatorsMakeOneStoreWhereARenameCannotRefuseToReplace(string $error): void
    {
        $site = $this->site();
        $wrapper = $this->lacking($site, 'renameat2', $error);
        $start = microtime(true) + 1;
        $hit = static fn() => [@time_sleep_until($start), tally_hit('k')][1];
        $racers = array_map(fn() => $site->start($hit, $wrapper), range(1, 6));
        $this->assertSame(array_fill(0, 6, true), array_map(fn($racer) => $racer->result(), $racers));
        $site->run(static fn() => tally_flush(), $wrapper);
        $this->assertSame([6, ''], [$site->database->keyedHits(), $site->log()]);
        $this->assertHas('(INJECTED)', file_get_contents("$site->folder/trace"));
        $this->assertSame([], glob("$site->folder/stores/{,main/}.[a-z]*", GLOB_BRACE));
    }

    public function testThereAStoppedCreatorIsNotOvertakenAndAKilledOneHoldsNobodyUp(): void
    {
        $site = $this->site();
        $wrapper = $this->lacking($site, 'renameat2', 'EINVAL');
        $hit = static fn() => tally_hit('k');
        $creator = $site->crashingAt('create-name-free:1:stop')->start($hit, $wrapper);
        Machine::waitFor('a stop', fn() => str_contains((string) @file_get_contents("$site->folder/trace"), 'stopped'));
        $this->assertFalse($site->run($hit, $wrapper));
        $this->assertHas('another process is creating the store', $site->log());
        $this->assertKilled($creator->signal(SIGKILL));
        $this->assertTrue($site->run($hit, $wrapper));
    }

    public function testWithoutFallocateTheFileGrowsByAppendsAlone(): void
    {
        $site = $this->site();
        $site->run(static fn() => tally_hit());
        $size = filesize($site->store());
        $wrapper = $this->lacking($site, 'fallocate', 'EOPNOTSUPP');
        $flood = static fn() => array_sum(times(4000, fn($n) => tally_hit(str_pad("$n", 500))));
        $writers = array_map(fn() => $site->start($flood, $wrapper), range(1, 3));
        $this->assertSame([4000, 4000, 4000], array_map(fn($writer) => $writer->result(), $writers));
        $trace = file_get_contents("$site->folder/trace");
        $this->assertHas('(INJECTED)', $trace);
        $this->assertFalse(str_contains($trace, 'pwrite64'), 'a write at an offset may land on a record');
        clearstatcache();
        $this->assertGreaterThan($size, filesize($site->store()));
        $this->assertGreaterThanOrEqual(filesize($site->store()), 512 * stat($site->store())['blocks']);
        $this->assertSame(12001, $site->status()['backlog']['hits']);
        $this->assertSound($site);
    }
}
